-- This comes before every script but open.lua. KEYS[1] is a shard's meta key, and all
-- other keys have its hash tag. ARGV[1] to ARGV[3] are read here; the rest are the script's own.
local meta = KEYS[1]
local base = string.sub(meta, 1, -#'meta' - 1)
local crawl_id, worker = ARGV[1], ARGV[3]
local leases, own = base .. 'leases:' .. worker, base .. 'worker:' .. worker
local call = redis.call

local time = call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

local stored = call('HMGET', meta, 'id', 'clock', 'rolled_back')
if stored[1] ~= crawl_id then
  return redis.error_reply('GONE')
end
-- These counters only go up, so a worker that has seen a higher one knows of changes that Redis has
-- forgotten. Others may since have moved the shard's clock on, but not the two that are the worker's own.
local seen_clock, seen_batch, seen_lease = string.match(ARGV[2], '(%d+) (%d+) (%d+)')
local record = call('HMGET', own, 'last_batch', 'last_lease')
local clock, last_batch, last_lease = tonumber(stored[2]) or 0, tonumber(record[1]) or 0, tonumber(record[2]) or 0
local rolled_back = stored[3]
if clock < tonumber(seen_clock) or last_batch < tonumber(seen_batch) or last_lease < tonumber(seen_lease) then
  rolled_back = call('HSET', meta, 'rolled_back', 1)
end

local function tick()
  clock = call('HINCRBY', meta, 'clock', 1)
  return clock
end

-- host loads a host's record. save_hosts writes back all that were loaded.
local hosts = {}
local function host(name)
  if not hosts[name] then
    local f = call('HMGET', base .. 'host:' .. name, 'scope', 'queued', 'waiting', 'out', 'due', 'interval', 'parallel', 'turn')
    local function number(i, default) return tonumber(f[i]) or default end
    hosts[name] = {
      scope = f[1], queued = number(2, 0), waiting = number(3, 0), out = number(4, 0),
      due = number(5, now), interval = number(6, 0), parallel = number(7, 1), turn = number(8, 0),
      jobs_change = 0, unclaimed_change = 0,
    }
  end
  return hosts[name]
end

local function save_hosts()
  for name, h in pairs(hosts) do
    call('HSET', base .. 'host:' .. name, 'scope', h.scope or name, 'queued', h.queued, 'waiting', h.waiting, 'out', h.out,
      'due', h.due, 'interval', h.interval, 'parallel', h.parallel, 'turn', h.turn)
    if h.waiting > 0 and h.out < h.parallel then
      call('ZADD', base .. 'due', h.due, name)
    else
      call('ZREM', base .. 'due', name)
    end
    call(h.waiting + h.out > 0 and 'SADD' or 'SREM', base .. 'busy', name)
    call('ZADD', base .. 'changed', tick(), name)
    if h.jobs_change ~= 0 then call('HINCRBY', meta, 'jobs', h.jobs_change) end
    if h.unclaimed_change ~= 0 then call('HINCRBY', meta, 'unclaimed', h.unclaimed_change) end
  end
end

local function lane_key(name, lane) return base .. 'lane:' .. lane .. ':' .. name end

-- count_job counts n jobs into the crawl, or out of it.
local function count_job(h, lane, n)
  h.jobs_change = h.jobs_change + n
  if lane ~= 'sitemaps' then h.queued = h.queued + n end
end

-- count_waiting counts n jobs into a lane, or out of it.
local function count_waiting(h, lane, n)
  h.waiting = h.waiting + n
  if lane ~= 'sitemaps' then h.unclaimed_change = h.unclaimed_change + n end
end

-- count_cap changes how many pages of the host's scope count towards the cap, and how many of those are claimed.
local function count_cap(h, started, open)
  if started ~= 0 then call('HINCRBY', base .. 'started', h.scope, started) end
  if open ~= 0 and call('HINCRBY', base .. 'open', h.scope, open) == 0 then call('HDEL', base .. 'open', h.scope) end
end

-- requeue takes back the end of a job, and puts it at the back of its lane.
local function requeue(lease)
  local h = host(lease.host)
  call('RPUSH', lane_key(lease.host, lease.lane), lease.job)
  count_job(h, lease.lane, 1)
  count_waiting(h, lease.lane, 1)
  if lease.counted then count_cap(h, -1, 0) end
  if lease.ending then call('HINCRBY', base .. 'host:' .. lease.host, lease.ending, -1) end
end

-- dismiss removes a worker, and puts its jobs back at the front of their lanes.
local function dismiss(name)
  call('ZREM', base .. 'workers', name)
  for _, packed in ipairs(call('HVALS', base .. 'leases:' .. name)) do
    local lease = cmsgpack.unpack(packed)
    local h = host(lease.host)
    call('LPUSH', lane_key(lease.host, lease.lane), lease.job)
    count_waiting(h, lease.lane, 1)
    if lease.out then h.out = h.out - 1 end
    if lease.counted then count_cap(h, -1, -1) end
  end
  call('DEL', base .. 'leases:' .. name)
end
