package pace

import (
	"slices"
	"time"
)

// Quota is what is left of a limit that the site states.
type Quota struct {
	// Remaining allows for the turns in flight. It is negative if they are more than the site has left.
	Remaining int       `json:"remaining"`
	Reset     time.Time `json:"reset"`
	// Asked is how far off Reset was, in the reply to request number Seq, which stated it.
	Asked time.Duration `json:"asked"`
	Seq   uint64        `json:"seq"`
	// Key is that request's, or 0.
	Key Key `json:"key,omitzero"`
}

func (q Quota) lapsed(now time.Time) bool { return !q.Reset.IsZero() && !now.Before(q.Reset) }

// noteQuota takes the quota from a reply, unless a newer request has already stated one.
// It reports whether that holds the host for less time than the site asked.
func (s *State) noteQuota(now time.Time, cfg Config, t Ticket, r Reply) (cut bool) {
	if t.Seq < s.Quota.Seq {
		return false
	}
	if !r.Limit.Stated {
		if s.Quota.lapsed(now) || s.Quota.Key != 0 && s.Quota.Key != r.Key {
			s.Quota = Quota{}
		}
		return false
	}
	asked := r.untilReset()
	wait := min(asked, cfg.MaxHold)
	reset := now.Add(wait)
	// Sites round the reset to whole seconds, some of them down. The latest
	// of one window's statements is the safe one.
	if ahead := s.Quota.Reset.Sub(reset); ahead > 0 && ahead <= time.Second {
		reset = s.Quota.Reset
	}
	// Requests that travelled beside this one may not have been counted yet.
	uncounted := t.Alongside + int(max(s.Sent, t.Seq)-t.Seq)
	remaining := r.Limit.Remaining - uncounted
	s.Quota = Quota{Remaining: remaining, Reset: reset, Asked: wait, Seq: t.Seq, Key: r.Key}
	return remaining <= 0 && wait < asked
}

// untilReset returns how long the reply's quota lasts.
func (r Reply) untilReset() time.Duration {
	switch {
	case r.Limit.Reset < 0:
		return firstBackOff
	case r.Limit.Reset == 0 && r.Limit.Spent():
		return time.Second // less than a second, rounded down
	}
	return min(r.Limit.Reset, longestReset)
}

// If more keys than this are at zero together, the quota is taken to be the host's. That
// also covers a program that signs each request, and so seems to have a new key each time.
const mostKeysHeld = 8

// Key stands for a request's credentials. It is a hash, too short to give them away, or 0 without any.
type Key uint32

// KeyHolds has the end of the wait for each key whose quota is spent. It never changes, since copies of a State share it.
type KeyHolds []keyHold

type keyHold struct {
	Key   Key       `json:"key"`
	Until time.Time `json:"until"`
}

func (k *KeyHolds) all() KeyHolds {
	if k == nil {
		return nil
	}
	return *k
}

// Until returns when requests with the key may go again. That may be past.
func (k *KeyHolds) Until(key Key) (until time.Time) {
	for _, hold := range k.all() {
		if hold.Key == key {
			until = hold.Until
		}
	}
	return until
}

// End returns when the last of the waits ends.
func (k *KeyHolds) End() (end time.Time) {
	for _, hold := range k.all() {
		end = Latest(end, hold.Until)
	}
	return end
}

func (k *KeyHolds) shifted(offset time.Duration) *KeyHolds {
	if k == nil {
		return nil
	}
	holds := slices.Clone(*k)
	for i := range holds {
		holds[i].Until = holds[i].Until.Add(offset)
	}
	return &holds
}

// holdKey holds the reply's key in place of the host, and reports false if the reply is not about that key alone.
func (s *State) holdKey(now time.Time, cfg Config, r Reply) bool {
	if r.Key == 0 || !r.Limit.Spent() || r.RateOnly {
		return false
	}
	until := Latest(now.Add(min(max(r.untilReset(), r.RetryAfter), longestReset, cfg.MaxHold)), s.Keys.Until(r.Key))
	others := slices.DeleteFunc(slices.Clone(s.Keys.all()), func(hold keyHold) bool { return hold.Key == r.Key || !hold.Until.After(now) })
	if len(others) >= mostKeysHeld {
		return false
	}
	s.Keys = new(append(others, keyHold{r.Key, until}))
	if s.Quota.Key != 0 {
		s.Quota = Quota{}
	}
	return true
}
