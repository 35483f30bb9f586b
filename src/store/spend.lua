-- Spends one call on every counter in KEYS, or on none, by the server's clock.
-- ARGV: the replica's id, then each counter's limit and window in milliseconds.
-- A counter is a hash of buckets, "<replica>:<slot>" to "<until>:<count>", as in counter_table.rs.
-- Returns {0, now} if it spent, or else {the exhausted counter's position, the wait}.
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local refused, longest = 0, 0

for n, key in ipairs(KEYS) do
  local limit, window = tonumber(ARGV[2 * n]), tonumber(ARGV[2 * n + 1])
  local fields, live, spent = redis.call('HGETALL', key), {}, 0
  for f = 1, #fields, 2 do
    local ends, count = string.match(fields[f + 1], '(%d+):(%d+)')
    -- Calls that were counted while a clock was ahead are treated as made now.
    if tonumber(ends) > now + window then
      ends = now + window
      redis.call('HSET', key, fields[f], string.format('%.0f:%s', ends, count))
      redis.call('PEXPIRE', key, ARGV[2 * n + 1])
    end
    if tonumber(ends) <= now then
      redis.call('HDEL', key, fields[f])
    else
      live[#live + 1] = { tonumber(ends), tonumber(count) }
      spent = spent + tonumber(count)
    end
  end
  if spent >= limit then
    table.sort(live, function(a, b) return a[1] < b[1] end)
    local wait = window
    for _, bucket in ipairs(live) do
      spent = spent - bucket[2]
      if spent < limit then
        wait = bucket[1] - now
        break
      end
    end
    if wait > longest then refused, longest = n, wait end
  end
end
if refused > 0 then return { refused, longest } end

for n, key in ipairs(KEYS) do
  local window = tonumber(ARGV[2 * n + 1])
  local field = string.format('%s:%.0f', ARGV[1], math.floor((now + window) / math.ceil(window / 64)))
  local count = string.match(redis.call('HGET', key, field) or '0:0', ':(%d+)')
  redis.call('HSET', key, field, string.format('%.0f:%.0f', now + window, count + 1))
  redis.call('PEXPIRE', key, ARGV[2 * n + 1])
end
return { 0, now }
