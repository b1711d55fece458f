package limits

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/collycrawl/collycrawl/limits/internal/pace"
)

// A member beats: it renews its seat in the roster, and so notices when the store goes or comes back.
const (
	// A large fleet beats more slowly, so that the roster is read at a steady rate.
	beatEvery, beatPerSeat, slowestBeat = time.Second, 10 * time.Millisecond, 10 * time.Second
	beatWhileLost                       = 300 * time.Millisecond
	// The beat stops this long after the member's last wait has ended.
	idleAfter = 30 * time.Second
)

// Members notice an outage, and its end, at different times. These waits keep those
// that send on their own from overlapping with those that are on the shared pace.
const (
	// A member sends on its own only once the store has failed for this long. That
	// is longer than a beat, so all the others have noticed too.
	aloneAfter = 1500 * time.Millisecond
	// It goes on only if the store has failed it again within this time.
	aloneFor = time.Second
	// A member that rejoins sends nothing for this long: aloneFor, and the two
	// seconds by which a Store's error may lag.
	rejoinQuiet = aloneFor + 2*time.Second
)

// link is the state of a member's connection to its store.
type link struct {
	// While the store is lost, lostAt is its first failure, which met the record named failed, and failedAt its latest.
	lost             bool
	lostAt, failedAt time.Time
	failed           string
	outages          int
	quietUntil       time.Time

	seat        pace.Seat
	roster      sighting
	beating     bool
	activeUntil time.Time
}

func (f *fleet) readLink() link {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.link
}

// succeeded takes the result of an update of the named record. Any error but that of ctx is an outage.
func (f *fleet) succeeded(ctx context.Context, name string, err error) bool {
	if err == nil || ctx.Err() != nil {
		return err == nil
	}
	f.mu.Lock()
	first := !f.link.lost
	if f.link.failedAt = time.Now(); first {
		f.link.lost, f.link.lostAt, f.link.failed = true, f.link.failedAt, name
		f.link.outages++
	}
	f.mu.Unlock()
	if first {
		f.limiter.settings.Load().log.Warn().Str("event", "store-lost").Err(fmt.Errorf("%s: %w", name, err)).
			Msg("lost the shared pace; sending at most one request a second a host until it is back")
	}
	return false
}

// nextTurnAlone returns when a member without its store may send to h, or else should look
// again, since the store may be back long before its seat's moment. It needs h.mu.
func (l link) nextTurnAlone(now time.Time, h *host, cfg pace.Config) time.Time {
	clock, interval := sighting{at: now, ahead: l.roster.ahead}, h.record.Interval(cfg)
	earliest := pace.Latest(pace.Latest(h.record.Last, l.lostAt).Add(interval), h.record.NotBefore())
	moment := clock.local(l.seat.Moment(clock.onStore(now), clock.onStore(earliest), clock.onStore(h.left), interval))
	allKnow := l.lost && l.failedAt.Sub(l.lostAt) >= aloneAfter && now.Sub(l.failedAt) <= aloneFor
	if wait := moment.Sub(now); wait > beatWhileLost || wait <= 0 && !allKnow {
		return now.Add(beatWhileLost)
	}
	return moment
}

// stayUntil keeps the member beating until idleAfter has passed since t, or since now.
func (f *fleet) stayUntil(t time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.link.activeUntil = pace.Latest(f.link.activeUntil, t.Add(idleAfter), time.Now().Add(idleAfter))
	if !f.link.beating {
		f.link.beating = true
		go f.beat()
	}
}

// beat runs on a timer that stops when the member is idle or the store is closed.
func (f *fleet) beat() {
	ctx, before, asked := context.Background(), f.readLink(), time.Now()
	var seat pace.Seat
	var seen sighting
	err := update(ctx, f, rosterName, func(roster *pace.Roster, now time.Time) Change {
		seen, seat = before.roster.next(roster.Header, asked, now), roster.Attend(now, f.member)
		return Change{Keep: pace.KeepIdle}
	})
	if err == nil {
		f.mu.Lock()
		f.link.seat, f.link.roster = seat, seen
		f.mu.Unlock()
		if before.lost && before.failed != rosterName {
			err = f.rewrite(ctx, before.failed)
		}
	}
	closed := errors.Is(err, fs.ErrClosed) && !before.lost
	if !closed && f.succeeded(ctx, rosterName, err) && (before.lost || before.roster.lostBefore(seen)) {
		f.rejoin(before.lost)
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	wait := min(max(beatEvery, time.Duration(f.link.seat.Of)*beatPerSeat), slowestBeat)
	if f.link.lost {
		wait = beatWhileLost
	}
	if f.link.beating = !closed && time.Now().Before(f.link.activeUntil); f.link.beating {
		time.AfterFunc(wait-rand.N(wait/4), f.beat)
	}
}

// rewrite tests the record that began an outage. It may be damaged, or on another server than the roster.
func (f *fleet) rewrite(ctx context.Context, name string) error {
	if strings.HasPrefix(name, domainPrefix) {
		return update(ctx, f, name, func(record *pace.Domain, now time.Time) Change { return Change{Keep: record.Keep(now)} })
	}
	return update(ctx, f, name, func(record *pace.Host, now time.Time) Change {
		return Change{Keep: record.Keep(now, f.limiter.settings.Load().forHost(name))}
	})
}

// rejoin follows an outage, or a restart of the store that was too quick to be one.
func (f *fleet) rejoin(wasLost bool) {
	f.mu.Lock()
	f.link.quietUntil, f.link.lost = time.Now().Add(rejoinQuiet), f.link.lost && !wasLost
	f.mu.Unlock()
	if wasLost {
		f.limiter.settings.Load().log.Info().Str("event", "store-back").Msg("rejoined the shared pace")
	}
	go f.putBack()
}

// putBack gives the store the holds and slow paces that it may have lost. If they waited
// for this member's next request, they would come too late for the others.
func (f *fleet) putBack() {
	for _, h := range f.limiter.hosts.all() {
		cfg := f.limiter.settings.Load().forHost(h.name)
		h.mu.Lock()
		matters := h.record.Held().Until.After(time.Now()) || h.record.Interval(cfg) > cfg.Interval
		h.mu.Unlock()
		if matters {
			f.updateHost(context.Background(), &Turn{host: h, cfg: cfg}, func(*Turn, *pace.Host, time.Time) {})
		}
	}
}
