package limits

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
	"weak"

	"github.com/collycrawl/collycrawl/internal/base/pace"
)

// fleet runs the policy on the records in a Store. Each host's own state
// mirrors its record, so that the process can go on if the store is lost.
type fleet struct {
	limiter *Limiter
	store   Store
	member  string
	leases  atomic.Uint64
	link    link
}

// sharedView is what a process knows of a host's record. It needs the host's mu.
type sharedView struct {
	// stepping lets one of the process's requests at the record at a time. It is taken before mu.
	stepping sync.Mutex

	seen    clockSample
	outages int       // the link's count when the record was seen
	last    time.Time // the fleet's last request

	// The store's last answer stands until askAgain, or until the member is woken.
	notBefore, askAgain time.Time
	woken               bool
}

// view needs h.mu.
func (h *host) view() *sharedView {
	if h.shared == nil {
		h.shared = &sharedView{}
	}
	return h.shared
}

func newFleet(l *Limiter, store Store) *fleet {
	f := &fleet{limiter: l, store: store}
	f.link.seat = guessSeat()
	// The store must not keep alive a Limiter that its owner has dropped.
	self := weak.Make(f)
	f.member = store.Join(func(hostName string) {
		if f := self.Value(); f != nil {
			f.wake(hostName)
		}
	})
	f.stayUntil(time.Now())
	return f
}

func (f *fleet) wake(hostName string) {
	if h := f.limiter.hosts.peek(hostName); h != nil {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.view().woken = true
		h.wakeHead()
	}
}

// tryTurn is Limiter.tryTurn for a fleet.
func (f *fleet) tryTurn(ctx context.Context, h *host, cfg pace.Config) (*turn, time.Time) {
	view := h.view()
	defer func() { f.stayUntil(h.due(cfg)) }()
	if link := f.link.read(); link.lost {
		return f.tryTurnAlone(h, cfg, link)
	}
	if !view.woken && time.Now().Before(view.askAgain) {
		return nil, view.askAgain
	}
	view.woken = false

	var answer pace.Answer
	name := f.leaseName()
	h.mu.Unlock()
	ok := f.update(ctx, h, cfg, func(s *pace.Shared, now time.Time) { answer = s.Ask(now, cfg, f.member, name) })
	h.mu.Lock()
	if ok && answer.Granted && !f.limiter.enterDomain(ctx, h, cfg, name, f) {
		h.mu.Unlock()
		f.update(context.Background(), h, cfg, func(s *pace.Shared, _ time.Time) { s.Cancel(answer, name) })
		h.mu.Lock()
		return nil, pace.Latest(h.booking.at, time.Now())
	}

	now := time.Now()
	view.notBefore, view.askAgain = time.Time{}, time.Time{}
	switch {
	case ok && answer.Granted:
		// The record spaces the fleet. The process's own slots only note when it left.
		h.slots.setInterval(h.state.Interval(cfg))
		h.slots.moveLast(now.Add(-pace.Slack(h.slots.interval)))
		return f.startTurn(h, cfg, answer.Ticket, name, f), time.Time{}
	case ok && !answer.AskAgain.IsZero():
		view.notBefore, view.askAgain = view.seen.local(answer.NotBefore), view.seen.local(answer.AskAgain)
		if h.givenUp(now, cfg) {
			return nil, now
		}
		return nil, view.askAgain
	case ok:
		h.failWaiting()
	}
	return nil, now
}

// observe applies a reply to the record, so that one refusal halves the fleet once.
func (f *fleet) observe(h *host, cfg pace.Config, ticket pace.Ticket, reply pace.Reply) (effect pace.Effect, ok bool) {
	ok = f.update(context.Background(), h, cfg, func(s *pace.Shared, now time.Time) {
		effect = s.State.Observe(now, cfg, ticket, reply)
	})
	h.mu.Lock()
	defer h.mu.Unlock()
	f.stayUntil(h.due(cfg))
	return effect, ok
}

// update makes one atomic change to a host's record and mirrors the result.
// change may be called more than once, and only its last call counts.
func (f *fleet) update(ctx context.Context, h *host, cfg pace.Config, change func(*pace.Shared, time.Time)) (ok bool) {
	h.mu.Lock()
	view := h.view()
	h.mu.Unlock()

	view.stepping.Lock()
	news := false
	if link := f.link.read(); !link.lost {
		s := &step{member: f.member, host: h, cfg: cfg, link: link, change: change, asked: time.Now()}
		err := f.store.Update(ctx, h.name, s.run)
		if err = cmp.Or(err, s.err); err == nil {
			ok, news = true, s.mirror()
		} else if ctx.Err() == nil {
			f.lose(h.name, fmt.Errorf("%s: %w", h.name, err))
		}
	}
	view.stepping.Unlock()

	if news {
		f.limiter.notify(Event{HostStatus: f.limiter.Status(h.name)})
	}
	return ok
}

// ifChanged drops a Change that would write what is already there.
func ifChanged(old []byte, change Change) Change {
	if bytes.Equal(old, change.Record) {
		return Change{}
	}
	return change
}
