package collyhook

import (
	"net/http"
	"sync"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/internal/text/urls"
	"github.com/collycrawl/collycrawl/limits"
)

// waitAhead has a visit wait for its turn before the program's OnRequestHeaders, as it would for a
// LimitRule: that callback may sign the request with the time, or abort it if it is no longer wanted.
// A queue's job has its turn already.
func waitAhead(c *colly.Collector, b *binding, v *visit) {
	if v.job == nil && callbackCount(c, "requestHeadersCallbacks") > 1 {
		v.turn = b.reserve(c, v.request)
	}
}

// reserve waits for r's turn. It returns nil if r needs none, or will not be sent.
func (b *binding) reserve(c *colly.Collector, r *colly.Request) *limits.Turn {
	chain, err := b.chain()
	if err != nil || !urls.IsWeb(r.URL) {
		return nil
	}
	req := (&http.Request{Method: r.Method, URL: r.URL, Host: r.Host, Header: r.Headers.Clone()}).WithContext(Context(c))
	if user := r.URL.User; user != nil && req.Header.Get("Authorization") == "" { // as the client will
		password, _ := user.Password()
		req.SetBasicAuth(user.Username(), password)
	}
	return chain.Reserve(req)
}

// headersWatch stands around one of the program's OnRequestHeaders, after which no callback of ours runs.
type headersWatch struct {
	hook *Hook
	slot clientSlot
	next colly.RequestCallback
}

var anyHeadersWatch colly.RequestCallback = headersWatch{}.call

func (h *Hook) watchRequestHeaders(c *colly.Collector, slot clientSlot) {
	const ours = 1
	wrapRequestHeaders(c, ours, anyHeadersWatch, func(next colly.RequestCallback) colly.RequestCallback { return headersWatch{h, slot, next}.call })
}

// wrapRequestHeaders wraps c's callbacks from the index first on, but for those that are already the method of wrapped.
// It comes before every request reads them, so it may change those that are new.
func wrapRequestHeaders(c *colly.Collector, first int, wrapped colly.RequestCallback, wrap func(colly.RequestCallback) colly.RequestCallback) {
	callbacks, lock := field[[]colly.RequestCallback](c, "requestHeadersCallbacks"), field[*sync.RWMutex](c, "lock")
	if callbacks == nil || lock == nil || len(*callbacks) <= first {
		return
	}
	(*lock).Lock()
	defer (*lock).Unlock()
	for i, callback := range *callbacks {
		if i >= first && !sameMethod(callback, wrapped) {
			(*callbacks)[i] = wrap(callback)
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
