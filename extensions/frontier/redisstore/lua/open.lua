-- Returns a shard's crawl ID, and whether all shards were made. With ARGV[2] set to 1, a missing shard is made with the ID ARGV[1].
if ARGV[2] == '1' and redis.call('EXISTS', KEYS[1]) == 0 then
  redis.call('HSET', KEYS[1], 'id', ARGV[1])
end
local stored = redis.call('HMGET', KEYS[1], 'id', 'whole')
return {stored[1] or '', stored[2] or ''}
