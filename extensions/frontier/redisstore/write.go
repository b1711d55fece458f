package redisstore

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/collycrawl/collycrawl/internal/queue/sharedstore"
)

const (
	// Changes are sent once this many wait, or the first has waited this long.
	largeBacklog = 2000
	longestWait  = 20 * time.Millisecond
	retryPause   = 200 * time.Millisecond
)

// No script spans shards, so changes are saved in steps, each on all shards before the next.
// A kill between two steps can then repeat a page, but never loses its links.
const (
	stepNote = iota
	stepAdd
	stepEnd
	stepMark
	stepCount
)

// change is one for apply.lua.
type change struct {
	step, shard int
	args        []string
}

// writes holds the changes that Redis has not confirmed.
type writes struct {
	mu      sync.Mutex
	backlog []change
	// made counts the changes so far, and saved those that Redis has confirmed.
	made, saved int
	timerSet    bool
	// waitWhile ends when Sync should no longer wait for Redis. While it is nil, Sync does not wait.
	waitWhile context.Context

	// failure is the error of a Sync that had no caller, until Claim returns it.
	failure atomic.Pointer[error]

	sending   sync.Mutex
	steps     [stepCount][]*call // on their way, and kept as they are until confirmed
	stepsUpTo int                // the value of made when steps were filled
}

func (s *store) put(changes ...change) error {
	w := &s.writes
	w.mu.Lock()
	if !w.timerSet {
		w.timerSet = true
		time.AfterFunc(longestWait, s.syncUnasked)
	}
	w.backlog = append(w.backlog, changes...)
	w.made += len(changes)
	large := len(w.backlog) >= largeBacklog
	w.mu.Unlock()
	if large {
		return s.Sync()
	}
	return nil
}

// syncUnasked saves changes for which nobody calls Sync.
func (s *store) syncUnasked() {
	s.writes.mu.Lock()
	s.writes.timerSet = false
	s.writes.mu.Unlock()
	if err := s.Sync(); err != nil && !errors.Is(err, sharedstore.ErrUnavailable) {
		s.writes.failure.Store(&err)
	}
}

func (w *writes) counts() (made, saved int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.made, w.saved
}

// WaitWhile implements sharedstore.Store.
func (s *store) WaitWhile(ctx context.Context) {
	s.writes.mu.Lock()
	defer s.writes.mu.Unlock()
	s.writes.waitWhile = ctx
}

// Sync implements frontier.Store. Callers that wait together share their round trips.
func (s *store) Sync() error { return s.patiently(s.flush) }

// patiently tries again while Redis is unavailable, for as long as WaitWhile allows.
func (s *store) patiently(try func() error) error {
	for {
		err := try()
		s.writes.mu.Lock()
		ctx := s.writes.waitWhile
		s.writes.mu.Unlock()
		if ctx == nil || !errors.Is(err, sharedstore.ErrUnavailable) {
			return err
		}
		select {
		case <-time.After(retryPause):
		case <-ctx.Done():
			return fmt.Errorf("%w (%w)", err, ctx.Err())
		}
	}
}

// flush tries once to save all changes so far.
func (s *store) flush() error {
	w := &s.writes
	wanted, _ := w.counts()
	w.sending.Lock()
	defer w.sending.Unlock()
	for {
		_, saved := w.counts()
		if saved >= wanted {
			return nil
		}
		if saved == w.stepsUpTo {
			w.fillSteps()
		}
		if err := s.sendSteps(); err != nil {
			return err
		}
	}
}

// fillSteps moves the oldest changes into one call for each step and shard. It needs w.sending.
func (w *writes) fillSteps() {
	w.mu.Lock()
	n := min(len(w.backlog), largeBacklog) // Redis serves nobody else during a script
	changes := w.backlog[:n]
	w.backlog = w.backlog[n:]
	w.mu.Unlock()
	w.stepsUpTo += n
	var calls [stepCount][shardCount]*call
	for _, c := range changes {
		if calls[c.step][c.shard] == nil {
			calls[c.step][c.shard] = &call{shard: c.shard, args: []string{text(w.batch(c.step))}}
			w.steps[c.step] = append(w.steps[c.step], calls[c.step][c.shard])
		}
		calls[c.step][c.shard].args = append(calls[c.step][c.shard].args, c.args...)
	}
}

// batch numbers the calls of a step that is on its way. It needs w.sending.
func (w *writes) batch(step int) int { return w.stepsUpTo*stepCount + step }

// sendSteps needs w.sending.
func (s *store) sendSteps() error {
	w := &s.writes
	for step, calls := range w.steps {
		if len(calls) == 0 {
			continue
		}
		err := s.run(applyScript, calls...)
		for _, c := range calls {
			if c.err == nil {
				raise(&s.confirmed[c.shard].batch, int64(w.batch(step)))
			}
		}
		if step == stepAdd || step == stepEnd {
			s.claims.lookAt(calls)
		}
		w.steps[step] = slices.DeleteFunc(calls, func(c *call) bool { return c.err == nil })
		if err != nil {
			return err
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.saved = w.stepsUpTo
	return nil
}
