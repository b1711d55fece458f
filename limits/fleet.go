package limits

import (
	"cmp"
	"context"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/collycrawl/collycrawl/internal/pace"
)

// A store that takes longer than this over one step counts as lost.
const storeTimeout = 2 * time.Second

// fleet runs the policy on the records in a Store. Each host's own state
// mirrors its record, so that the process can go on if the store is lost.
type fleet struct {
	limiter *Limiter
	store   Store
	member  string
	leases  atomic.Uint64
	link    link
}

// sharedView is what a process last saw of a host's record.
type sharedView struct {
	born      int64
	revision  uint64
	seen      time.Time
	outages   int       // the link's count at that time
	last      time.Time // the fleet's last request
	notBefore time.Time
	share     share
}

func newFleet(l *Limiter, store Store) *fleet {
	f := &fleet{limiter: l, store: store}
	f.member = store.Join(func(name string) {
		if h := l.hosts.peek(name); h != nil {
			h.mu.Lock()
			defer h.mu.Unlock()
			h.wakeHead()
		}
	})
	return f
}

// tryTurn is Limiter.tryTurn for a fleet.
func (f *fleet) tryTurn(ctx context.Context, h *host, cfg pace.Config) (*turn, time.Time) {
	if h.shared == nil {
		h.shared = &sharedView{}
	}
	if f.isLost(h.name) {
		return f.tryTurnAlone(h, cfg)
	}
	name := f.member + "/" + strconv.FormatUint(f.leases.Add(1), 36)
	var answer pace.Answer
	h.mu.Unlock()
	ahead, ok := f.update(ctx, h, cfg, func(s *pace.Shared, now time.Time) {
		if answer = (pace.Answer{}); !s.State.GivenUp(now) {
			answer = s.Ask(now, cfg, f.member, name)
		}
	})
	h.mu.Lock()

	now := time.Now()
	h.shared.notBefore = time.Time{}
	switch {
	case !ok || h.state.GivenUp(now):
		return nil, now
	case !answer.Granted:
		h.shared.notBefore = answer.NotBefore.Add(-ahead)
		return nil, latest(answer.AskAgain.Add(-ahead), now)
	}
	// The record spaces the fleet. The process's own slots only note when it left.
	h.slots.setInterval(h.state.Interval(cfg))
	h.slots.moveLast(now.Add(-pace.Slack(h.slots.interval)))
	t := f.limiter.startTurn(h, answer.Ticket)
	t.lease = newLease(f, h, cfg, name)
	return t, time.Time{}
}

// observe applies a reply to the record, so that one refusal halves the fleet once.
func (f *fleet) observe(h *host, cfg pace.Config, ticket pace.Ticket, reply pace.Reply) (effect pace.Effect, ok bool) {
	_, ok = f.update(context.Background(), h, cfg, func(s *pace.Shared, now time.Time) {
		effect = s.State.Observe(now, cfg, ticket, reply)
	})
	return effect, ok
}

// update makes one atomic change to a host's record and mirrors the result. It
// returns how far the store's clock is ahead of ours.
func (f *fleet) update(ctx context.Context, h *host, cfg pace.Config, change func(*pace.Shared, time.Time)) (ahead time.Duration, ok bool) {
	if f.isLost(h.name) {
		return 0, false
	}
	timed, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()

	var record *pace.Shared
	var recordErr error
	err := f.store.Update(timed, h.name, func(data []byte, now time.Time) Change {
		ahead = now.Sub(time.Now())
		if record, recordErr = pace.DecodeShared(data, now); recordErr != nil {
			return Change{}
		}
		f.contribute(h, record, ahead)
		change(record, now)
		var result Change
		if result.Record, result.Keep, recordErr = record.Encode(now, cfg); recordErr != nil {
			return Change{}
		}
		if next := record.Next(now, cfg); next != f.member {
			result.Wake = next
		}
		return result
	})
	if err = cmp.Or(err, recordErr); err != nil {
		if ctx.Err() == nil {
			f.lose(err)
		}
		return 0, false
	}
	f.mirror(h, record, ahead)
	return ahead, true
}

// contribute adds what only this process knows to the record.
func (f *fleet) contribute(h *host, record *pace.Shared, ahead time.Duration) {
	link := f.link.read()
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.shared == nil {
		h.shared = &sharedView{}
	}
	view, own := h.shared, h.state.Shifted(ahead)
	record.State.SetCrawlDelay(own.CrawlDelay)
	if view.born != record.Born || view.outages != link.outages {
		record.State.Merge(own)
		record.Started(view.last.Add(ahead))
	}
	quiet := link.quietUntil
	if view.born != 0 && view.born != record.Born && time.Since(view.seen) < recordKnownFor {
		// The store restarted between two steps. Others may have noticed and be on their own.
		quiet = latest(quiet, time.UnixMicro(record.Born).Add(rejoinQuiet-ahead))
	}
	// The process's own last request counts when it left later than its slot.
	if last := latest(h.slots.last, quiet); !last.IsZero() {
		record.Started(last.Add(ahead))
	}
}

func (f *fleet) mirror(h *host, record *pace.Shared, ahead time.Duration) {
	rank, members := record.Rank(f.member)
	own := share{rank: rank, members: members, ahead: ahead}
	outages := f.link.noteShare(own)

	h.mu.Lock()
	defer h.mu.Unlock()
	if h.shared.born == record.Born && h.shared.revision > record.Revision {
		return
	}
	crawlDelay := h.state.CrawlDelay // it may have been set during the step
	h.state = record.State.Shifted(-ahead)
	h.state.SetCrawlDelay(crawlDelay)
	*h.shared = sharedView{
		born: record.Born, revision: record.Revision, seen: time.Now(), outages: outages,
		last: record.Last.Add(-ahead), notBefore: h.shared.notBefore, share: own,
	}
}
