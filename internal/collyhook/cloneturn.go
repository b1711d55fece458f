package collyhook

import (
	"unique"
	"unsafe"

	"github.com/gocolly/colly/v2"
)

// A plain clone's OnRequestHeaders must come after the wait too. Its family is asked about each
// request just before Colly reads those callbacks, and so can put the wait in front of them.

// markAttached spares a request of an attached collector the slow search for a plain clone. The
// family is given only the host's name, so that is replaced with the one shared copy of its text.
func markAttached(r *colly.Request) { r.URL.Host = unique.Make(r.URL.Host).Value() }

func isMarked(host string) bool {
	return unsafe.StringData(host) == unsafe.StringData(unique.Make(host).Value())
}

// watchPlainClone is for a request to host that is about to use the client. A mark may get lost, and only saves time.
func (h *Hook) watchPlainClone(host string) {
	if isMarked(host) {
		return
	}
	if c := callingCollector(); c != nil {
		if _, attached := h.attached.Get(c); !attached {
			wrapRequestHeaders(c, 0, anyCloneWatch, func(next colly.RequestCallback) colly.RequestCallback { return cloneWatch{c, next}.call })
		}
	}
}

// cloneWatch stands around one of a plain clone's OnRequestHeaders.
type cloneWatch struct {
	clone *colly.Collector
	next  colly.RequestCallback
}

var anyCloneWatch colly.RequestCallback = cloneWatch{}.call

func (w cloneWatch) call(r *colly.Request) {
	h, _ := Find(w.clone)
	if h == nil || h.visits.byRequest(r) != nil { // it has been attached since
		w.next(r)
		return
	}
	slot, _ := clientSlotOf(w.clone)
	turn, waited := h.cloneTurns.Get(r.URL)
	if !waited {
		turn = h.bind(slot).reserve(w.clone, r)
		h.cloneTurns.Put(r.URL, turn)
	}
	returned := false
	defer func() {
		if !returned || r.IsAbort() {
			turn.Cancel()
		}
	}()
	w.next(r)
	returned = true
	h.bind(slot) // it may have replaced the transport
}
