package fleet

import (
	"time"

	"github.com/collycrawl/collycrawl/internal/fetch/pace"
)

// A record that is gone sooner than this after it was seen did not expire.
const recordKnownFor = 5 * time.Minute

// clockSample is one look at a record, and at the clock of the server that keeps it.
type clockSample struct {
	born  int64
	at    time.Time
	ahead time.Duration // of the store's clock over ours
}

// next returns the clockSample of a record that was asked for at asked and has just
// come, stamped storeTime. The store read its clock between the two, so the
// known offset moves no further than that demands, and a slow answer does not spoil it.
func (s clockSample) next(record pace.Header, asked, storeTime time.Time) clockSample {
	now := time.Now()
	return clockSample{born: record.Born, at: now, ahead: max(storeTime.Sub(now), min(s.ahead, storeTime.Sub(asked)))}
}

// lostBefore reports whether the store lost the record between s and next.
func (s clockSample) lostBefore(next clockSample) bool {
	return s.born != 0 && s.born != next.born && next.at.Sub(s.at) < recordKnownFor
}

func (s clockSample) local(t time.Time) time.Time { return s.at.Add(t.Sub(s.at.Add(s.ahead).Round(0))) }

func (s clockSample) onStore(t time.Time) time.Time {
	return s.at.Add(s.ahead).Round(0).Add(t.Sub(s.at))
}
