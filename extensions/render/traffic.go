package render

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/chromedp/cdproto/network"

	"github.com/collycrawl/collycrawl/internal/text/safetext"
)

// What one page may ask for.
const (
	maxRequests = 500
	maxBytes    = 64 << 20
	// A page is polling once it has sent the same request maxRepeats times, or has
	// waited maxRounds times for an answer from one path only to ask there again.
	maxRepeats = 5
	maxRounds  = 30
)

// traffic is what is known of a page's requests. The tab's mu guards it.
type traffic struct {
	served bool // whether the browser has been given the document
	// open holds the requests that the page has announced and has not seen the end of. pending counts those that we are answering.
	open    map[network.RequestID]bool
	pending int
	// changes goes up whenever a request begins or ends.
	changes         int
	requests, bytes int
	repeats, rounds map[string]int
	// failure is the first script or data that the page did not get.
	failure error
}

func newTraffic() traffic {
	return traffic{open: map[network.RequestID]bool{}, repeats: map[string]int{}, rounds: map[string]int{}}
}

// announce is needed because a request is announced by the page at once, and intercepted only later.
func (t *traffic) announce(e *network.EventRequestWillBeSent) {
	if _, known := t.open[e.RequestID]; !known && destinations[e.Type] != "" && strings.HasPrefix(e.Request.URL, "http") {
		t.open[e.RequestID] = true
		t.changes++
	}
}

func (t *traffic) finish(id network.RequestID) {
	if t.open[id] {
		delete(t.open, id)
		t.changes++
	}
}

// polls counts a request for data, and reports whether it is one too many. Otherwise answered is to be called when it ends.
func (t *traffic) polls(u *url.URL, body []byte) (answered func(), tooMany bool) {
	request, path := u.String()+" "+string(body), u.Host+u.Path
	t.repeats[request]++
	round := t.rounds[path] + 1
	return func() { t.rounds[path] = max(t.rounds[path], round) }, t.repeats[request] > maxRepeats || round > maxRounds
}

func (t *traffic) fail(method, address string, cause error) {
	if u, err := url.Parse(address); err == nil && t.failure == nil {
		t.failure = fmt.Errorf("%s %s: %w", safetext.Clean(method, 16), safetext.Clean(safetext.URL(u), 200), cause)
	}
}
