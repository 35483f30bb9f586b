-- For wrk. Arguments: a body, which may be empty, then header names and values in turn.
-- `"@id"` in the body becomes a number that differs for each request.

local before, after
local sent = 0

function init(args)
  for n = 2, #args, 2 do
    wrk.headers[args[n]] = args[n + 1]
  end
  if args[1] ~= "" then
    wrk.method, wrk.body = "POST", args[1]
  end
  before, after = args[1]:match('^(.*)"@id"(.*)$')
end

function request()
  sent = sent + 1
  return wrk.format(nil, nil, nil, before and before .. sent .. after)
end

function done(summary)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.status + errors.timeout
  print(summary.requests, failed, summary.bytes)
end
