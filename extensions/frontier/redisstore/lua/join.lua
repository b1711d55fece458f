-- Adds a worker. One that finds no other alive begins a new run, which queues the postponed
-- jobs again. Returns the clock and how many of those are left, for another call to queue.
local lease_time = tonumber(ARGV[4])

if call('ZCOUNT', base .. 'workers', now, '+inf') == 0 then
  call('HSET', meta, 'to_requeue', call('LLEN', base .. 'postponed'))
  call('HDEL', meta, 'rolled_back')
  for _, name in ipairs(call('ZRANGE', base .. 'workers', 0, -1)) do dismiss(name) end
end
call('ZADD', base .. 'workers', now + lease_time, worker)

local left = tonumber(call('HGET', meta, 'to_requeue')) or 0
local n = math.min(left, 2000)
for _, packed in ipairs(n > 0 and call('LPOP', base .. 'postponed', n) or {}) do
  local lease = cmsgpack.unpack(packed)
  -- A failure that is no longer listed has been queued again already.
  if not lease.failed or call('HDEL', base .. 'failed', lease.failed) == 1 then requeue(lease) end
end
call('HSET', meta, 'to_requeue', left - n)
save_hosts()
return {clock, left - n}
