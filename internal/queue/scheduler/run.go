package scheduler

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/collycrawl/collycrawl/extensions/frontier"
)

const (
	// A task that has run for this long no longer counts against Config.Workers.
	stalledAfter = 500 * time.Millisecond
	// When workers are scarce, hosts with an open connection go first, but not every time.
	freshEvery = 16
)

// Run gives tasks to do until none is left, ctx ends, Stop is called or the store
// fails. It returns when all calls of do have returned, and may then be called again.
func (s *Scheduler[T]) Run(ctx context.Context, do func(*Task[T]) Next) error {
	defer context.AfterFunc(ctx, s.nudge)()
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		s.mu.Lock()
		s.promoteDue()
		for h := s.nextHost(ctx); h != nil; h = s.nextHost(ctx) {
			go s.work(ctx, h, do)
		}
		if s.stopping = s.stopping || ctx.Err() != nil; s.stopping && s.workers == 0 {
			s.stopParked()
		}
		if s.workers == 0 && (len(s.hosts) == 0 && !s.open || s.stopping) {
			defer s.mu.Unlock()
			err := s.err
			s.stopping, s.err = false, nil
			return err
		}
		timer.Stop()
		if due, ok := s.waiting.Next(); ok {
			timer.Reset(time.Until(due))
		}
		s.mu.Unlock()
		select {
		case <-timer.C:
		case <-s.wake:
		}
	}
}

// Stop makes Run start nothing more, and ends every Wait with ErrStopped.
func (s *Scheduler[T]) Stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopping = true
	s.nudge()
}

// KeepOpen makes Run wait for more jobs when none is left, or end then after all.
func (s *Scheduler[T]) KeepOpen(open bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open != open {
		s.open = open
		s.nudge()
	}
}

// promoteDue needs s.mu. A host that has left the state waiting stays in the heap, and is passed over here.
func (s *Scheduler[T]) promoteDue() {
	now := time.Now()
	for h, ok := s.waiting.PopDue(now); ok; h, ok = s.waiting.PopDue(now) {
		if h.state == waiting && !h.due.After(now) {
			s.schedule(h)
		}
	}
}

// nextHost gives one more worker a host, if the bounds allow. It needs s.mu.
func (s *Scheduler[T]) nextHost(ctx context.Context) *hostQueue[T] {
	mayBegin := len(s.fresh) > 0 && s.parked < maxParked
	if s.stopping || ctx.Err() != nil || len(s.warm) == 0 && !mayBegin ||
		s.workers >= s.cfg.MaxRunning || s.workers-s.stalled >= s.cfg.Workers {
		return nil
	}
	s.workers++
	s.picks++
	from := &s.warm
	if len(s.warm) == 0 || mayBegin && s.picks%freshEvery == 0 {
		from = &s.fresh
	}
	h := shift(from)
	h.state = starting
	return h
}

// work is a worker. It goes on from host to host, which spares a new goroutine the growing of its stack.
func (s *Scheduler[T]) work(ctx context.Context, h *hostQueue[T], do func(*Task[T]) Next) {
	for h != nil {
		if task := s.start(ctx, h); task != nil {
			task.watchStall()
			if task.resume != nil {
				close(task.resume) // its own goroutine is this worker from now on
				return
			}
			s.finish(task, do(task))
		}
		s.mu.Lock()
		s.workers--
		if h = s.nextHost(ctx); h == nil {
			s.nudge()
		}
		s.mu.Unlock()
	}
}

// start returns the next task of a host that is starting, or nil if it has none that may run now.
func (s *Scheduler[T]) start(ctx context.Context, h *hostQueue[T]) *Task[T] {
	if h.unpin == nil { // only the worker that has h sets it
		h.unpin = s.cfg.Pin(h.name)
	}
	g, askAgain := grant{host: h.name}, time.Time{}
	needsTurn := s.needsTurn(h, s.cfg.Parallel(h.name))
	if needsTurn {
		g.turn, askAgain, g.err = s.cfg.TryTurn(ctx, h.name, s.wakeHost)
	}
	if g.err == nil && !askAgain.IsZero() {
		s.sleep(h, askAgain)
		return nil
	}
	task, isNew := s.choose(h, needsTurn)
	if task == nil {
		g.turn.Cancel()
		return nil
	}
	if task.grant = g; !isNew {
		return task
	}
	job, err := s.store.Take(h.name, task.Lane)
	if err == nil {
		task.Job = job
		return task
	}
	s.mu.Lock()
	s.stopping, s.err = true, cmp.Or(s.err, err)
	s.mu.Unlock()
	s.Added(h.name, task.Lane, 1)
	s.finish(task, Unrequested)
	return nil
}

// needsTurn reports whether h has room for a task, and one that may send a request.
func (s *Scheduler[T]) needsTurn(h *hostQueue[T], parallel int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	h.parallel, h.woken = parallel, false
	return s.hasRequest(h)
}

// hasRequest needs s.mu.
func (s *Scheduler[T]) hasRequest(h *hostQueue[T]) bool {
	return h.running < h.parallel && (h.hasBegun() || s.mayStartJob(h))
}

// mayStartJob needs s.mu.
func (s *Scheduler[T]) mayStartJob(h *hostQueue[T]) bool {
	parked := s.parkedFrom[h.name]
	return h.jobs > 0 && !s.full(h.scope) && parked < maxParkedFromHost && (parked == 0 || s.parked < maxParked)
}

// sleep leaves a host that is not due alone until the given time.
func (s *Scheduler[T]) sleep(h *hostQueue[T], until time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	h.state, h.due = waiting, until
	if h.woken || s.full(h.scope) && !h.hasBegun() {
		s.schedule(h)
		return
	}
	s.waiting.Push(until, h)
	s.nudge()
}

// choose picks what start runs. If that is a new job, it is yet to be taken from the store.
func (s *Scheduler[T]) choose(h *hostQueue[T], hasTurn bool) (task *Task[T], isNew bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	h.state = idle
	// A job that is still open may give its share of the cap back, so the rest wait for its end.
	overCap := s.full(h.scope) && h.scope.open == 0 && h.jobs > 0 && !h.hasBegun() && h.running < h.parallel
	switch hasRequest := s.hasRequest(h); {
	case hasRequest && !hasTurn: // it has come since needsTurn
		s.schedule(h)
		return nil, false
	case h.jobs == 0 && !h.hasBegun(): // its parked tasks were stopped
		s.schedule(h)
		return nil, false
	case !hasRequest && !overCap: // the end of a task schedules h again
		return nil, false
	}
	task = h.takeBegun(s.mayStartJob(h))
	if isNew = task == nil; isNew {
		task = &Task[T]{Job: frontier.Job{Lane: h.takeJob()}, OverCap: overCap}
	}
	if isNew && !overCap && h.scope != nil {
		task.scope = h.scope
		h.scope.started++
		h.scope.open++
	}
	if task.Lane != "" {
		s.size--
	}
	s.unpark(task)
	task.scheduler, task.on, h.warm = s, h, true
	h.running++
	s.schedule(h)
	return task, isNew
}

func (s *Scheduler[T]) finish(task *Task[T], next Next) {
	task.endRun()
	s.mu.Lock()
	defer s.mu.Unlock()
	if next == Again {
		s.requeue(task, task.Host, false)
	} else if sc := task.scope; sc != nil {
		wasFull := s.full(sc)
		sc.open--
		if next == Unrequested {
			sc.started--
		}
		if wasFull && (sc.open == 0 || next == Unrequested) {
			for _, h := range slices.Clone(sc.hosts) {
				s.schedule(h)
			}
		}
	}
	task.leaveHost()
}

// requeue needs s.mu.
func (s *Scheduler[T]) requeue(task *Task[T], host string, behind bool) {
	h := s.host(host)
	h.putBack(task, behind)
	if task.Lane != "" {
		s.size++
	}
	if h.state == ready && !h.warm { // hosts that are yet to begin may have to wait for this very task
		s.fresh, h.state = slices.DeleteFunc(s.fresh, func(other *hostQueue[T]) bool { return other == h }), idle
	}
	h.warm = true
	s.schedule(h)
}
