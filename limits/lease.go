package limits

import (
	"context"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/collycrawl/collycrawl/internal/base/pace"
)

// lease keeps a request counted as in flight by the fleet for as long as it lasts.
type lease struct {
	fleet *fleet
	host  *host
	cfg   pace.Config
	name  string
	turn  *turn

	mu       sync.Mutex
	renewal  *time.Timer
	released atomic.Bool
}

const renewEvery = pace.LeaseTime / 3

func (f *fleet) leaseName() string { return f.member + "/" + strconv.FormatUint(f.leases.Add(1), 36) }

// startTurn needs h.mu.
func (f *fleet) startTurn(h *host, cfg pace.Config, ticket pace.Ticket, name string, shared *fleet) *turn {
	l := &lease{fleet: f, host: h, cfg: cfg, name: name}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.renewal = time.AfterFunc(renewEvery, l.renew)
	l.turn = f.limiter.startTurn(h, cfg, ticket, name)
	l.turn.lease, l.turn.shared = l, shared
	return l.turn
}

func (l *lease) renew() {
	l.fleet.stayUntil(time.Now())
	l.fleet.update(context.Background(), l.host, l.cfg, func(s *pace.Shared, now time.Time) {
		if !l.released.Load() {
			s.Renew(now, l.name)
		}
	})
	l.turn.changeDomain(func(d *pace.Domain, now time.Time) {
		if !l.turn.ended.Load() {
			d.Renew(now, l.host.name, l.name)
		}
	})
	l.renewIn(renewEvery)
}

func (l *lease) renewIn(d time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.released.Load() {
		l.renewal.Reset(d)
	}
}

// leftLate tells the fleet when the request really left, before another may start
// beside it. With one request at a time, the release tells it soon enough.
func (l *lease) leftLate() {
	if l.cfg.Parallel > 1 {
		l.renewIn(0)
	}
}

func (l *lease) release() {
	l.mu.Lock()
	l.released.Store(true)
	l.renewal.Stop()
	l.mu.Unlock()
	l.fleet.update(context.Background(), l.host, l.cfg, func(s *pace.Shared, _ time.Time) { s.Release(l.name) })
}
