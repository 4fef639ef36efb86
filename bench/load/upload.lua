-- Sends a new body to each path in turn. A line holds the body's stamp and then the path.
local next_line, method, rest, stamp_bytes
issued = 0

function init(args)
  next_line, method, stamp_bytes = io.lines(args[1]), args[3], tonumber(args[4])
  rest = read_file(args[2])
  announce_start()
end

function request()
  local line = assert(next_line(), "the prepared paths ran out: raise the store's most_uploads_per_second")
  issued = issued + 1
  return method .. " " .. line:sub(stamp_bytes + 1) .. rest .. line:sub(1, stamp_bytes)
end
