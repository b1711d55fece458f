-- Applies a batch of changes, each its name and its arguments. ARGV[4] numbers the worker's
-- batches, so that one whose answer was lost can be sent again.
if rolled_back then return redis.error_reply('ROLLEDBACK') end
if last_batch >= tonumber(ARGV[4]) then return {clock} end
call('HSET', own, 'last_batch', ARGV[4]) -- a full Redis refuses only a script's first write

local at = 4
local function arg()
  at = at + 1
  return ARGV[at]
end

-- lease_of returns nil if the job has gone to another worker.
local function lease_of(id)
  local packed = call('HGET', leases, id)
  return packed and cmsgpack.unpack(packed)
end

local changes = {}

function changes.add()
  local name, scope, lane, key, job, once = arg(), arg(), arg(), arg(), arg(), arg() == '1'
  if call('SADD', base .. 'seen', key) == 0 and once then return end
  local h = host(name)
  if h.waiting == 0 then h.due = math.max(h.due, now) end -- hosts that were due before it go first
  h.scope = scope
  call('RPUSH', lane_key(name, lane), key .. job)
  count_job(h, lane, 1)
  count_waiting(h, lane, 1)
end

function changes.leave_host()
  local id, wait, interval, parallel = arg(), tonumber(arg()), tonumber(arg()), tonumber(arg())
  local lease = lease_of(id)
  if not (lease and lease.out) then return end
  local h = host(lease.host)
  h.out, h.due, h.interval, h.parallel = h.out - 1, now + wait, interval, parallel
  lease.out = false
  call('HSET', leases, id, cmsgpack.pack(lease))
end

function changes.finish()
  local id, ending, requested, postpone = arg(), arg(), arg() == '1', arg() == '1'
  local failure, reopened = arg(), arg() -- both empty unless it has failed
  local lease = lease_of(id)
  if not lease then return end
  call('HDEL', leases, id)
  local h = host(lease.host)
  count_job(h, lease.lane, -1)
  if lease.out then h.out = h.out - 1 end
  if lease.counted then count_cap(h, requested and 0 or -1, -1) end
  if lease.lane ~= 'sitemaps' then
    lease.ending = ending
    call('HINCRBY', base .. 'host:' .. lease.host, ending, 1)
  end
  lease.counted, lease.failed = lease.counted and requested, failure ~= '' and id
  if postpone then call('RPUSH', base .. 'postponed', cmsgpack.pack(lease)) end
  if lease.failed then
    lease.job, lease.failure = reopened, failure
    call('HSET', base .. 'failed', id, cmsgpack.pack(lease))
  end
end

function changes.mark()
  local set, key = arg(), arg()
  call('SADD', base .. set, key)
end

function changes.note()
  local name, value = arg(), arg()
  if call('HGET', base .. 'notes', name) ~= value then
    call('HSET', base .. 'notes', name, value)
    call('ZADD', base .. 'noted', tick(), name)
  end
end

while at < #ARGV do changes[arg()]() end
save_hosts()
return {clock}
