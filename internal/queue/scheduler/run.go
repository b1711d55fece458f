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
		if s.workers == 0 && (len(s.hosts) == 0 && !s.open || s.stopping || ctx.Err() != nil) {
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

// Stop makes Run start nothing more.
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
	if s.stopping || ctx.Err() != nil || len(s.warm)+len(s.fresh) == 0 ||
		s.workers >= s.cfg.MaxRunning || s.workers-s.stalled >= s.cfg.Workers {
		return nil
	}
	s.workers++
	s.picks++
	from := &s.warm
	if len(s.warm) == 0 || len(s.fresh) > 0 && s.picks%freshEvery == 0 {
		from = &s.fresh
	}
	h := shift(from)
	h.state = starting
	return h
}

// work is a worker. It goes on from host to host, which spares a new goroutine the growing of its stack.
func (s *Scheduler[T]) work(ctx context.Context, h *hostQueue[T], do func(*Task[T]) Next) {
	for h != nil {
		if task := s.start(h); task != nil {
			s.finish(task, s.timed(task, do))
		}
		s.mu.Lock()
		s.workers--
		h = s.nextHost(ctx)
		if h == nil {
			s.nudge()
		}
		s.mu.Unlock()
	}
}

// timed runs a task, and frees its worker's place for as long as it counts as stalled.
func (s *Scheduler[T]) timed(task *Task[T], do func(*Task[T]) Next) Next {
	count := func(n int) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.stalled += n
		s.nudge()
	}
	timer := time.AfterFunc(stalledAfter, func() { count(1) })
	next := do(task)
	if !timer.Stop() {
		count(-1)
	}
	return next
}

// start returns the next task of a host that is starting, or nil if it has none that may run now.
func (s *Scheduler[T]) start(h *hostQueue[T]) *Task[T] {
	if h.unpin == nil { // only the worker that has h sets it
		h.unpin = s.cfg.Pin(h.name)
	}
	due, parallel := s.cfg.Pace(h.name)
	task, isNew := s.choose(h, due, parallel)
	if !isNew {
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
	s.finish(task, Next{Unrequested: true})
	return nil
}

// choose picks what start runs. If that is a new job, it is yet to be taken from the store.
func (s *Scheduler[T]) choose(h *hostQueue[T], due time.Time, parallel int) (task *Task[T], isNew bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now, full := time.Now(), s.full(h.scope)
	h.parallel, h.woken = parallel, false
	if h.notBefore.After(due) {
		due = h.notBefore
	}
	onlyOverCap := full && !h.hasBegun()
	switch {
	case h.running >= parallel, onlyOverCap && h.scope.open > 0: // the end of a task schedules h again
		h.state = idle
		return nil, false
	case due.After(now) && !onlyOverCap:
		h.state, h.due, h.since = waiting, due, cmp.Or(h.since, now)
		s.waiting.Push(due, h)
		s.nudge()
		return nil, false
	}
	task = h.takeBegun(!full)
	isNew = task == nil
	if isNew {
		task = &Task[T]{Job: frontier.Job{Lane: h.takeJob()}, OverCap: full}
	}
	if isNew && !full && h.scope != nil {
		task.scope = h.scope
		h.scope.started++
		h.scope.open++
	}
	if task.Lane != "" {
		s.size--
	}
	task.scheduler, task.on, task.hadTurn, task.Due, task.Waited = s, h, false, h.due, 0
	if !h.since.IsZero() {
		task.Waited, h.since = now.Sub(h.since), time.Time{}
	}
	h.running++
	h.warm = true
	return task, isNew
}

// TookTurn says that the task's request has its turn. Only now does the pace say
// when the host is due again, so no other task of the host starts before this.
func (t *Task[T]) TookTurn() {
	t.scheduler.mu.Lock()
	defer t.scheduler.mu.Unlock()
	if h := t.on; h != nil && !t.hadTurn {
		t.hadTurn, h.state = true, idle
		t.scheduler.schedule(h)
	}
}

// LeaveHost lets the host's next task start while this one is still running.
func (t *Task[T]) LeaveHost() {
	t.scheduler.mu.Lock()
	defer t.scheduler.mu.Unlock()
	t.leaveHost()
}

func (t *Task[T]) leaveHost() {
	h := t.on
	if h == nil {
		return
	}
	t.on = nil
	h.running--
	if !t.hadTurn {
		h.state = idle
	}
	t.scheduler.schedule(h)
}

func (s *Scheduler[T]) finish(task *Task[T], next Next) {
	s.mu.Lock()
	defer s.mu.Unlock()
	sc := task.scope
	if next.Host != "" {
		target := s.host(next.Host)
		target.putBack(task, next)
		if task.Lane != "" {
			s.size++
		}
		s.schedule(target)
	} else if sc != nil {
		wasFull := s.full(sc)
		sc.open--
		if next.Unrequested {
			sc.started--
		}
		if wasFull && (sc.open == 0 || next.Unrequested) {
			for _, h := range slices.Clone(sc.hosts) {
				s.schedule(h)
			}
		}
	}
	task.leaveHost()
}
