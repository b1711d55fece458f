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

// Load implements frontier.Store, in the way of a sharedstore.Store.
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
		var more []*call
		for _, c := range calls {
			if c.err != nil {
				continue
			}
			hosts := 0
			for r := c.reply[1:]; len(r) > 0; hosts++ {
				s.countsSince[c.shard] = r.number()
				changed = append(changed, readCounts(&r))
			}
			if hosts == pageSize {
				more = append(more, c)
			} else {
				s.countsSince[c.shard] = c.clock
			}
		}
		calls = more
	}
	return changed, err
}

func readCounts(r *reply) sharedstore.HostCounts {
	counts := sharedstore.HostCounts{Host: r.text(), Queued: int(r.number()), Ended: map[sharedstore.Ending]int{}}
	for range r.number() {
		outcome, reason, _ := strings.Cut(r.text(), "/")
		counts.Ended[sharedstore.Ending{Outcome: progress.Outcome(outcome), Reason: reason}] = int(r.number())
	}
	return counts
}

// Size implements sharedstore.Store.
func (s *store) Size() (pages int, err error) {
	if err := s.flush(); err != nil {
		return 0, err
	}
	calls := onEveryShard("0", "0")
	if err := s.run(countsScript, calls...); err != nil {
		return 0, err
	}
	for _, c := range calls {
		pages += int(c.reply.number())
	}
	return pages, nil
}
