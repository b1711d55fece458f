-- Renews a worker's leases, takes back those of dead workers, and leases jobs whose hosts are due.
if rolled_back then return redis.error_reply('ROLLEDBACK') end
local lease_time, room, cap = tonumber(ARGV[4]), tonumber(ARGV[5]), tonumber(ARGV[6])
local workers = base .. 'workers'
-- A job is leased this many milliseconds before it is due, since it takes about that long to reach the worker.
local lead = 5

local last_claim = tonumber(call('HGET', meta, 'last_claim')) or now
call('HSET', meta, 'last_claim', now)
-- If nobody has come for a while, Redis may have been away, and the silence proves no worker dead.
if now - last_claim > lease_time / 4 then
  for _, name in ipairs(call('ZRANGE', workers, 0, -1)) do call('ZADD', workers, now + lease_time, name) end
end
call('ZADD', workers, now + lease_time, worker)
for _, name in ipairs(call('ZRANGEBYSCORE', workers, '-inf', now)) do dismiss(name) end

local jobs = {}
local function give(id, lease)
  for _, field in ipairs({id, lease.host, lease.lane, lease.job, lease.over_cap and 1 or 0}) do jobs[#jobs + 1] = field end
end

-- An answer that never arrived is given again.
if last_lease > tonumber(seen_lease) then
  for _, id in ipairs(call('HKEYS', leases)) do
    if tonumber(id) > tonumber(seen_lease) then
      give(id, cmsgpack.unpack(call('HGET', leases, id)))
      room = 0
    end
  end
end

-- pop takes sitemaps first. Listed and discovered pages take turns.
local function pop(name, h, pages_allowed)
  local lanes = {'sitemaps'}
  if pages_allowed then
    lanes = h.turn == 0 and {'sitemaps', 'bulk', 'discovered'} or {'sitemaps', 'discovered', 'bulk'}
  end
  for _, lane in ipairs(lanes) do
    local job = call('LPOP', lane_key(name, lane))
    if job then
      h.turn = lane == 'bulk' and 1 or 0
      count_waiting(h, lane, -1)
      return {host = name, lane = lane, job = job}
    end
  end
end

local function grant(lease)
  local id = tick()
  call('HSET', leases, id, cmsgpack.pack(lease))
  call('HSET', own, 'last_lease', id)
  give(id, lease)
end

for _, name in ipairs(room > 0 and call('ZRANGEBYSCORE', base .. 'due', '-inf', now + lead, 'LIMIT', 0, room) or {}) do
  local h = host(name)
  if not h.scope then return redis.error_reply('GONE') end
  local full = cap > 0 and (tonumber(call('HGET', base .. 'started', h.scope)) or 0) >= cap
  local lease = pop(name, h, not full)
  if lease then
    lease.out, lease.counted = true, lease.lane ~= 'sitemaps'
    if lease.counted then count_cap(h, 1, 1) end
    h.out, h.due = h.out + 1, math.max(h.due, now) + h.interval
    grant(lease)
  elseif not full then
    return redis.error_reply('GONE')
  elseif call('HEXISTS', base .. 'open', h.scope) == 1 then
    h.due = now + 100 -- a claimed page may yet give its share of the cap back
  else
    for _ = 1, math.min(h.waiting, 200) do
      lease = pop(name, h, true)
      if not lease then return redis.error_reply('GONE') end
      lease.over_cap = true
      grant(lease)
    end
  end
end
save_hosts()

-- The answer: the clock; the milliseconds until a host is due, or an hour if none is; the numbers of jobs,
-- busy hosts and workers; and then the leased jobs.
local first = call('ZRANGE', base .. 'due', 0, 0, 'WITHSCORES')[2]
local reply = {
  clock, first and math.max(first - lead - now, 0) or 3600000,
  tonumber(call('HGET', meta, 'jobs')) or 0, call('SCARD', base .. 'busy'), call('ZCARD', workers),
}
for _, field in ipairs(jobs) do reply[#reply + 1] = field end
return reply
