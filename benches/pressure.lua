-- For wrk. Arguments: a directory, then header names and values in turn.
-- Its file `body` may be empty; `"@id"` in it becomes a number that differs for each request.
-- Requests take turns among the lines of its file `credentials`.
-- If its file `tools` has lines, each request names one of them in place of the first, and takes a credential at random.

local before, after
local credentials = {}
local tools = {}
local sent = 0

function init(args)
  for n = 2, #args, 2 do
    wrk.headers[args[n]] = args[n + 1]
  end
  local body = io.open(args[1] .. "/body"):read("*a")
  if body ~= "" then
    wrk.method, wrk.body = "POST", body
  end
  before, after = body:match('^(.*)"@id"(.*)$')
  for line in io.lines(args[1] .. "/credentials") do
    credentials[#credentials + 1] = "Bearer " .. line
  end
  for line in io.lines(args[1] .. "/tools") do
    local first = tools[1] and tools[1].name or line
    tools[#tools + 1] = { name = line, after = (after:gsub(first, line)) }
  end
end

function request()
  sent = sent + 1
  if #tools > 0 then
    local tool = tools[math.random(#tools)]
    wrk.headers["Mcp-Name"] = tool.name
    wrk.headers["Authorization"] = credentials[math.random(#credentials)]
    after = tool.after
  elseif #credentials > 1 then
    wrk.headers["Authorization"] = credentials[sent % #credentials + 1]
  end
  return wrk.format(nil, nil, nil, before and before .. sent .. after)
end

function done(summary)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.status + errors.timeout
  print(summary.requests, failed, summary.bytes)
end
