package frontier

import (
	"cmp"
	"context"
	"slices"
	"time"
)

const (
	// A task that has run for this long no longer counts against Config.Workers.
	stalledAfter = 500 * time.Millisecond
	// When workers are scarce, hosts with an open connection go first, but not every time.
	freshEvery = 16
)

// Run gives tasks to do until none is left, ctx ends, Stop is called or the store
// fails. It returns when all calls of do have returned, and may then be called again.
func (f *Frontier[T]) Run(ctx context.Context, do func(*Task[T]) Next) error {
	defer context.AfterFunc(ctx, f.nudge)()
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		f.mu.Lock()
		f.promoteDue()
		for h := f.nextHost(ctx); h != nil; h = f.nextHost(ctx) {
			go f.work(ctx, h, do)
		}
		if f.workers == 0 && (len(f.hosts) == 0 && !f.open || f.stopping || ctx.Err() != nil) {
			defer f.mu.Unlock()
			err := f.err
			f.stopping, f.err = false, nil
			return err
		}
		timer.Stop()
		if due, ok := f.waiting.Next(); ok {
			timer.Reset(time.Until(due))
		}
		f.mu.Unlock()
		select {
		case <-timer.C:
		case <-f.wake:
		}
	}
}

// Stop makes Run start nothing more.
func (f *Frontier[T]) Stop() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.stopping = true
	f.nudge()
}

// KeepOpen makes Run wait for more jobs when none is left, or end then after all.
func (f *Frontier[T]) KeepOpen(open bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.open != open {
		f.open = open
		f.nudge()
	}
}

// promoteDue needs f.mu. A host that has left the state waiting stays in the heap, and is passed over here.
func (f *Frontier[T]) promoteDue() {
	now := time.Now()
	for h, ok := f.waiting.PopDue(now); ok; h, ok = f.waiting.PopDue(now) {
		if h.state == waiting && !h.due.After(now) {
			f.schedule(h)
		}
	}
}

// nextHost gives one more worker a host, if the bounds allow. It needs f.mu.
func (f *Frontier[T]) nextHost(ctx context.Context) *hostQueue[T] {
	if f.stopping || ctx.Err() != nil || len(f.warm)+len(f.fresh) == 0 ||
		f.workers >= f.cfg.MaxRunning || f.workers-f.stalled >= f.cfg.Workers {
		return nil
	}
	f.workers++
	f.picks++
	from := &f.warm
	if len(f.warm) == 0 || len(f.fresh) > 0 && f.picks%freshEvery == 0 {
		from = &f.fresh
	}
	h := shift(from)
	h.state = starting
	return h
}

// work is a worker. It goes on from host to host, which spares a new goroutine the growing of its stack.
func (f *Frontier[T]) work(ctx context.Context, h *hostQueue[T], do func(*Task[T]) Next) {
	for h != nil {
		if task := f.start(h); task != nil {
			f.finish(task, f.timed(task, do))
		}
		f.mu.Lock()
		f.workers--
		h = f.nextHost(ctx)
		if h == nil {
			f.nudge()
		}
		f.mu.Unlock()
	}
}

// timed runs a task, and frees its worker's place for as long as it counts as stalled.
func (f *Frontier[T]) timed(task *Task[T], do func(*Task[T]) Next) Next {
	count := func(n int) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.stalled += n
		f.nudge()
	}
	timer := time.AfterFunc(stalledAfter, func() { count(1) })
	next := do(task)
	if !timer.Stop() {
		count(-1)
	}
	return next
}

// start returns the next task of a host that is starting, or nil if it has none that may run now.
func (f *Frontier[T]) start(h *hostQueue[T]) *Task[T] {
	if h.unpin == nil { // only the worker that has h sets it
		h.unpin = f.cfg.Pin(h.name)
	}
	due, parallel := f.cfg.Pace(h.name)
	task, isNew := f.choose(h, due, parallel)
	if !isNew {
		return task
	}
	job, err := f.store.Take(h.name, task.Lane)
	if err == nil {
		task.Job = job
		return task
	}
	f.mu.Lock()
	f.stopping, f.err = true, cmp.Or(f.err, err)
	f.mu.Unlock()
	f.Added(h.name, task.Lane, 1)
	f.finish(task, Next{Unrequested: true})
	return nil
}

// choose picks what start runs. If that is a new job, it is yet to be taken from the store.
func (f *Frontier[T]) choose(h *hostQueue[T], due time.Time, parallel int) (task *Task[T], isNew bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	now, full := time.Now(), f.full(h.scope)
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
		f.waiting.Push(due, h)
		f.nudge()
		return nil, false
	}
	task = h.takeBegun(!full)
	isNew = task == nil
	if isNew {
		task = &Task[T]{Job: Job{Lane: h.takeJob()}, OverCap: full}
	}
	if isNew && !full && h.scope != nil {
		task.scope = h.scope
		h.scope.started++
		h.scope.open++
	}
	if task.Lane != "" {
		f.size--
	}
	task.frontier, task.on, task.hadTurn, task.Due, task.Waited = f, h, false, h.due, 0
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
	t.frontier.mu.Lock()
	defer t.frontier.mu.Unlock()
	if h := t.on; h != nil && !t.hadTurn {
		t.hadTurn, h.state = true, idle
		t.frontier.schedule(h)
	}
}

// LeaveHost lets the host's next task start while this one is still running.
func (t *Task[T]) LeaveHost() {
	t.frontier.mu.Lock()
	defer t.frontier.mu.Unlock()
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
	t.frontier.schedule(h)
}

func (f *Frontier[T]) finish(task *Task[T], next Next) {
	f.mu.Lock()
	defer f.mu.Unlock()
	s := task.scope
	if next.Host != "" {
		target := f.host(next.Host)
		target.putBack(task, next)
		if task.Lane != "" {
			f.size++
		}
		f.schedule(target)
	} else if s != nil {
		wasFull := f.full(s)
		s.open--
		if next.Unrequested {
			s.started--
		}
		if wasFull && (s.open == 0 || next.Unrequested) {
			for _, h := range slices.Clone(s.hosts) {
				f.schedule(h)
			}
		}
	}
	task.leaveHost()
}
