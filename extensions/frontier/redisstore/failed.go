package redisstore

import (
	"cmp"
	"encoding/json"
	"iter"

	"github.com/collycrawl/collycrawl/extensions/frontier"
)

// Failed implements sharedstore.Store.
func (s *store) Failed() iter.Seq2[frontier.Result, error] {
	return func(yield func(frontier.Result, error) bool) {
		listed := map[leaseID]bool{} // a scan may give an entry twice
		err := s.scanFailed(false, func(shard int, r reply) bool {
			for len(r) > 0 {
				var failure frontier.Result
				id, host, lane := leaseID{shard, uint64(r.number())}, r.text(), r.text()
				err := json.Unmarshal([]byte(r.text()), &failure)
				if failure.Host, failure.Lane = host, lane; !listed[id] && !yield(failure, err) {
					return false
				}
				listed[id] = true
			}
			return true
		})
		if err != nil {
			yield(frontier.Result{}, err)
		}
	}
}

// RetryFailed implements sharedstore.Store.
func (s *store) RetryFailed() error {
	return s.scanFailed(true, func(shard int, _ reply) bool {
		s.written[shard].Store(true)
		return true
	})
}

// scanFailed runs failed.lua through every shard, until each returns false.
func (s *store) scanFailed(retry bool, each func(shard int, r reply) bool) error {
	if err := s.backlog.Flush(); err != nil {
		return err
	}
	for shard := range shardCount {
		for cursor := ""; cursor != "0"; {
			c := &call{shard: shard, args: []string{cmp.Or(cursor, "0"), flag(retry)}}
			if err := s.run(failedScript, c); err != nil {
				return err
			}
			if cursor = c.reply.text(); !each(shard, c.reply) {
				return nil
			}
		}
	}
	return nil
}
