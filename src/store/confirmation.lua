-- Acts on one confirmation in the block KEYS[1], as confirmation_table.rs does, and returns whether it was open before.
-- ARGV: "open", "check" or "close", the confirmation's position in the block, and its lifetime in milliseconds.
-- A block is the 40 characters of the server's run id, and then a bit for each confirmation. A server that has
-- restarted or taken over may have an old copy, in which a used confirmation is open, so such a block counts for nothing.
local info = redis.pcall('INFO', 'server')
local run = type(info) == 'string' and string.match(info, 'run_id:(%x+)') or ''
run = string.sub(run .. string.rep('0', 40), 1, 40)
local offset = 40 * 8 + ARGV[2]

if redis.call('GETRANGE', KEYS[1], 0, 39) ~= run then
  if ARGV[1] ~= 'open' then return 0 end
  redis.call('SET', KEYS[1], run)
end
if ARGV[1] == 'check' then return redis.call('GETBIT', KEYS[1], offset) end
if ARGV[1] == 'close' then return redis.call('SETBIT', KEYS[1], offset, 0) end
redis.call('PEXPIRE', KEYS[1], ARGV[3])
return redis.call('SETBIT', KEYS[1], offset, 1)
