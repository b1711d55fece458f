package progress

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"runtime"
	"slices"
	"time"
)

// Stats is a snapshot of a whole crawl. In JSON, durations are seconds in
// fields that end in "_s".
//
// Each map by reason holds about 64 reasons at most; the rest count as "other".
type Stats struct {
	V    int  `json:"v"`    // the format's version, 1
	Done bool `json:"done"` // the Tracker is closed

	Read    int `json:"read"`
	Failed  int `json:"failed"`
	Skipped int `json:"skipped"`
	Queued  int `json:"queued"` // waiting or in flight

	// Total is the sum of the scopes' totals. A scope with no sitemap adds its
	// read, failed and queued URLs. TotalKnown is set once any sitemap is read.
	Total      int  `json:"total"`
	TotalKnown bool `json:"total_known"`
	// Rate is recent pages a second.
	Rate float64 `json:"rate"`
	// TimeLeft is that of the slowest scope with work left, if TimeLeftKnown.
	TimeLeft      time.Duration `json:"-"`
	TimeLeftKnown bool          `json:"eta_known"`

	Throttled int           `json:"throttled"` // responses that asked for less, such as 429 and 503
	Deferrals int           `json:"deferrals"` // requests that waited for their host's turn or a hold
	Halvings  int           `json:"halvings"`  // times that a host's rate was halved
	Waited    time.Duration `json:"-"`         // the sum of all requests' waits

	Traffic

	FailedBy  map[string]int `json:"failed_by"`
	SkippedBy map[string]int `json:"skipped_by"`
	Dropped   map[string]int `json:"dropped"`  // URLs that were never queued
	Observed  map[string]int `json:"observed"` // pages that enforcing the rules would have skipped
	// Reopened counts, by outcome and reason, the ends that were taken back for
	// another try. Added to the counts above it gives figures that never fall.
	Reopened map[Outcome]map[string]int `json:"reopened,omitempty"`

	// Changes counts the URLs that were compared with an earlier copy, as "new", "changed",
	// "unchanged" or "gone". BytesSaved is the size of the pages that were not downloaded again.
	Changes    map[string]int `json:"changes,omitempty"`
	BytesSaved int64          `json:"bytes_saved,omitempty"`

	// Scopes holds at most 100 of ScopeCount scopes: those with the most time
	// left, then the largest finished ones.
	Scopes     []Line `json:"scopes"`
	ScopeCount int    `json:"scope_count"`
	// Waits holds at most 100 of WaitCount hosts that are held or slowed: the
	// longest holds, then the slowest paces.
	Waits     []Wait `json:"waits"`
	WaitCount int    `json:"wait_count"`
}

// Wait says why a host with work left is not asked faster.
type Wait struct {
	Host   string `json:"host"`
	Reason string `json:"reason"` // as in Pace
	// Held is set while no request may go out. Otherwise the host is only slow.
	Held bool `json:"held"`
	// Asked is the length of the hold that was asked for, or 0 if not Held.
	Asked time.Duration `json:"-"`
	// Interval is the time between the host's requests.
	Interval time.Duration `json:"-"`
	// Until is the end of the hold. For a slow host it is a guess at the next
	// page, or zero if there is none.
	Until time.Time `json:"until,omitzero"`
}

// Stats returns a snapshot that the caller may keep. The counts are exact. In
// a crawl of over a thousand hosts, Scopes, Waits and TimeLeft may be up to two
// seconds old.
func (t *Tracker) Stats() Stats {
	totals := t.totals()
	t.walking.Lock()
	defer t.walking.Unlock()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.refreshOverview()
	o := &t.overview
	s := Stats{
		V: version, Done: t.closed,
		Read: t.sum.read, Failed: t.sum.failed, Skipped: t.sum.skipped, Queued: t.sum.queued,
		Total: t.total, TotalKnown: t.hasTotal, Rate: thousandths(t.rate.perSecond(time.Now())),
		TimeLeft: o.TimeLeft, TimeLeftKnown: o.TimeLeftKnown,
		Throttled: t.sum.throttled, Deferrals: totals.Deferrals, Halvings: totals.Halvings, Waited: totals.Waited,
		Traffic:  totals.Traffic,
		FailedBy: t.ended[Failed].snapshot(), SkippedBy: t.ended[Skipped].snapshot(),
		Dropped: t.dropped.snapshot(), Observed: t.observed.snapshot(),
		Changes: maps.Clone(t.changes), BytesSaved: t.bytesSaved,
		Scopes: slices.Clone(o.Scopes), ScopeCount: len(t.scopes),
		Waits: slices.Clone(o.Waits), WaitCount: o.WaitCount,
	}
	if len(t.reopened) > 0 {
		s.Reopened = map[Outcome]map[string]int{}
	}
	for outcome, byReason := range t.reopened {
		s.Reopened[outcome] = byReason.snapshot()
	}
	return s
}

// The plain types have the fields of Stats and Wait without the JSON methods.
type (
	plainStats Stats
	plainWait  Wait
)

type statsJSON struct {
	plainStats
	TimeLeftS float64 `json:"eta_s"`
	WaitedS   float64 `json:"waited_s"`
}

type waitJSON struct {
	plainWait
	AskedS    float64 `json:"asked_s"`
	IntervalS float64 `json:"interval_s"`
}

// MarshalJSON writes durations as seconds.
func (s Stats) MarshalJSON() ([]byte, error) {
	return json.Marshal(statsJSON{plainStats(s), s.TimeLeft.Seconds(), s.Waited.Seconds()})
}

// UnmarshalJSON reads what MarshalJSON writes.
func (s *Stats) UnmarshalJSON(data []byte) error {
	var in statsJSON
	err := json.Unmarshal(data, &in)
	*s = Stats(in.plainStats)
	s.TimeLeft, s.Waited = duration(in.TimeLeftS), duration(in.WaitedS)
	return err
}

// MarshalJSON writes durations as seconds.
func (w Wait) MarshalJSON() ([]byte, error) {
	return json.Marshal(waitJSON{plainWait(w), w.Asked.Seconds(), w.Interval.Seconds()})
}

// UnmarshalJSON reads what MarshalJSON writes.
func (w *Wait) UnmarshalJSON(data []byte) error {
	var in waitJSON
	err := json.Unmarshal(data, &in)
	*w = Wait(in.plainWait)
	w.Asked, w.Interval = duration(in.AskedS), duration(in.IntervalS)
	return err
}

const (
	maxListed = 100 // scopes, and waits, in one Stats
	// With more hosts or scopes than maxFreshOverview, an overview is reused for
	// overviewLifetime, so that a bar's frequent Stats do not slow the crawl.
	maxFreshOverview = 1000
	overviewLifetime = 2 * time.Second
	stepsPerLock     = 1000 // scopes and hosts that a walk looks at before it lets go of the lock
)

// rankedScope copies what a scope is ranked by, which may change during a walk.
type rankedScope struct {
	scope *scope
	left  float64 // -Inf if it has no work left, which ranks it last
	pages int
}

// refreshOverview needs t.walking and t.mu. It lets go of t.mu as it walks, so
// that no request waits for the whole walk; a map may change while it is ranged over.
func (t *Tracker) refreshOverview() {
	now := time.Now()
	isLarge := max(len(t.scopes), len(t.hosts)) > maxFreshOverview
	if isLarge && now.Sub(t.overviewAt) < overviewLifetime && t.overview.Done == t.closed {
		return
	}
	steps := 0
	step := func() {
		steps++
		if steps%stepsPerLock == 0 {
			t.mu.Unlock()
			runtime.Gosched()
			t.mu.Lock()
		}
	}
	o, left := Stats{Done: t.closed, Scopes: []Line{}, Waits: []Wait{}}, unknown
	var scopes []rankedScope
	for _, s := range t.scopes {
		ranked := rankedScope{s, math.Inf(-1), s.pages()}
		if s.active() && !t.closed {
			ranked.left = t.sweep(s, now, func(h *host) {
				if w, waiting := h.wait(now); waiting {
					o.Waits = insertTop(o.Waits, w, compareWaits)
					o.WaitCount++
				}
				step()
			})
		}
		left = max(left, ranked.left)
		scopes = insertTop(scopes, ranked, compareScopes)
		step()
	}
	for _, s := range scopes {
		if !s.scope.active() && !t.closed {
			s.left = t.timeLeft(s.scope, now)
		}
		o.Scopes = append(o.Scopes, t.line(s.scope, s.left, now))
	}
	o.TimeLeft, o.TimeLeftKnown = duration(thousandths(max(left, 0))), left >= 0 || o.Done
	t.overview, t.overviewAt = o, now
	if o.Done != t.closed { // Close came during the walk
		t.refreshOverview()
	}
}

// wait says why h is held or slow, if it is.
func (h *host) wait(now time.Time) (Wait, bool) {
	w := Wait{Host: h.name, Reason: h.pace.Reason, Interval: h.pace.Interval}
	if h.pace.HoldUntil.After(now) {
		w.Held, w.Asked, w.Until = true, h.pace.Asked, h.pace.HoldUntil
	} else if next := h.lastPage.Add(w.Interval); next.After(now) {
		w.Until = next
	}
	return w, w.Held || w.Reason != "" && w.Interval > 0
}

func compareScopes(a, b rankedScope) int {
	return cmp.Or(cmp.Compare(b.left, a.left), cmp.Compare(b.pages, a.pages), cmp.Compare(a.scope.name, b.scope.name))
}

func compareWaits(a, b Wait) int {
	return cmp.Or(b.holdEnd().Compare(a.holdEnd()), cmp.Compare(b.Interval, a.Interval), cmp.Compare(a.Host, b.Host))
}

func (w Wait) holdEnd() time.Time {
	if w.Held {
		return w.Until
	}
	return time.Time{}
}

// insertTop adds item to a sorted list, and keeps the first maxListed.
func insertTop[T any](list []T, item T, compare func(a, b T) int) []T {
	if len(list) == maxListed && compare(item, list[maxListed-1]) >= 0 {
		return list
	}
	at, _ := slices.BinarySearchFunc(list, item, compare)
	list = slices.Insert(list, at, item)
	return list[:min(len(list), maxListed)]
}
