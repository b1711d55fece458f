package collyhook

import (
	"net/http"
	"sync"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// waitAhead has a visit wait for its turn before the program's OnRequestHeaders, as it would for a
// LimitRule: that callback may sign the request with the time, or abort it if it is no longer wanted.
// A queue's job has its turn already.
func (h *Hook) waitAhead(c *colly.Collector, b *binding, v *visit) {
	r := v.request
	if v.job != nil || callbackCount(c, "requestHeadersCallbacks") <= 1 || !urls.IsWeb(r.URL) {
		return
	}
	chain, err := b.chain()
	if err != nil {
		return
	}
	req := (&http.Request{Method: r.Method, URL: r.URL, Host: r.Host, Header: r.Headers.Clone()}).WithContext(Context(c))
	if user := r.URL.User; user != nil && req.Header.Get("Authorization") == "" { // as the client will
		password, _ := user.Password()
		req.SetBasicAuth(user.Username(), password)
	}
	v.turn = chain.Reserve(req)
}

// headersWatch stands around one of the program's OnRequestHeaders, after which no callback of ours runs.
type headersWatch struct {
	hook *Hook
	slot clientSlot
	next colly.RequestCallback
}

var anyHeadersWatch colly.RequestCallback = headersWatch{}.call

// watchRequestHeaders comes before every request reads the callbacks, so it may change those that are new.
func (h *Hook) watchRequestHeaders(c *colly.Collector, slot clientSlot) {
	callbacks, lock := field[[]colly.RequestCallback](c, "requestHeadersCallbacks"), field[*sync.RWMutex](c, "lock")
	if callbacks == nil || lock == nil || len(*callbacks) <= 1 {
		return
	}
	(*lock).Lock()
	defer (*lock).Unlock()
	for i, callback := range *callbacks {
		if i > 0 && !sameMethod(callback, anyHeadersWatch) { // the first is ours
			(*callbacks)[i] = headersWatch{h, slot, callback}.call
		}
	}
}

func (w headersWatch) call(r *colly.Request) {
	returned := false
	defer func() {
		if v := w.hook.visits.byRequest(r); !returned && v != nil { // its turn must not stay reserved
			w.hook.panicked(nil, v)
		}
	}()
	w.next(r)
	returned = true
	w.hook.bind(w.slot) // it may have replaced the transport
}
