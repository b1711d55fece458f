package redisstore

import (
	"slices"
	"strings"

	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/internal/queue/sharedstore"
	"github.com/collycrawl/collycrawl/progress"
)

// pageSize bounds the notes or hosts in one answer.
const pageSize = 500

// Load implements sharedstore.Store: it tells only of the notes that are new since its last call.
func (s *store) Load(load frontier.Loader) error {
	s.reading.Lock()
	defer s.reading.Unlock()
	for notes := pageSize; notes == pageSize; {
		c := &call{args: []string{text(s.notesSince), text(pageSize)}}
		if err := s.run(notesScript, c); err != nil {
			return err
		}
		r := c.reply
		for notes = 0; len(r) > 0; notes++ {
			s.notesSince = r.number()
			topic, name, _ := strings.Cut(r.text(), " ")
			if err := load.Note(topic, name, []byte(r.text())); err != nil {
				return err
			}
		}
	}
	return nil
}

// Counts implements sharedstore.Store. Counts that come with an error are valid.
func (s *store) Counts() (changed []sharedstore.HostCounts, err error) {
	s.counting.Lock()
	defer s.counting.Unlock()
	// Claiming keeps the clocks fresh, and so tells which shards have nothing new.
	calls := slices.DeleteFunc(onEveryShard(), func(c *call) bool { return s.confirmed[c.shard].clock.Load() <= s.countsSince[c.shard] })
	for len(calls) > 0 && err == nil {
		for _, c := range calls {
			c.args = []string{text(s.countsSince[c.shard]), text(pageSize)}
		}
		err = s.run(countsScript, calls...)
		for _, c := range calls {
			if c.err == nil {
				s.countsSince[c.shard] = c.reply.number()
				changed = append(changed, readCounts(c.reply)...)
			}
		}
		calls = slices.DeleteFunc(calls, func(c *call) bool { return s.countsSince[c.shard] >= c.clock })
	}
	return changed, err
}

func readCounts(r reply) (hosts []sharedstore.HostCounts) {
	for len(r) > 0 {
		counts := sharedstore.HostCounts{Host: r.text(), Queued: int(r.number()), Ended: map[sharedstore.Ending]int{}}
		for range r.number() {
			outcome, reason, _ := strings.Cut(r.text(), "/")
			counts.Ended[sharedstore.Ending{Outcome: progress.Outcome(outcome), Reason: reason}] = int(r.number())
		}
		hosts = append(hosts, counts)
	}
	return hosts
}

// Size implements sharedstore.Store.
func (s *store) Size() (pages int, err error) {
	if err := s.backlog.Flush(); err != nil {
		return 0, err
	}
	calls := onEveryShard()
	err = s.run(sizeScript, calls...)
	for _, c := range calls {
		pages += int(c.reply.number())
	}
	return pages, err
}
