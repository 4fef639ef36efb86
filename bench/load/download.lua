-- Goes round the paths. The requests are built ahead, so that sending one allocates nothing.
local requests, count = {}, 0
issued = 0

function init(args)
  local rest = read_file(args[2])
  for path in io.lines(args[1]) do
    count = count + 1
    requests[count] = "GET " .. path .. rest
  end
  announce_start()
end

function request()
  issued = issued + 1
  return requests[issued % count + 1]
end
