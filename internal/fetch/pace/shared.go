package pace

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"
)

// SharedVersion is the format of Shared and Roster. Stores put it in their keys.
const SharedVersion = 1

const (
	// LeaseTime is how long a turn outlives a process that stops renewing it.
	LeaseTime = 6 * time.Second
	// A member in line looks again after this long even if nobody wakes it.
	heartbeat = time.Second
	// A member that is this much later than it promised loses its place.
	placeGrace = 500 * time.Millisecond

	keepIdle   = 10 * time.Minute
	keepSlowed = 24 * time.Hour
)

// Header starts every record in a store.
type Header struct {
	Version int `json:"v"`
	// Born, in Unix microseconds, tells a record from one that the store has lost.
	Born int64 `json:"born"`
}

// decode fills record, which h is part of, or starts it if data is empty.
func (h *Header) decode(data []byte, now time.Time, record any) error {
	if len(data) == 0 {
		*h = Header{Version: SharedVersion, Born: now.UnixMicro()}
		return nil
	}
	if err := json.Unmarshal(data, record); err != nil {
		return fmt.Errorf("the shared record is damaged: %w", err)
	}
	if h.Version != SharedVersion {
		return fmt.Errorf("the shared record has format %d, and this program reads %d", h.Version, SharedVersion)
	}
	return nil
}

// Shared is a host's record in a fleet. All its times are on the store's clock.
type Shared struct {
	Header
	State State     `json:"state"`
	Last  time.Time `json:"last,omitzero"`
	// Leases are the requests in flight, and Line the members that wait, first come first.
	Leases []Claim `json:"leases,omitempty"`
	Line   []Claim `json:"line,omitempty"`
	// Until SoleUntil the host takes no turns in its domain. Joined ends that for good.
	SoleUntil time.Time `json:"sole_until,omitzero"`
	Joined    bool      `json:"joined,omitzero"`
}

// Claim is a name that lapses at a time in Unix milliseconds.
type Claim struct {
	Name  string `json:"n"`
	Until int64  `json:"u"`
}

// DecodeShared reads a record, or starts one if data is empty, and drops the
// claims that have lapsed.
func DecodeShared(data []byte, now time.Time) (*Shared, error) {
	s := &Shared{}
	if err := s.decode(data, now, s); err != nil {
		return nil, err
	}
	lapsed := func(c Claim) bool { return c.Until <= now.UnixMilli() }
	s.Leases = slices.DeleteFunc(s.Leases, lapsed)
	s.Line = slices.DeleteFunc(s.Line, lapsed)
	return s, nil
}

// Encode returns the record and how long to keep it.
func (s *Shared) Encode(now time.Time, cfg Config) (data []byte, keep time.Duration, err error) {
	keep = keepIdle
	if s.State.Slowed.Rate > 0 {
		keep = keepSlowed
	}
	data, err = json.Marshal(s)
	return data, keep + max(0, s.Due(cfg).Sub(now), s.State.Quota.Reset.Sub(now)), err
}

// Due returns the earliest time for the fleet's next request.
func (s *Shared) Due(cfg Config) time.Time {
	return Latest(s.Last.Add(s.State.Interval(cfg)), s.State.NotBefore())
}

// Started notes that a request left at the given time.
func (s *Shared) Started(at time.Time) {
	if at.After(s.Last) {
		s.Last = at
	}
}

// Answer is the result of asking for a turn.
type Answer struct {
	Granted bool
	Ticket  Ticket
	// Sole is set if the turn needs none in the host's domain.
	Sole bool
	// Last is the record's before the grant, and Slot after it.
	Last, Slot time.Time
	// Without a grant, NotBefore is when the turn is expected at the earliest,
	// and AskAgain when to ask again unless woken.
	NotBefore, AskAgain time.Time
}

// Ask gives member the host's turn under the name lease, or a place in line.
// Each member holds one place, so the members take turns. A host that has been
// given up on has neither to give.
func (s *Shared) Ask(now time.Time, cfg Config, member, lease string) Answer {
	if s.State.GivenUp(now) {
		s.Line = without(s.Line, member)
		return Answer{}
	}
	due, interval := s.Due(cfg), s.State.Interval(cfg)
	place := indexOf(s.Line, member)
	waited := place >= 0
	if !waited {
		place = len(s.Line)
	}

	if place == 0 && !due.After(now) && len(s.Leases) < s.State.Parallel(now, cfg) {
		last := s.Last
		if waited {
			s.Started(due)
			s.Started(now.Add(-Slack(interval)))
		} else {
			s.Started(now)
		}
		ticket := s.State.Send(len(s.Leases))
		s.Line = without(s.Line, member)
		s.Renew(now, lease)
		return Answer{Granted: true, Ticket: ticket, Sole: now.Before(s.SoleUntil), Last: last, Slot: s.Last}
	}

	answer := Answer{NotBefore: due.Add(time.Duration(place) * interval)}
	answer.AskAgain = answer.NotBefore
	if !answer.AskAgain.After(now) {
		answer.AskAgain = now.Add(heartbeat)
	}
	s.Line = with(s.Line, member, answer.AskAgain.Add(placeGrace))
	return answer
}

// Renew keeps a request counted as in flight for another LeaseTime.
func (s *Shared) Renew(now time.Time, lease string) {
	s.Leases = with(s.Leases, lease, now.Add(LeaseTime))
}

// Release ends a lease.
func (s *Shared) Release(lease string) { s.Leases = without(s.Leases, lease) }

// Cancel gives back a turn that was granted and will not be used.
func (s *Shared) Cancel(granted Answer, lease string) {
	s.Release(lease)
	if s.Last.Equal(granted.Slot) {
		s.Last = granted.Last
	}
}

// Next returns the member that would sleep through its turn unless woken, or "".
func (s *Shared) Next(now time.Time, cfg Config) string {
	if len(s.Line) == 0 {
		return ""
	}
	head := s.Line[0]
	asksAt := time.UnixMilli(head.Until).Add(-placeGrace)
	room := len(s.Leases) < s.State.Parallel(now, cfg)
	if s.State.GivenUp(now) || room && asksAt.After(now) && asksAt.After(s.Due(cfg)) {
		return head.Name
	}
	return ""
}

func indexOf(claims []Claim, name string) int {
	return slices.IndexFunc(claims, func(c Claim) bool { return c.Name == name })
}

func with(claims []Claim, name string, until time.Time) []Claim {
	if i := indexOf(claims, name); i >= 0 {
		claims[i].Until = until.UnixMilli()
		return claims
	}
	return append(claims, Claim{Name: name, Until: until.UnixMilli()})
}

func without(claims []Claim, name string) []Claim {
	return slices.DeleteFunc(claims, func(c Claim) bool { return c.Name == name })
}
