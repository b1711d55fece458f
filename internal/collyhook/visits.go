package collyhook

import (
	"net/url"
	"sync"
	"sync/atomic"

	"github.com/collycrawl/collycrawl/extensions/optout"
	"github.com/collycrawl/collycrawl/internal/polite"
	"github.com/gocolly/colly/v2"
)

// visit is what the callbacks and the transport tell each other about one request
// of an attached collector.
type visit struct {
	request *colly.Request
	// url is the very pointer that the transport sees on the first hop.
	url     *url.URL
	id      pageID
	options polite.PageOptions
	cached  bool // the collector has a CacheDir
	signals optout.Signals
	standIn *standIn // nil unless a queue made the request
	// answered is set while there is a response that is yet to be counted.
	answered atomic.Bool
}

// visits holds the visits that are under way.
type visits struct {
	requests sync.Map // by *colly.Request
	urls     sync.Map // by *url.URL
	count    atomic.Int64
}

func (vs *visits) add(v *visit) {
	vs.requests.Store(v.request, v)
	vs.urls.Store(v.url, v)
	vs.count.Add(1)
}

func (vs *visits) byURL(u *url.URL) *visit           { return asVisit(vs.urls.Load(u)) }
func (vs *visits) byRequest(r *colly.Request) *visit { return asVisit(vs.requests.Load(r)) }

func (vs *visits) take(r *colly.Request) *visit {
	v := asVisit(vs.requests.LoadAndDelete(r))
	if v != nil {
		vs.urls.Delete(v.url)
		vs.count.Add(-1)
	}
	return v
}

func (vs *visits) takeAnswered() (answered []*visit) {
	for _, value := range vs.requests.Range {
		if v := value.(*visit); v.answered.Swap(false) {
			answered = append(answered, v)
		}
	}
	return answered
}

func asVisit(value any, _ bool) *visit {
	v, _ := value.(*visit)
	return v
}
