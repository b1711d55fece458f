-- Returns the clock, and how many pages wait to be claimed.
return {clock, tonumber(call('HGET', meta, 'unclaimed')) or 0}
