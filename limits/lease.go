package limits

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/collycrawl/collycrawl/internal/pace"
)

// lease keeps a request counted as in flight by the fleet for as long as it lasts.
type lease struct {
	fleet *fleet
	host  *host
	cfg   pace.Config
	name  string

	mu       sync.Mutex
	renewal  *time.Timer
	released atomic.Bool
}

const renewEvery = pace.LeaseTime / 3

func newLease(f *fleet, h *host, cfg pace.Config, name string) *lease {
	l := &lease{fleet: f, host: h, cfg: cfg, name: name}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.renewal = time.AfterFunc(renewEvery, l.renew)
	return l
}

func (l *lease) renew() {
	l.fleet.update(context.Background(), l.host, l.cfg, func(s *pace.Shared, now time.Time) {
		if !l.released.Load() {
			s.Renew(now, l.name)
		}
	})
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.released.Load() {
		l.renewal.Reset(renewEvery)
	}
}

func (l *lease) release() {
	l.mu.Lock()
	l.released.Store(true)
	l.renewal.Stop()
	l.mu.Unlock()
	l.fleet.update(context.Background(), l.host, l.cfg, func(s *pace.Shared, _ time.Time) { s.Release(l.name) })
}
