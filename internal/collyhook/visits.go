package collyhook

import (
	"errors"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/internal/fetch"
	"github.com/collycrawl/collycrawl/limits"
)

// visit is what the callbacks and the transport tell each other about one request
// of an attached collector.
type visit struct {
	request *colly.Request
	// url is the very pointer that the transport sees on the first hop.
	url     *url.URL
	id      pageID
	options fetch.PageOptions
	cached  bool // the collector has a CacheDir
	fetch.Findings
	turn *limits.Turn // nil unless it was taken ahead of the request
	// watchesHeaders is set if the program has an OnResponseHeaders.
	watchesHeaders bool
	body           *pageBody   // nil until it has come
	paused         *pausedPage // nil unless Colly got the headers before the steps were done
	job            *Job        // nil unless a queue made the request
	// answered is set while there is a response that is yet to be counted.
	answered       atomic.Bool
	begun, counted bool // by the counter
}

// visits holds the visits that are under way.
type visits struct {
	mu       sync.Mutex
	requests map[*colly.Request]*visit
	urls     map[*url.URL]*visit
}

func (vs *visits) add(v *visit) {
	vs.mu.Lock()
	defer vs.mu.Unlock()
	if vs.requests == nil {
		vs.requests, vs.urls = map[*colly.Request]*visit{}, map[*url.URL]*visit{}
	}
	vs.requests[v.request], vs.urls[v.url] = v, v
}

// byFirstHop returns nil for a request that the user's own code gave to the client, even with a visit's URL.
func (vs *visits) byFirstHop(req *http.Request) *visit {
	if !isCollysPage(req) {
		return nil
	}
	vs.mu.Lock()
	defer vs.mu.Unlock()
	return vs.urls[req.URL]
}

func (vs *visits) byRequest(r *colly.Request) *visit {
	vs.mu.Lock()
	defer vs.mu.Unlock()
	return vs.requests[r]
}

// remove reports whether no visit is left.
func (vs *visits) remove(v *visit) (idle bool) {
	vs.mu.Lock()
	defer vs.mu.Unlock()
	delete(vs.requests, v.request)
	delete(vs.urls, v.url)
	if idle = len(vs.requests) == 0; idle {
		vs.requests, vs.urls = nil, nil // a map never shrinks by itself
	}
	return idle
}

func (vs *visits) takeAnswered() (answered []*visit) {
	vs.mu.Lock()
	defer vs.mu.Unlock()
	for _, v := range vs.requests {
		if v.answered.Swap(false) {
			answered = append(answered, v)
		}
	}
	return answered
}

// errPanicked counts a request that ended in a panic of the user's, which may be recovered further up.
var errPanicked = errors.New("a callback panicked")

// panicked ends a request for which Colly will call no more callbacks.
func (h *Hook) panicked(first *http.Request, v *visit) {
	if v == nil {
		h.ended(first, first, nil, Classify(errPanicked), nil)
	} else if h.endVisit(v.request) != nil {
		h.count(v, Classify(errPanicked))
	}
}
