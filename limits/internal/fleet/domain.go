package fleet

import (
	"context"
	"time"

	"github.com/collycrawl/collycrawl/internal/fetch/pace"
)

// Most domains have one host, and a second record to update would halve what a store can serve.
// So the sole host of a domain is told so in its own record, and then takes no turns in
// the domain's. The next host that comes ends that, and copies over what it has missed.

// EnterDomain takes the turn in the record of the host's domain too, or says how long to
// wait, on our own clock. It needs the host's Mu, which it lets go of while it asks the store.
func (l *Lease) EnterDomain(ctx context.Context, domain string, sender pace.Sender) (wait pace.Wait, ok bool) {
	l.domain = domain
	if l.answer.Sole && sender.Interval >= sender.DomainInterval {
		return pace.Wait{}, true
	}
	l.host.Mu.Unlock()
	defer l.host.Mu.Lock()

	var other string
	take := func(d *pace.Domain, now time.Time) {
		if other = d.SoleOtherThan(sender.Host); other != "" {
			return
		}
		if wait = d.Take(now, sender, l.Name); wait != (pace.Wait{}) {
			wait.Until = time.Now().Add(wait.Until.Sub(now))
		}
	}
	l.inDomain.Store(true)
	if ok = l.updateDomain(ctx, take); !ok || other == "" {
		return wait, ok
	}

	var missed pace.Missed
	cfg := l.member.process.Config(other)
	ok = l.member.update(ctx, other, l.member.recordStep(other, func(s *pace.Shared, now time.Time) { missed = s.EndSole(now, cfg) })) &&
		l.updateDomain(ctx, func(d *pace.Domain, now time.Time) {
			d.EndSole(now, missed)
			take(d, now)
		})
	return wait, ok
}

// Throttle tells the host's domain that the host has refused, and is held for so long.
func (l *Lease) Throttle(hold time.Duration) {
	l.updateDomain(context.Background(), func(d *pace.Domain, now time.Time) { d.Throttle(now, l.host.Name, now.Add(hold)) })
}

// leaveDomain reports whether the domain's record knows no other host.
func (l *Lease) leaveDomain() (isSole bool) {
	ok := l.updateDomain(context.Background(), func(d *pace.Domain, _ time.Time) {
		d.Release(l.host.Name, l.Name)
		isSole = d.Sole == l.host.Name
	})
	return ok && isSole
}

// updateDomain makes one atomic change to the domain's record, if the turn has a domain.
func (l *Lease) updateDomain(ctx context.Context, change func(*pace.Domain, time.Time)) (ok bool) {
	return l.domain != "" && l.member.update(ctx, pace.DomainPrefix+l.domain, domainStep(change))
}

func domainStep(change func(*pace.Domain, time.Time)) func([]byte, time.Time) (Change, error) {
	return func(data []byte, now time.Time) (result Change, err error) {
		record, err := pace.DecodeDomain(data, now)
		if err == nil {
			change(record, now)
			result.Record, result.Keep, err = record.Encode(now)
		}
		return result, err
	}
}
