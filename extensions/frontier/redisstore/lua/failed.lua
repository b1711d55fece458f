-- Takes one step through the failures, from the cursor ARGV[4], and queues them again if ARGV[5] is 1.
-- Returns the clock, the next cursor, and each failure's ID, host, lane and result.
local scan = call('HSCAN', base .. 'failed', ARGV[4], 'COUNT', 500)
local reply = {0, scan[1]}
for i = 1, #scan[2], 2 do
  local id, lease = scan[2][i], cmsgpack.unpack(scan[2][i + 1])
  if ARGV[5] ~= '1' then
    for _, field in ipairs({id, lease.host, lease.lane, lease.failure}) do reply[#reply + 1] = field end
  elseif call('HDEL', base .. 'failed', id) == 1 then
    requeue(lease)
  end
end
save_hosts()
reply[1] = clock
return reply
