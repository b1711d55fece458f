package frontier

import (
	"container/heap"
	"context"
	"sync"
	"time"
)

const (
	// A job starts this long before its host is due, so that it is ready when the slot comes.
	lead = 20 * time.Millisecond
	// Before a longer wait, the next job starts anyway: one that robots.txt refuses
	// then ends at once, and any other finds its host not due and comes back.
	longWait = time.Second
	// When workers are scarce, hosts with an open connection go first, but not every time.
	freshEvery = 16
)

// Run gives jobs to do, each turn on a goroutine of its own, until none is left
// or ctx ends. It returns when all calls of do have returned.
func (f *Frontier[T]) Run(ctx context.Context, do func(*Job[T]) Next) {
	var turns sync.WaitGroup
	defer turns.Wait()
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		f.mu.Lock()
		f.promoteDue()
		for ctx.Err() == nil && f.running < f.cfg.Workers && len(f.warm)+len(f.fresh) > 0 {
			l := f.pick()
			if job := f.start(l); job != nil {
				turns.Go(func() { f.finish(l, job, do(job)) })
			}
		}
		f.closed = ctx.Err() != nil || len(f.lines) == 0
		closed := f.closed
		if timer.Stop(); len(f.waiting) > 0 {
			timer.Reset(time.Until(f.waiting[0].due) - lead)
		}
		f.mu.Unlock()
		if closed {
			return
		}
		select {
		case <-timer.C:
		case <-f.wake:
		case <-ctx.Done():
		}
	}
}

// schedule puts a line where it belongs, if it is nowhere. It needs f.mu, as do
// the functions below but for finish.
func (f *Frontier[T]) schedule(l *line[T]) {
	if l.place != nowhere || l.running >= f.cfg.Parallel {
		return
	}
	defer f.nudge()
	if l.empty() {
		if l.running == 0 {
			delete(f.lines, l.host)
		}
		return
	}
	pace := f.cfg.Pace(l.host)
	if pace.Due.After(l.due) {
		l.due = pace.Due
	}
	now := time.Now()
	switch wait := l.due.Sub(now); {
	case wait > lead && (!l.peek || wait < longWait && !pace.GaveUp): // on a host given up on, it fails at once
		l.place, l.since = inHeap, now
		heap.Push(&f.waiting, l)
	case l.warm:
		l.place, f.warm = inReady, append(f.warm, l)
	default:
		l.place, f.fresh = inReady, append(f.fresh, l)
	}
	l.peek = false
}

func (f *Frontier[T]) nudge() {
	select {
	case f.wake <- struct{}{}:
	default:
	}
}

func (f *Frontier[T]) promoteDue() {
	for len(f.waiting) > 0 && time.Until(f.waiting[0].due) <= lead {
		l := f.waiting[0]
		f.unwait(l)
		f.schedule(l)
	}
}

func (f *Frontier[T]) unwait(l *line[T]) {
	if l.place == inHeap {
		heap.Remove(&f.waiting, l.index)
		f.waited.Add(int64(time.Since(l.since)))
		l.place = nowhere
	}
}

func (f *Frontier[T]) pick() *line[T] {
	if f.picks++; len(f.warm) == 0 || len(f.fresh) > 0 && f.picks%freshEvery == 0 {
		return shift(&f.fresh)
	}
	return shift(&f.warm)
}

// start takes the next job of a line that is due, or returns nil if the cap allows none.
func (f *Frontier[T]) start(l *line[T]) *Job[T] {
	l.place = nowhere
	s := l.scope
	itemsAllowed := s == nil || s.started < f.cfg.Cap
	job := l.begun(itemsAllowed)
	switch {
	case job != nil:
	case itemsAllowed:
		job = &Job[T]{Item: l.takeItem(), Host: l.host, scope: s}
		if s != nil {
			s.started++
			s.open++
		}
	case s.open > 0:
		l.place, s.parked = inParked, append(s.parked, l)
		return nil
	default:
		for l.items() > 0 {
			f.cfg.OverCap(l.host, l.takeItem())
		}
		f.schedule(l)
		return nil
	}
	f.running++
	l.running++
	l.warm = true
	if l.running < f.cfg.Parallel {
		// The limiter does not know of this job yet, so its slot is reckoned here.
		if now := time.Now(); now.After(l.due) {
			l.due = now
		}
		l.due = l.due.Add(f.cfg.Pace(l.host).Interval)
		f.schedule(l)
	}
	return job
}

func (f *Frontier[T]) finish(l *line[T], job *Job[T], next Next) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.running--
	l.running--
	f.unwait(l)
	l.due, l.peek = next.NotBefore, next.NotBefore.IsZero()

	if next.Host != "" {
		target := f.line(next.Host)
		if next.Back {
			target.putLast(job)
		} else {
			target.putFirst(job)
		}
		f.unpark(target.scope)
		f.schedule(target)
	} else if s := job.scope; s != nil {
		if s.open--; next.Unrequested {
			s.started--
		}
		if s.open == 0 || next.Unrequested {
			f.unpark(s)
		}
	}
	f.schedule(l)
	f.nudge()
}

func (f *Frontier[T]) unpark(s *scope[T]) {
	if s == nil {
		return
	}
	parked := s.parked
	s.parked = nil
	for _, l := range parked {
		l.place, l.peek = nowhere, true
		f.schedule(l)
	}
}
