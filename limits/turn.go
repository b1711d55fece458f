package limits

import (
	"cmp"
	"context"
	"math/rand/v2"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/collycrawl/collycrawl/limits/internal/pace"
)

// Out of sockets, a request asks again within this time.
const socketsWait = 200 * time.Millisecond

// A Turn is the right to send one request to a host now. It lasts while that request is in flight.
type Turn struct {
	limiter *Limiter
	keeper  keeper
	host    *host
	domain  *domain // nil if the host has none, or is exempt from it
	cfg     pace.Config
	lease   string // its name in the records

	// closedUntil is set by a fleet that has lost its store, and must space its members by other means.
	closedUntil time.Time

	// What the records have answered.
	ticket       pace.Ticket
	wait         pace.Refusal
	domainTicket pace.DomainTicket
	domainWait   pace.DomainRefusal
	interval     time.Duration // the host's, when it granted the turn
	inDomain     bool          // whether the domain has granted it
	ended        atomic.Bool

	// lapse cancels a turn from TryTurn, and is nil once that is used or cancelled. renewal
	// keeps the leases of a request in flight from expiring. The host's mu guards both.
	lapse, renewal *time.Timer
	// reservedFor is the host as it was named, if the turn is from Reserve.
	reservedFor string
}

// tryTurn takes the turn of h and of its domain, or says when to try again. The caller
// must start the turn or give it back. It needs h.mu, which it lets go of meanwhile.
func (l *Limiter) tryTurn(ctx context.Context, h *host, cfg pace.Config, now time.Time) (*Turn, time.Time) {
	switch {
	case l.inFlight.Load() >= l.maxInFlight:
		return nil, now.Add(socketsWait/2 + rand.N(socketsWait/2))
	case h.booking.at.After(now):
		return nil, h.booking.at
	case h.refusalStands(now, cfg):
		return nil, h.askAgain
	}
	t := &Turn{limiter: l, keeper: l.settings.Load().keeper, host: h, cfg: cfg}
	t.lease = t.keeper.name() + "/" + strconv.FormatUint(l.leases.Add(1), 36)
	if !cfg.OwnLimits {
		t.domain = h.domain
	}
	h.woken = false
	h.mu.Unlock()
	asked := t.keeper.updateHost(ctx, t, func(t *Turn, record *pace.Host, now time.Time) {
		t.ticket, t.wait = record.Ask(now, t.closedUntil, t.cfg, t.keeper.name(), t.lease)
	})
	h.mu.Lock()
	t.interval = h.record.Interval(cfg)
	h.askAgain, h.interval = time.Time{}, t.interval

	switch {
	case t.ticket.Seq == 0 && (h.woken || h.givenUp(time.Now(), cfg)):
		return nil, now
	case t.ticket.Seq == 0:
		h.askAgain, h.blocked = asked.Add(t.wait.Wait), t.wait.Blocked
		return nil, h.askAgain
	case t.domain != nil && !t.enterDomain(ctx, now):
		h.mu.Unlock()
		t.giveBack()
		h.mu.Lock()
		return nil, pace.Latest(h.booking.at, now)
	}
	h.inFlight++
	l.job.note(h.name, 1, time.Time{})
	l.inFlight.Add(1)
	return t, time.Time{}
}

// update changes the turn's records. The domain's comes first, since a change to the host's
// may wake another process, which then asks both.
func (t *Turn) update(inDomain step[pace.Domain], inHost step[pace.Host]) {
	if t.inDomain {
		t.keeper.updateDomain(context.Background(), t, inDomain)
	}
	t.keeper.updateHost(context.Background(), t, inHost)
}

// giveBack undoes the taking of a turn that was never started.
func (t *Turn) giveBack() {
	t.update(
		func(t *Turn, d *pace.Domain, _ time.Time) { d.GiveBack(t.domainTicket, t.host.name, t.lease) },
		func(t *Turn, h *pace.Host, _ time.Time) { h.GiveBack(t.ticket, t.lease) })
}

// start commits the turn to a request, which must end it. It needs the host's mu.
func (t *Turn) start() {
	h := t.host
	h.booking = booking{}
	t.limiter.job.note(h.name, 0, time.Now())
	h.noteLeft(time.Now().Add(-pace.Slack(t.interval)))
	if every := t.keeper.renewEvery(); every > 0 {
		t.renewal = time.AfterFunc(every, t.renew)
	}
}

func (t *Turn) renew() {
	t.update(func(t *Turn, d *pace.Domain, now time.Time) {
		if !t.ended.Load() {
			d.Renew(now, t.host.name, t.lease)
		}
	}, func(t *Turn, h *pace.Host, now time.Time) {
		if !t.ended.Load() {
			h.Renew(now, t.lease)
		}
	})
	if !t.ended.Load() {
		t.renewal.Reset(t.keeper.renewEvery())
	}
}

// written notes that the request has reached the wire. If connecting took a
// while, the next request must count its interval from now.
func (t *Turn) written() {
	h, now := t.host, time.Now()
	h.mu.Lock()
	defer h.mu.Unlock()
	slack := pace.Slack(t.interval)
	// Another process may start beside this request, so it must be told now. With one
	// request at a time, the release tells it soon enough.
	if t.renewal != nil && t.cfg.Parallel > 1 && now.Sub(h.left) > 2*slack {
		t.renewal.Reset(0)
	}
	h.noteLeft(now.Add(-slack))
	t.limiter.job.note(h.name, 0, now)
	if d := t.domain; d != nil {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.record.Left(now.Add(-pace.Slack(t.cfg.DomainInterval)), h.name)
	}
}

// observe applies a reply to the host's pace and health, and reports what that changed.
func (t *Turn) observe(reply pace.Reply) {
	// Most replies change nothing, which a trial on a copy shows without a trip to a store.
	h := t.host
	h.mu.Lock()
	trial := h.record.State
	effect := trial.Observe(time.Now(), t.cfg, t.ticket, reply)
	matters := trial != h.record.State
	h.mu.Unlock()
	if matters {
		effect = t.apply(reply)
	}
	t.limiter.report(h, reply.Status, reply.Refuses(t.cfg), effect)
}

func (t *Turn) apply(reply pace.Reply) (effect pace.Effect) {
	h, ctx := t.host, context.Background()
	var held time.Duration
	t.keeper.updateHost(ctx, t, func(t *Turn, record *pace.Host, now time.Time) {
		effect = record.Observe(now, t.cfg, t.ticket, reply)
		held = record.Held().Until.Sub(now)
	})
	if t.inDomain && reply.Throttle && effect.Held {
		held := min(held, cmp.Or(t.cfg.WaitLimit, held)) // the domain's other hosts would wait, however long it is
		t.keeper.updateDomain(ctx, t, func(t *Turn, d *pace.Domain, now time.Time) { d.Throttle(now, t.host.name, now.Add(held)) })
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if effect.GaveUp && h.record.Streak.GaveUp && held > 0 {
		h.giveUps++
	}
	if effect.Sick || effect.StillSick || effect.Recovered {
		h.chooseNextProbe()
	}
	h.wake()
	return effect
}

// end releases a turn that was started. Only the first call counts.
func (t *Turn) end() {
	if !t.ended.Swap(true) {
		t.update(
			func(t *Turn, d *pace.Domain, _ time.Time) { d.Release(t.host.name, t.lease) },
			func(t *Turn, h *pace.Host, _ time.Time) { h.Release(t.lease) })
		t.makeRoom()
	}
}

// makeRoom stops counting the turn as in flight in this process.
func (t *Turn) makeRoom() {
	t.limiter.inFlight.Add(-1)
	h := t.host
	h.mu.Lock()
	defer h.mu.Unlock()
	if t.renewal != nil {
		t.renewal.Stop()
	}
	h.inFlight--
	t.limiter.job.note(h.name, -1, time.Time{})
	h.wake()
}
