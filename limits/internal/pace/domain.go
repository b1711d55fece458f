package pace

import (
	"slices"
	"strings"
	"time"
)

// Throttles from two of a domain's hosts within this time are taken to come from one server.
const throttledTogether = 5 * time.Second

// Domain is the record of a registrable domain, whose hosts are often one server. It puts a
// ceiling on them all, and makes a host and its www twin share one pace. A request that has
// its [Host]'s turn asks here too, and then takes the same steps in both records.
type Domain struct {
	Header
	departure
	// Leases are the requests in flight, each named by its host, a space and its own name.
	Leases []Claim `json:"leases,omitempty"`
	Pairs  []pair  `json:"pairs,omitempty"`
	// HoldUntil holds all the hosts.
	HoldUntil time.Time `json:"hold_until,omitzero"`
	// Throttled names the pair that refused a request last, and expires after throttledTogether.
	Throttled Claim `json:"throttled,omitzero"`
}

// departure is when the latest request left, and to which host.
type departure struct {
	Last     time.Time `json:"last,omitzero"`
	LastHost string    `json:"last_host,omitzero"`
}

// pair is a host and its www twin. It is dropped once it can no longer delay either.
type pair struct {
	Name string `json:"name"` // without www
	departure
	// Intervals are those of the bare host and of the www one. The longer counts for both.
	Intervals [2]time.Duration `json:"intervals"`
	HoldUntil time.Time        `json:"hold_until,omitzero"`
	// Promised keeps the next turn for the twin that had to wait, so that a busy one cannot starve it.
	Promised Claim `json:"promised,omitzero"`
}

// DomainTicket is a turn that a Domain has granted: when, and the departures that it replaced.
type DomainTicket struct {
	at           time.Time
	domain, pair departure
}

// DomainRefusal tells a host that got no turn when to ask again. The zero value is no refusal.
type DomainRefusal struct {
	Wait time.Duration
	// Crowded is set if the whole domain's limits are in the way, and not just the twin.
	// Full is set too if the limit is that on requests in flight.
	Crowded, Full bool
}

// Ask grants a turn to a host whose own interval is given. It is in flight under the name lease.
func (d *Domain) Ask(now time.Time, cfg Config, host string, interval time.Duration, lease string) (DomainTicket, DomainRefusal) {
	d.Pairs = slices.DeleteFunc(d.Pairs, func(p pair) bool { return p.mattersUntil().Before(now) })
	p := d.pair(host)
	if host == p.Name {
		p.Intervals[0] = interval
	} else {
		p.Intervals[1] = interval
	}
	due := Latest(p.HoldUntil, p.nextSlot(host, interval, p.interval()))
	if p.Promised.Name != host {
		due = Latest(due, time.UnixMilli(p.Promised.Until))
	}
	if !due.After(now) && d.twinFills(p, host, cfg.Parallel) {
		due = now.Add(interval / 2)
	}
	if due.After(now) {
		if p.Promised.Name == host || p.Promised.expired(now) {
			p.Promised = Claim{Name: host, Until: due.Add(Slack(interval)).UnixMilli() + 1}
		}
		return DomainTicket{}, DomainRefusal{Wait: due.Sub(now)}
	}

	due = Latest(d.HoldUntil, d.nextSlot(host, interval, cfg.DomainInterval))
	switch {
	case due.After(now):
		return DomainTicket{}, DomainRefusal{Wait: due.Sub(now), Crowded: true}
	case cfg.DomainInterval > 0 && len(d.Leases) >= cfg.DomainParallel:
		return DomainTicket{}, DomainRefusal{Wait: cfg.DomainInterval, Crowded: true, Full: true}
	}
	ticket := DomainTicket{at: now, domain: d.departure, pair: p.departure}
	d.departure, p.departure, p.Promised = departure{now, host}, departure{now, host}, Claim{}
	if now.Sub(due) <= Slack(cfg.DomainInterval) { // a timer that fires a little late must not slow the pace
		d.Last = due
	}
	d.Renew(now, host, lease)
	return ticket, DomainRefusal{}
}

// nextSlot returns when a host may follow d by the shared interval. If d was its own request and
// its own interval is no shorter, it has already waited, and a second check would only add lateness.
func (d departure) nextSlot(host string, own, shared time.Duration) time.Time {
	if d.LastHost == host && own >= shared {
		return time.Time{}
	}
	return nextSlot(d.Last, shared)
}

// twinFills reports whether the requests in flight to host's twin leave no room for one more to the pair.
func (d *Domain) twinFills(p *pair, host string, parallel int) bool {
	inFlight, twinHasOne := 0, false
	for _, lease := range d.Leases {
		if holder, _, _ := strings.Cut(lease.Name, " "); strings.TrimPrefix(holder, "www.") == p.Name {
			inFlight, twinHasOne = inFlight+1, twinHasOne || holder != host
		}
	}
	return twinHasOne && inFlight >= parallel
}

// GiveBack undoes the Ask that granted t, as far as no later turn has been built on it.
func (d *Domain) GiveBack(t DomainTicket, host, lease string) {
	d.Release(host, lease)
	if d.LastHost == host && !d.Last.After(t.at) {
		d.departure = t.domain
	}
	if p := d.pair(host); p.LastHost == host && !p.Last.After(t.at) {
		p.departure = t.pair
	}
}

// Left notes when a host's request really left, which may be later than its turn.
func (d *Domain) Left(at time.Time, host string) {
	d.Last = Latest(d.Last, at)
	if i := d.pairIndex(host); i >= 0 {
		d.Pairs[i].Last = Latest(d.Pairs[i].Last, at)
	}
}

// Throttle notes that a host has refused a request and is held until the given time. That
// holds its twin too, and all the domain's hosts if another has just refused one as well.
func (d *Domain) Throttle(now time.Time, host string, until time.Time) {
	p := d.pair(host)
	p.HoldUntil = Latest(p.HoldUntil, until)
	if d.Throttled.Name != p.Name && !d.Throttled.expired(now) {
		d.HoldUntil = Latest(d.HoldUntil, until)
	}
	d.Throttled = Claim{Name: p.Name, Until: now.Add(throttledTogether).UnixMilli()}
}

// Renew keeps a request counted as in flight for another LeaseTime.
func (d *Domain) Renew(now time.Time, host, lease string) {
	d.Leases = with(d.Leases, host+" "+lease, now.Add(LeaseTime))
}

// Release ends a request's time in flight.
func (d *Domain) Release(host, lease string) { d.Leases = without(d.Leases, host+" "+lease) }

// Keep returns how long a store should keep the record if nothing changes it.
func (d *Domain) Keep(now time.Time) time.Duration {
	until := Latest(now, d.HoldUntil)
	for _, p := range d.Pairs {
		until = Latest(until, p.mattersUntil())
	}
	return until.Sub(now) + KeepIdle
}

func (d *Domain) pairIndex(host string) int {
	return slices.IndexFunc(d.Pairs, func(p pair) bool { return p.Name == strings.TrimPrefix(host, "www.") })
}

// pair returns the host's pair, and adds it if it is new.
func (d *Domain) pair(host string) *pair {
	i := d.pairIndex(host)
	if i < 0 {
		i, d.Pairs = len(d.Pairs), append(d.Pairs, pair{Name: strings.TrimPrefix(host, "www.")})
	}
	return &d.Pairs[i]
}

func (p *pair) interval() time.Duration { return max(p.Intervals[0], p.Intervals[1]) }

func (p *pair) mattersUntil() time.Time {
	return Latest(p.Last.Add(2*p.interval()), p.HoldUntil, time.UnixMilli(p.Promised.Until))
}
