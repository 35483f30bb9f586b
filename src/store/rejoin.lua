-- Makes the counter KEYS[1] hold at least what one replica has counted itself: calls that it admitted
-- alone, and calls that a restarted server has lost. Running it twice changes nothing.
-- ARGV: the replica's id, then for each of its buckets, oldest first, when it runs out and its count.
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local fields, known = redis.call('HGETALL', KEYS[1]), 0
for f = 1, #fields, 2 do
  local ends, count = string.match(fields[f + 1], '(%d+):(%d+)')
  if string.sub(fields[f], 1, #ARGV[1] + 1) == ARGV[1] .. ':' and tonumber(ends) > now then known = known + count end
end

-- The newest buckets are the ones that the server lacks.
local missing = -known
for n = 2, #ARGV, 2 do
  if tonumber(ARGV[n]) > now then missing = missing + ARGV[n + 1] end
end
for n = #ARGV - 1, 2, -2 do
  local count = math.min(missing, tonumber(ARGV[n + 1]))
  if count <= 0 then break end
  redis.call('HSET', KEYS[1], string.format('%s:rejoined:%.0f:%s', ARGV[1], now, ARGV[n]), ARGV[n] .. ':' .. count)
  if redis.call('PTTL', KEYS[1]) < ARGV[n] - now then redis.call('PEXPIREAT', KEYS[1], ARGV[n]) end
  missing = missing - count
end
