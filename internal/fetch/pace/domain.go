package pace

import (
	"encoding/json"
	"slices"
	"strings"
	"time"
)

// DomainPrefix starts the name that a store keeps a Domain under. No host has such a name.
const DomainPrefix = "/domain/"

// Throttles from two of a domain's hosts within this time are taken for one server's.
const throttledTogether = 5 * time.Second

// Domain is what the hosts of one registrable domain share, since they are often one
// server: a ceiling on them all, and one pace for each host and its www twin.
type Domain struct {
	Header
	// Last is when the latest request left, and LastHost to which host.
	Last     time.Time `json:"last,omitzero"`
	LastHost string    `json:"last_host,omitzero"`
	// Sole is the first host to take a turn, until a second comes. Only a fleet makes use of it.
	Sole string `json:"sole,omitzero"`
	// Leases are the requests in flight, each named by its host, a space and its own name.
	Leases    []Claim   `json:"leases,omitempty"`
	Pairs     []Pair    `json:"pairs,omitempty"`
	HoldUntil time.Time `json:"hold_until,omitzero"`
	// Throttled names the pair that refused last, for as long as that counts.
	Throttled Claim `json:"throttled,omitzero"`
}

// Pair is a host and its www twin, for as long as a recent request, a hold or a promise binds them.
type Pair struct {
	Name     string    `json:"name"` // without www
	Last     time.Time `json:"last,omitzero"`
	LastHost string    `json:"last_host,omitzero"`
	// Intervals are those of the bare host and of the www one.
	Intervals [2]time.Duration `json:"intervals"`
	HoldUntil time.Time        `json:"hold_until,omitzero"`
	// Promised keeps the next turn for the twin that had to wait.
	Promised Claim `json:"promised,omitzero"`
}

// Sender is a host that asks its Domain for a turn, and the limits on both.
type Sender struct {
	Host     string
	Interval time.Duration
	Parallel int
	// DomainInterval is zero if the domain has no ceiling.
	DomainInterval time.Duration
	DomainParallel int
}

// Wait is a Domain's answer. The zero Wait grants the turn.
type Wait struct {
	Until time.Time
	// Crowded is set if other hosts than the twin are in the way, and Full if no place in flight is free.
	Crowded, Full bool
}

// DecodeDomain reads a record, or starts one if data is empty, and drops the leases that have lapsed.
func DecodeDomain(data []byte, now time.Time) (*Domain, error) {
	d := &Domain{}
	if err := d.decode(data, now, d); err != nil {
		return nil, err
	}
	d.Leases = slices.DeleteFunc(d.Leases, func(c Claim) bool { return c.Until <= now.UnixMilli() })
	return d, nil
}

// Encode returns the record and how long to keep it.
func (d *Domain) Encode(now time.Time) (data []byte, keep time.Duration, err error) {
	keep = d.HoldUntil.Sub(now)
	for _, p := range d.Pairs {
		keep = max(keep, p.bindsUntil().Sub(now))
	}
	data, err = json.Marshal(d)
	return data, keepIdle + max(keep, 0), err
}

func (p *Pair) interval() time.Duration { return max(p.Intervals[0], p.Intervals[1]) }

func (p *Pair) bindsUntil() time.Time {
	return Latest(Latest(p.Last.Add(2*p.interval()), p.HoldUntil), time.UnixMilli(p.Promised.Until))
}

func (d *Domain) pair(host string) (p *Pair, side int) {
	name, isWWW := strings.CutPrefix(host, "www.")
	if isWWW {
		side = 1
	}
	i := slices.IndexFunc(d.Pairs, func(p Pair) bool { return p.Name == name })
	if i < 0 {
		i, d.Pairs = len(d.Pairs), append(d.Pairs, Pair{Name: name})
	}
	return &d.Pairs[i], side
}

// Take gives a host that is due its turn under the name lease, or says how long it must wait.
func (d *Domain) Take(now time.Time, s Sender, lease string) Wait {
	d.Pairs = slices.DeleteFunc(d.Pairs, func(p Pair) bool { return p.bindsUntil().Before(now) })
	p, side := d.pair(s.Host)
	p.Intervals[side] = s.Interval
	if until := d.pairDue(now, p, s); until.After(now) {
		if p.Promised.Name == s.Host || p.Promised.Until <= now.UnixMilli() {
			p.Promised = Claim{Name: s.Host, Until: until.Add(Slack(s.Interval)).UnixMilli() + 1}
		}
		return Wait{Until: until}
	}
	due := d.HoldUntil
	// A host's own pace has spaced it from its own last request, and asking twice would only add lateness.
	if d.LastHost != s.Host || s.Interval < s.DomainInterval {
		due = Latest(due, d.Last.Add(s.DomainInterval))
	}
	switch {
	case due.After(now):
		return Wait{Until: due, Crowded: true}
	case s.DomainInterval > 0 && len(d.Leases) >= s.DomainParallel:
		return Wait{Until: now.Add(s.DomainInterval), Crowded: true, Full: true}
	}
	if d.LastHost == "" {
		d.Sole = s.Host
	}
	d.Last, d.LastHost = now, s.Host
	if now.Sub(due) <= Slack(s.DomainInterval) { // a late timer costs no pace
		d.Last = due
	}
	p.Last, p.LastHost, p.Promised = now, s.Host, Claim{}
	d.Renew(now, s.Host, lease)
	return Wait{}
}

func (d *Domain) pairDue(now time.Time, p *Pair, s Sender) time.Time {
	due := p.HoldUntil
	if p.LastHost != s.Host || s.Interval < p.interval() {
		due = Latest(due, p.Last.Add(p.interval()))
	}
	if p.Promised.Name != "" && p.Promised.Name != s.Host {
		due = Latest(due, time.UnixMilli(p.Promised.Until))
	}
	own, twins := 0, 0
	for _, lease := range d.Leases {
		switch host, _, _ := strings.Cut(lease.Name, " "); {
		case host == s.Host:
			own++
		case strings.TrimPrefix(host, "www.") == p.Name:
			twins++
		}
	}
	if twins > 0 && own+twins >= s.Parallel && !due.After(now) {
		return now.Add(s.Interval / 2)
	}
	return due
}

// Left notes that a host's request reached the wire later than its turn.
func (d *Domain) Left(at time.Time, host string) {
	p, _ := d.pair(host)
	d.Last, p.Last = Latest(d.Last, at), Latest(p.Last, at)
}

// Renew keeps a request counted as in flight for another LeaseTime.
func (d *Domain) Renew(now time.Time, host, lease string) {
	d.Leases = with(d.Leases, host+" "+lease, now.Add(LeaseTime))
}

// Release ends a lease.
func (d *Domain) Release(host, lease string) { d.Leases = without(d.Leases, host+" "+lease) }

// Throttle takes in that a host has refused and is held until then. That holds its
// twin too, and all the domain's hosts if another has just refused as well.
func (d *Domain) Throttle(now time.Time, host string, until time.Time) {
	p, _ := d.pair(host)
	p.HoldUntil = Latest(p.HoldUntil, until)
	if d.Throttled.Name != p.Name && d.Throttled.Until > now.UnixMilli() {
		d.HoldUntil = Latest(d.HoldUntil, until)
	}
	d.Throttled = Claim{Name: p.Name, Until: now.Add(throttledTogether).UnixMilli()}
}

// Latest returns the later of two times.
func Latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
