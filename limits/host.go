package limits

import (
	"cmp"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/collycrawl/collycrawl/limits/internal/pace"
)

// host is a host's record, and what only this process knows of the host: above
// all, which of its requests wait. Its methods need mu.
type host struct {
	name   string
	domain *domain // nil if it has none

	mu sync.Mutex
	// record may be read at any time, and changes through a keeper. What is written to it
	// directly, such as a Crawl-delay, reaches a fleet with the next update.
	record pace.Host
	copy   *hostCopy // nil outside a fleet

	parties  []*party // those who wait, in the order of their turns
	unused   *Turn    // the latest turn from TryTurn, until it is used or cancelled
	inFlight int

	// askAgain is the record's last refusal, which saves asking a store in vain. It stands
	// until the host is woken or its interval is no longer the one that it had then.
	askAgain time.Time
	interval time.Duration
	booking  booking

	// left is when our latest request left, and used when the host was last needed.
	left, used time.Time
	latency    pace.Latency
	failed     map[string]failure // by method and URL

	// behind counts the requests that have gone to the back of a Line, and toPass those that will, so that the next probe is a later one.
	behind       atomic.Int32
	toPass       int
	outage       outage
	waitedInVain bool // set once outwait has found only a broken URL

	answers atomic.Uint32 // how many responses it has sent
	giveUps uint16        // how often the host was given up on; a request that waits through one fails
	warned  warning
	blocked bool // askAgain is only a time to look again; see pace.Refusal
	woken   bool // since the record was last asked
	// evicted is set once it has left the hostTable, and expiring while it is in the table's expiries.
	evicted, expiring bool
}

// noteLeft makes the next request count its interval from at, if that is later than it would.
func (h *host) noteLeft(at time.Time) {
	h.left = pace.Latest(h.left, at)
	h.record.Left(at)
}

// wake is for a change to the record that may bring the next turn forward.
func (h *host) wake() {
	h.woken, h.askAgain = true, time.Time{}
	h.wakeHead()
}

// givenUp reports whether requests should fail rather than wait. A sick host still
// gets its probe when that is due.
func (h *host) givenUp(now time.Time, cfg pace.Config) bool {
	return h.record.GivenUp(now, cfg) || h.record.Health.SickFor(cfg.OutageLimit) && (now.Before(h.record.Hold.Until) || h.inFlight > 0)
}

func (h *host) gaveUpError(cfg pace.Config) *Error {
	reason := cmp.Or(gaveUpReasons[h.record.Health.Sick], ErrGaveUp)
	if h.record.AsksTooLong(time.Now(), cfg) {
		reason = gaveUpError{fmt.Errorf("gave up on a host that asks for no requests until %s", h.record.Hold.Until.UTC().Format(time.RFC3339))}
	}
	return &Error{Reason: reason, Host: h.name, RetryAt: h.due(cfg)}
}

// refusalStands reports whether the record would only repeat its last refusal.
func (h *host) refusalStands(now time.Time, cfg pace.Config) bool {
	return h.askAgain.After(now) && h.interval == h.record.Interval(cfg)
}

// due returns the earliest time for this process's next request.
func (h *host) due(cfg pace.Config) time.Time {
	due := pace.Latest(h.record.Due(cfg), h.booking.at)
	if !h.blocked && h.refusalStands(due, cfg) { // it allows for the processes ahead of us
		return h.askAgain
	}
	return due
}
