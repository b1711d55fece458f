package limits

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"sync"
	"time"
	"weak"

	"github.com/collycrawl/collycrawl/limits/internal/pace"
)

// A store has a host's record under the host's name. No host has a name like these.
const (
	domainPrefix = "/domain/"
	rosterName   = "/members"
)

// fleet keeps the records in a Store, as one of the members that share it. After each
// update, host.record is a copy of the stored record. If the store is lost, updates
// go to that copy, and are merged into the stored record when it is back.
type fleet struct {
	limiter *Limiter
	store   Store
	member  string
	joined  time.Time

	mu   sync.Mutex
	link link
}

// hostCopy tells where a host's copy of its stored record came from.
type hostCopy struct {
	// mu lets the process make one update at a time. It is taken before the host's.
	mu      sync.Mutex
	seen    sighting
	outages int // how many the link had had by then
}

func joinFleet(l *Limiter, store Store) *fleet {
	f := &fleet{limiter: l, store: store, joined: time.Now(), link: link{seat: pace.GuessSeat()}}
	// The store must not keep alive a Limiter that its owner has dropped.
	limiter := weak.Make(l)
	f.member = store.Join(func(name string) {
		if l := limiter.Value(); l != nil {
			l.hosts.ifKnown(name, (*host).wake)
		}
	})
	return f
}

func (f *fleet) name() string              { return f.member }
func (f *fleet) renewEvery() time.Duration { return pace.LeaseTime / 3 }

func (f *fleet) updateHost(ctx context.Context, t *Turn, change step[pace.Host]) (at time.Time) {
	h, cfg := t.host, t.cfg
	h.mu.Lock()
	if h.copy == nil {
		h.copy = &hostCopy{}
	}
	h.mu.Unlock()

	h.copy.mu.Lock()
	var stored *pace.Host
	var seen sighting
	var news bool
	link, asked := f.readLink(), time.Now()
	ok := !link.lost && f.succeeded(ctx, h.name, update(ctx, f, h.name, func(record *pace.Host, now time.Time) Change {
		stored, seen = record, h.copy.seen.next(record.Header, asked, now)
		if h.copy.seen.born == 0 && record.Last.Before(seen.onStore(f.joined)) { // nobody has asked the host during this run
			record.Restart()
		}
		at, news = seen.local(now), h.contribute(record, cfg, seen, link)
		change(t, record, now)
		return Change{Keep: record.Keep(now, cfg), Wake: record.Next(now, cfg)}
	}))
	h.mu.Lock()
	if ok {
		h.adopt(stored, seen)
		h.copy.seen, h.copy.outages = seen, link.outages
	} else {
		at = time.Now()
		t.closedUntil = f.readLink().nextTurnAlone(at, h, cfg)
		change(t, &h.record, at)
		h.record.Left(h.left)
	}
	f.stayUntil(h.record.Due(cfg))
	h.mu.Unlock()
	h.copy.mu.Unlock()

	if ok && news {
		f.limiter.notify(Event{HostStatus: f.limiter.Status(h.name)})
	}
	return at
}

// contribute adds to a stored record what only this process knows. It reports whether
// the record has news in return: a hold or a pace that another member has brought.
func (h *host) contribute(stored *pace.Host, cfg pace.Config, seen sighting, link link) (news bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	own, last := h.record.Shifted(seen.ahead), pace.Latest(h.left, link.quietUntil)
	stored.SetCrawlDelay(own.CrawlDelay)
	// Otherwise the copy has come from this very record, and has nothing to add.
	if h.copy.seen.born != seen.born || h.copy.outages != link.outages {
		stored.Merge(own)
		last = pace.Latest(last, h.record.Last)
	}
	if !last.IsZero() {
		stored.Left(seen.onStore(last))
	}
	if h.copy.seen.lostBefore(seen) {
		// The store restarted between two updates. Others may have noticed, and be sending on their own.
		stored.Left(time.UnixMicro(seen.born).Add(rejoinQuiet))
	}
	now := seen.onStore(seen.at)
	return stored.Held().Until.After(now) && !own.Held().Until.After(now) || stored.Interval(cfg) != own.Interval(cfg)
}

// adopt makes h.record a copy of the stored one, on our own clock. The claims stay
// behind, since without the store nobody would release them. It needs h.mu.
func (h *host) adopt(stored *pace.Host, seen sighting) {
	delay := h.record.CrawlDelay // this and h.left may have changed during the update
	h.record = pace.Host{State: stored.Shifted(-seen.ahead), Last: h.left}
	h.record.SetCrawlDelay(delay)
	if !stored.Last.IsZero() {
		h.record.Left(seen.local(stored.Last))
	}
}

// updateDomain keeps no copy. While the store is lost, the process has a record of its own, which is dropped afterwards.
func (f *fleet) updateDomain(ctx context.Context, t *Turn, change step[pace.Domain]) bool {
	name, wasLost := domainPrefix+t.domain.name, f.readLink().lost
	if wasLost || !f.succeeded(ctx, name, update(ctx, f, name, func(record *pace.Domain, now time.Time) Change {
		change(t, record, now)
		return Change{Keep: record.Keep(now)}
	})) {
		return memory{}.updateDomain(ctx, t, change) && wasLost
	}
	return memory{}.updateDomain(ctx, t, func(_ *Turn, own *pace.Domain, _ time.Time) { *own = pace.Domain{} })
}

// update makes one atomic change to a stored record. change returns all of the Change but its Record.
func update[R pace.Host | pace.Domain | pace.Roster, P interface {
	*R
	pace.Record
}](ctx context.Context, f *fleet, name string, change func(P, time.Time) Change) error {
	var unusable error
	err := f.store.Update(ctx, name, func(data []byte, now time.Time) Change {
		record := P(new(R))
		if unusable = pace.Decode(data, now, record); unusable != nil {
			return Change{}
		}
		result := change(record, now)
		result.Record, unusable = json.Marshal(record)
		// Only a write shows that a lost store is back: one that is full or read-only still answers reads.
		if bytes.Equal(data, result.Record) && !f.readLink().lost {
			return Change{}
		}
		return result
	})
	return cmp.Or(err, unusable)
}

// A record that is gone sooner than this after it was seen has not expired, but was lost.
const recordKnownFor = pace.KeepIdle / 2

// sighting is one look at a stored record, and at the clock of the server that keeps it.
type sighting struct {
	born  int64
	at    time.Time
	ahead time.Duration // of the store's clock over ours
}

// next returns the sighting of a record that was asked for at asked and has just come,
// stamped storeTime. The store read its clock at some time between the two. The known
// offset moves only as far as it must to fit that, so a slow answer does not spoil it.
func (s sighting) next(record pace.Header, asked, storeTime time.Time) sighting {
	now := time.Now()
	return sighting{born: record.Born, at: now, ahead: max(storeTime.Sub(now), min(s.ahead, storeTime.Sub(asked)))}
}

// lostBefore reports whether the store lost the record between s and next.
func (s sighting) lostBefore(next sighting) bool {
	return s.born != 0 && s.born != next.born && next.at.Sub(s.at) < recordKnownFor
}

// local and onStore turn a time on the store's clock into one on ours, and back.
func (s sighting) local(t time.Time) time.Time { return s.at.Add(t.Sub(s.onStore(s.at))) }
func (s sighting) onStore(t time.Time) time.Time {
	return s.at.Add(s.ahead).Round(0).Add(t.Sub(s.at))
}
