package pace

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
)

// SharedVersion is the format of Shared. Stores put it in their keys.
const SharedVersion = 1

const (
	// LeaseTime is how long a turn outlives a process that stops renewing it.
	LeaseTime = 6 * time.Second
	// A member in line looks again after this long even if nobody wakes it.
	heartbeat = time.Second
	// A member that is this much later than it promised loses its place.
	placeGrace = 1500 * time.Millisecond
	// A member counts towards the fleet's size for this long after it was expected.
	memberGrace = 30 * time.Second

	keepIdle   = 10 * time.Minute
	keepSlowed = 24 * time.Hour
)

// Shared is a host's record in a fleet. All its times are on the store's clock.
type Shared struct {
	Version int `json:"v"`
	// Born tells one record from the next, and Revision orders one record's changes.
	Born     int64  `json:"born"`
	Revision uint64 `json:"rev"`

	State State     `json:"state"`
	Last  time.Time `json:"last,omitzero"`
	// Leases are the requests in flight, Line the members that wait, first come
	// first, and Members all that have used the host lately, by name.
	Leases  []Claim `json:"leases,omitempty"`
	Line    []Claim `json:"line,omitempty"`
	Members []Claim `json:"members,omitempty"`
}

// Claim is a name that lapses at a time in Unix milliseconds.
type Claim struct {
	Name  string `json:"n"`
	Until int64  `json:"u"`
}

// DecodeShared reads a record, or starts one if data is empty, and drops the
// claims that have lapsed.
func DecodeShared(data []byte, now time.Time) (*Shared, error) {
	s := &Shared{Version: SharedVersion, Born: now.UnixMicro()}
	if len(data) > 0 {
		s.Version = 0
		if err := json.Unmarshal(data, s); err != nil {
			return nil, fmt.Errorf("the shared record is damaged: %w", err)
		}
		if s.Version != SharedVersion {
			return nil, fmt.Errorf("the shared record has format %d, and this program reads %d", s.Version, SharedVersion)
		}
	}
	lapsed := func(c Claim) bool { return c.Until <= now.UnixMilli() }
	s.Leases = slices.DeleteFunc(s.Leases, lapsed)
	s.Line = slices.DeleteFunc(s.Line, lapsed)
	s.Members = slices.DeleteFunc(s.Members, lapsed)
	return s, nil
}

// Encode returns the record's next revision and how long to keep it.
func (s *Shared) Encode(now time.Time, cfg Config) (data []byte, keep time.Duration, err error) {
	s.Revision++
	keep = keepIdle
	if s.State.Slowed.Rate > 0 {
		keep = keepSlowed
	}
	data, err = json.Marshal(s)
	return data, keep + max(0, s.Due(cfg).Sub(now), s.State.Quota.Reset.Sub(now)), err
}

// Due returns the earliest time for the fleet's next request.
func (s *Shared) Due(cfg Config) time.Time {
	due := s.Last.Add(s.State.Interval(cfg))
	if hold := s.State.Held().Until; hold.After(due) {
		return hold
	}
	return due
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
	// Without a grant, NotBefore is when the turn is expected at the earliest,
	// and AskAgain when to ask again unless woken.
	NotBefore, AskAgain time.Time
}

// Ask gives member the host's turn under the name lease, or a place in line.
// Each member holds one place, so the members take turns.
func (s *Shared) Ask(now time.Time, cfg Config, member, lease string) Answer {
	due, interval := s.Due(cfg), s.State.Interval(cfg)
	place := indexOf(s.Line, member)
	waited := place >= 0
	if !waited {
		place = len(s.Line)
	}

	if place == 0 && !due.After(now) && len(s.Leases) < s.State.Parallel(now, cfg) {
		slot := now
		if waited && now.Sub(due) <= Slack(interval) {
			slot = due
		}
		s.Started(slot)
		ticket := s.State.Send(len(s.Leases))
		s.Line = without(s.Line, member)
		s.Renew(now, lease)
		s.seen(member, now)
		return Answer{Granted: true, Ticket: ticket}
	}

	answer := Answer{NotBefore: due.Add(time.Duration(place) * interval)}
	if answer.AskAgain = answer.NotBefore; !answer.AskAgain.After(now) {
		answer.AskAgain = now.Add(heartbeat)
	}
	s.Line = with(s.Line, member, answer.AskAgain.Add(placeGrace))
	s.seen(member, answer.AskAgain)
	return answer
}

// Renew keeps a request counted as in flight for another LeaseTime.
func (s *Shared) Renew(now time.Time, lease string) {
	s.Leases = with(s.Leases, lease, now.Add(LeaseTime))
}

// Release ends a lease.
func (s *Shared) Release(lease string) { s.Leases = without(s.Leases, lease) }

// Next returns the member that should look at the record now, or "".
func (s *Shared) Next(now time.Time, cfg Config) string {
	if len(s.Line) == 0 || len(s.Leases) >= s.State.Parallel(now, cfg) {
		return ""
	}
	return s.Line[0].Name
}

// Rank returns member's place among the members, and their number.
func (s *Shared) Rank(member string) (rank, members int) {
	return max(0, indexOf(s.Members, member)), len(s.Members)
}

func (s *Shared) seen(member string, expected time.Time) {
	s.Members = with(s.Members, member, expected.Add(memberGrace))
	slices.SortFunc(s.Members, func(a, b Claim) int { return strings.Compare(a.Name, b.Name) })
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
