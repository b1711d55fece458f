-- Returns the clock, then up to ARGV[5] notes that were put after the clock ARGV[4], each as its clock, name and value.
local reply = {clock}
local noted = call('ZRANGEBYSCORE', base .. 'noted', '(' .. ARGV[4], '+inf', 'WITHSCORES', 'LIMIT', 0, ARGV[5])
for i = 1, #noted, 2 do
  for _, field in ipairs({noted[i + 1], noted[i], call('HGET', base .. 'notes', noted[i]) or ''}) do reply[#reply + 1] = field end
end
return reply
