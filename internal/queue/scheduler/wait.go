package scheduler

import (
	"errors"
	"slices"
	"time"

	"github.com/collycrawl/collycrawl/limits"
)

// A parked task keeps its goroutine, so their number is bounded. Past maxParked no new host
// begins, and a host with a parked job starts no other. Past maxParkedFromHost, that host's
// retries no longer wait behind its other jobs.
const (
	maxParked         = 4096
	maxParkedFromHost = 256
)

// ErrStopped ends a Wait because Run is ending. The task should return Again.
var ErrStopped = errors.New("the queue has stopped")

// Wait implements limits.Line. It returns the turn that the task was started with, if that is
// unused and the host's. Otherwise it parks the task in the host's queue until the next one.
func (t *Task[T]) Wait(host string, behind bool) (*limits.Turn, error) {
	if !t.HasTurn(host) || behind {
		t.park(host, behind)
	}
	g := t.grant
	t.grant = grant{}
	return g.turn, g.err
}

// HasTurn reports whether Wait would return at once.
func (t *Task[T]) HasTurn(host string) bool { return t.grant.host == host }

// park needs a worker to end it, so no running task may wait for a parked one. That is why
// robots.txt, which many tasks may wait for, is never fetched in a task's line.
func (t *Task[T]) park(host string, behind bool) {
	s, resume := t.scheduler, make(chan struct{})
	t.endRun()
	s.mu.Lock()
	t.resume = resume
	s.parked++
	s.parkedFrom[t.Host]++
	s.requeue(t, host, behind)
	t.leaveHost()
	s.workers--
	s.nudge()
	s.mu.Unlock()
	<-resume
	t.resume = nil
}

// unpark accounts for a task that is about to run, in case it was parked. It needs s.mu.
func (s *Scheduler[T]) unpark(t *Task[T]) {
	if t.resume == nil {
		return
	}
	s.parked--
	if s.parkedFrom[t.Host]--; s.parkedFrom[t.Host] == 0 {
		delete(s.parkedFrom, t.Host)
	}
	if home := s.hosts[t.Host]; home != nil && home.state == idle && home.jobs > 0 {
		s.schedule(home)
	}
}

// stopParked makes a worker of each parked task, so that it can end. It needs s.mu.
func (s *Scheduler[T]) stopParked() {
	stop := func(t *Task[T]) bool {
		if t.resume == nil {
			return false
		}
		s.unpark(t)
		s.workers++
		if t.Lane != "" {
			s.size--
		}
		t.grant.err = ErrStopped
		close(t.resume)
		return true
	}
	for _, h := range s.hosts {
		if h.hasBegun() {
			h.front, h.retries = slices.DeleteFunc(h.front, stop), slices.DeleteFunc(h.retries, stop)
			s.schedule(h)
		}
	}
}

// watchStall frees the task's place as a worker once it has run for stalledAfter.
func (t *Task[T]) watchStall() {
	s := t.scheduler // the task may be started again before the timer's function runs
	t.stall = time.AfterFunc(stalledAfter, func() { s.countStalled(1) })
}

// endRun undoes watchStall, and gives back a turn that the task has not used.
func (t *Task[T]) endRun() {
	if t.stall != nil && !t.stall.Stop() {
		t.scheduler.countStalled(-1)
	}
	t.stall = nil
	t.GiveBackTurn()
}

// GiveBackTurn is for a task that will not use the turn with which it was started.
func (t *Task[T]) GiveBackTurn() {
	t.grant.turn.Cancel()
	t.grant = grant{}
}

func (s *Scheduler[T]) countStalled(n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stalled += n
	s.nudge()
}

// LeaveHost lets the host's next task start while this one is still running. From then on
// it counts against Config.Workers however long it takes, so that answers cannot pile up.
func (t *Task[T]) LeaveHost() {
	t.endRun()
	t.scheduler.mu.Lock()
	defer t.scheduler.mu.Unlock()
	t.leaveHost()
}

func (t *Task[T]) leaveHost() {
	if h := t.on; h != nil {
		t.on = nil
		h.running--
		t.scheduler.schedule(h)
	}
}
