package limits

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"math/rand/v2"
	"time"

	"github.com/collycrawl/collycrawl/internal/base/pace"
)

const (
	// A large fleet beats more slowly, so that the roster is read at a steady rate.
	beatEvery   = time.Second
	beatPerSeat = 10 * time.Millisecond
	slowestBeat = 10 * time.Second

	probeEvery = 300 * time.Millisecond
	idleAfter  = 30 * time.Second
)

// stayUntil keeps the member beating until some time after t, or after now.
func (f *fleet) stayUntil(t time.Time) {
	f.link.mu.Lock()
	defer f.link.mu.Unlock()
	f.link.activeUntil = pace.Latest(f.link.activeUntil, pace.Latest(t, time.Now()).Add(idleAfter))
	if !f.link.beating {
		f.link.beating = true
		go f.beat()
	}
}

// beat keeps the member's seat and notices when the store goes or comes back.
// It runs on a timer that stops when the member is idle or the store is closed.
func (f *fleet) beat() {
	link := f.link.read()
	restarted, err := f.attend(link)
	if err == nil && link.lost && link.failed != pace.RosterName {
		err = f.rewrite(link.failed)
	}
	closed := errors.Is(err, fs.ErrClosed) && !link.lost
	switch {
	case err != nil && !closed:
		f.lose(pace.RosterName, err)
	case err == nil && (link.lost || restarted):
		f.rejoin(link.lost)
	}

	f.link.mu.Lock()
	defer f.link.mu.Unlock()
	if f.link.beating = !closed && time.Now().Before(f.link.activeUntil); !f.link.beating {
		return
	}
	wait := min(max(beatEvery, time.Duration(f.link.seat.Of)*beatPerSeat), slowestBeat)
	if f.link.lost {
		wait = probeEvery
	}
	time.AfterFunc(wait-rand.N(wait/4), f.beat)
}

// attend takes or renews the member's seat, and reports whether the store had lost the roster.
func (f *fleet) attend(link linkState) (restarted bool, err error) {
	var seat pace.Seat
	var seen clockSample
	var recordErr error
	asked := time.Now()
	err = f.store.Update(context.Background(), pace.RosterName, func(data []byte, now time.Time) (change Change) {
		var roster *pace.Roster
		if roster, recordErr = pace.DecodeRoster(data, now); recordErr != nil {
			return Change{}
		}
		seen, seat = link.roster.next(roster.Header, asked, now), roster.Attend(now, f.member)
		change.Record, change.Keep, recordErr = roster.Encode()
		if link.lost {
			return change // a store that is full or read-only still answers reads
		}
		return ifChanged(data, change)
	})
	if err = cmp.Or(err, recordErr); err != nil {
		return false, err
	}
	f.link.mu.Lock()
	defer f.link.mu.Unlock()
	f.link.seat, f.link.roster = seat, seen
	return link.roster.lostBefore(seen), nil
}

// rewrite writes a host's record back. It may be damaged, or on another server than the roster.
func (f *fleet) rewrite(hostName string) error {
	cfg := f.limiter.settings.Load().forHost(hostName)
	var recordErr error
	err := f.store.Update(context.Background(), hostName, func(data []byte, now time.Time) (change Change) {
		var record *pace.Shared
		if record, recordErr = pace.DecodeShared(data, now); recordErr == nil {
			change.Record, change.Keep, recordErr = record.Encode(now, cfg)
		}
		return change
	})
	return cmp.Or(err, recordErr)
}
