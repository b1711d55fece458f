-- Replaces a leased job. Returns the clock, and 0 if the job has gone to another worker.
if rolled_back then return redis.error_reply('ROLLEDBACK') end
local id = ARGV[4]
local packed = call('HGET', leases, id)
if not packed then return {clock, 0} end
local lease = cmsgpack.unpack(packed)
lease.job = ARGV[5]
call('HSET', leases, id, cmsgpack.pack(lease))
return {tick(), 1}
