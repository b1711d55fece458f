package limits

import (
	"context"
	"time"

	"github.com/rs/zerolog"

	"github.com/collycrawl/collycrawl/internal/fetch/pace"
	"github.com/collycrawl/collycrawl/limits/internal/fleet"
)

// tryFleetTurn is tryTurn for a member of a fleet.
func (l *Limiter) tryFleetTurn(ctx context.Context, member *fleet.Member, h *host, cfg pace.Config) (*Turn, time.Time) {
	defer func() { member.StayUntil(h.due(cfg)) }()
	lease, askAgain := member.Ask(ctx, h.inFleet(), cfg)
	switch now := time.Now(); {
	case lease == nil && askAgain.IsZero():
		h.failWaiting()
		return nil, now
	case lease == nil && h.givenUp(now, cfg):
		return nil, now
	case lease == nil:
		return nil, askAgain
	case !h.enterDomain(ctx, cfg, lease.Name, lease):
		lease.Cancel()
		return nil, pace.Latest(h.booking.at, time.Now())
	}
	slots := h.slots
	t := l.startTurn(h, cfg, lease.Start(h.inFlight), lease.Name)
	t.lease = lease
	t.undo = func() {
		h.slots = slots
		lease.Cancel()
	}
	return t, time.Time{}
}

// inFleet needs h.mu.
func (h *host) inFleet() *fleet.Host {
	if h.shared == nil {
		h.shared = &fleet.Host{Name: h.name, Mu: &h.mu, State: &h.state, Slots: &h.slots, Wake: h.wakeHead}
	}
	return h.shared
}

// process is a Limiter as its fleet sees it.
type process struct{ *Limiter }

func (p process) Log() *zerolog.Logger           { return &p.settings.Load().log }
func (p process) Config(host string) pace.Config { return p.settings.Load().forHost(host) }
func (p process) Changed(host string)            { p.notify(Event{HostStatus: p.Status(host)}) }

func (p process) Host(name string) *fleet.Host {
	h := p.hosts.peek(name)
	if h == nil {
		return nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.inFleet()
}

func (p process) HostNames() []string { return p.hosts.names() }

// fleetStore is a Store in the types of package fleet.
type fleetStore struct{ Store }

func (s fleetStore) Update(ctx context.Context, name string, step func([]byte, time.Time) fleet.Change) error {
	return s.Store.Update(ctx, name, func(record []byte, now time.Time) Change { return Change(step(record, now)) })
}
