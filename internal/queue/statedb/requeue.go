package statedb

import (
	"cmp"
	"encoding/json"

	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/internal/queue/keyset"
	"github.com/collycrawl/collycrawl/internal/queue/scheduler"
)

// Requeue puts the chosen jobs that have ended back in the queue, in the lane scheduler.Refresh. It must
// come before the store is given to a queue. If it is cut short, no job is lost, and another call does the rest.
func (s *Store) Requeue(chosen func(frontier.Result) bool) error {
	return s.rewrite(func(r frontier.Result, waits bool) []change {
		if waits || !chosen(r) {
			return nil
		}
		s.lastID++
		r.ID, r.Lane = s.lastID, scheduler.Refresh
		return []change{{bucketDone, resultKey(r.Key), nil}, jobChange(r.Job)}
	})
}

// Forget removes the chosen jobs, whether they wait or have ended, so that they can be added anew. No queue may be running.
func (s *Store) Forget(chosen func(frontier.Job) bool) error {
	return s.rewrite(func(r frontier.Result, waits bool) []change {
		switch {
		case !chosen(r.Job):
			return nil
		case waits:
			return []change{{bucketQueue, jobKey(r.Job), nil}}
		}
		return []change{{bucketDone, resultKey(r.Key), nil}}
	})
}

// rewrite makes the changes that edit returns for each job. Those for one job are saved together.
func (s *Store) rewrite(edit func(r frontier.Result, waits bool) []change) error {
	edited := false
	err := s.EachJob(func(r frontier.Result, waits bool) error {
		changes := edit(r, waits)
		if changes == nil {
			return nil
		}
		edited = true
		return s.put(changes...)
	})
	if err != nil || !edited {
		return err
	}
	s.seen = keyset.Set[frontier.Key]{} // the results' marks are gone
	return s.syncAndView(s.readKeys)
}

// EachJob visits the jobs that wait, which have no outcome, and then those that have ended.
func (s *Store) EachJob(visit func(r frontier.Result, waits bool) error) error {
	err := s.each(bucketQueue, nil, func(key, value []byte) error {
		job, err := parseJobKey(key)
		if err := cmp.Or(err, json.Unmarshal(value, &job)); err != nil {
			return s.explain(err)
		}
		return visit(frontier.Result{Job: job}, true)
	})
	if err != nil {
		return err
	}
	return s.each(bucketDone, nil, func(key, value []byte) error {
		result, err := parseResult(key, value)
		if err != nil {
			return s.explain(err)
		}
		return visit(result, false)
	})
}
