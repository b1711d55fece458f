package extensions

import (
	"net/url"
	"sync"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions/optout"
)

// visit is what the callbacks and the transport tell each other about one request
// of an attached collector. It cannot live in Ctx, which a page shares with its
// children and which queues serialise.
type visit struct {
	request *colly.Request
	// url is the very pointer that the transport sees on the first hop.
	url          *url.URL
	page         page
	scanLimit    int64
	parsesErrors bool
	cached       bool // the collector has a CacheDir

	sender  proxyReporter // here to save an allocation
	signals optout.Signals
	// These are guarded by visits.mu.
	answered, expected bool
}

// visits holds the visits that are under way.
type visits struct {
	mu       sync.Mutex
	requests map[*colly.Request]*visit
	// urls holds those that the transport expects, each only until it arrives
	// there, so that the map stays in the processor's cache.
	urls map[*url.URL]*visit
	peak int
}

// Maps that have grown past this are replaced when they are empty, since they never shrink.
const smallMap = 1024

func (vs *visits) add(v *visit) {
	vs.mu.Lock()
	defer vs.mu.Unlock()
	if vs.requests == nil {
		vs.requests, vs.urls = map[*colly.Request]*visit{}, map[*url.URL]*visit{}
	}
	vs.requests[v.request], vs.urls[v.url], v.expected = v, v, true
	vs.peak = max(vs.peak, len(vs.requests))
}

// byURL returns the visit whose first hop has this URL, if one is expected.
func (vs *visits) byURL(u *url.URL) *visit {
	vs.mu.Lock()
	defer vs.mu.Unlock()
	return vs.urls[u]
}

// arrive is byURL for the transport, after which the visit is no longer expected.
func (vs *visits) arrive(u *url.URL) *visit {
	vs.mu.Lock()
	defer vs.mu.Unlock()
	v := vs.urls[u]
	if v != nil {
		delete(vs.urls, u)
		v.expected = false
	}
	return v
}

// expect readies the next arrive, after a redirect.
func (vs *visits) expect(v *visit) {
	vs.mu.Lock()
	defer vs.mu.Unlock()
	if vs.requests[v.request] == v {
		vs.urls[v.url], v.expected = v, true
	}
}

func (vs *visits) byRequest(r *colly.Request) *visit {
	vs.mu.Lock()
	defer vs.mu.Unlock()
	return vs.requests[r]
}

// setAnswered notes whether r has a response that is yet to be counted.
func (vs *visits) setAnswered(r *colly.Request, answered bool) *visit {
	vs.mu.Lock()
	defer vs.mu.Unlock()
	v := vs.requests[r]
	if v != nil {
		v.answered = answered
	}
	return v
}

func (vs *visits) take(r *colly.Request) *visit {
	vs.mu.Lock()
	defer vs.mu.Unlock()
	v := vs.requests[r]
	if v != nil {
		delete(vs.requests, r)
		if v.expected {
			delete(vs.urls, v.url)
		}
	}
	if len(vs.requests) == 0 && vs.peak > smallMap {
		vs.requests, vs.urls, vs.peak = nil, nil, 0
	}
	return v
}

func (vs *visits) takeAnswered() []*visit {
	vs.mu.Lock()
	defer vs.mu.Unlock()
	var answered []*visit
	for _, v := range vs.requests {
		if v.answered {
			v.answered = false
			answered = append(answered, v)
		}
	}
	return answered
}
