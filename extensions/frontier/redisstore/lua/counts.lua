-- Tells of up to ARGV[5] hosts that changed after the clock ARGV[4]. Returns the clock, the clock up to which
-- the answer is complete, and for each host its name, queued pages and number of endings, then each ending and its count.
local reply = {clock, clock}
local function put(...)
  for _, field in ipairs({...}) do reply[#reply + 1] = field end
end
local changed = call('ZRANGEBYSCORE', base .. 'changed', '(' .. ARGV[4], '+inf', 'WITHSCORES', 'LIMIT', 0, ARGV[5])
if #changed == 2 * tonumber(ARGV[5]) then reply[2] = changed[#changed] end
for i = 1, #changed, 2 do
  local fields = call('HGETALL', base .. 'host:' .. changed[i])
  put(changed[i], 0, 0)
  local queued, endings = #reply - 1, #reply
  for j = 1, #fields, 2 do
    if fields[j] == 'queued' then
      reply[queued] = fields[j + 1]
    elseif string.find(fields[j], '/', 1, true) then
      put(fields[j], fields[j + 1])
      reply[endings] = reply[endings] + 1
    end
  end
end
return reply
