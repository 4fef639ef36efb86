-- Put in front of each of the other scripts: how they tell wrk.py what happened.
local threads = {}

function setup(thread)
  table.insert(threads, thread)
end

function read_file(path)
  local file = assert(io.open(path, "rb"))
  local content = file:read("*a")
  file:close()
  return content
end

function announce_start()
  io.write("started\n")
  io.flush()
end

function done(summary, latency)
  local errors = summary.errors
  io.write(string.format(
    '\n{"answers": %d, "issued": %d, "bytes": %.0f, "seconds": %f, "p99_ms": %f, "refused": %d, "broken": %d}\n',
    summary.requests, threads[1]:get("issued"), summary.bytes, summary.duration / 1e6,
    latency:percentile(99) / 1e3, errors.status, errors.connect + errors.read + errors.write + errors.timeout))
end
