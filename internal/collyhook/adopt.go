package collyhook

import (
	"cmp"
	"errors"
	"net/http"
	"reflect"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/internal/collyhook/weakmap"
)

// Job returns the Hook for a job of h's crawl.
func (h *Hook) Job() *Hook {
	job := New(h.Crawl.Job())
	job.parent, job.ownClients = h, &weakmap.Map[http.Client, struct{}]{}
	return job
}

// CanAdopt says why a collector that belongs to owner, which may be nil, cannot become a job's.
func (h *Hook) CanAdopt(c *colly.Collector, owner *Hook) error {
	if owner == nil || owner == h {
		return nil
	}
	if _, attached := owner.attached.Get(c); attached {
		return errors.New("extensions: the collector is already attached, to the crawl or to another job; give the job a new one, or c.Clone()")
	}
	return nil
}

// Adopt parts c from the collectors that share its client, since a job's requests are known by
// their client. Those that are left behind, such as earlier clones, come under the crawl's rules.
func (h *Hook) Adopt(c *colly.Collector, owner *Hook) {
	if owner == h {
		return
	}
	slot, _ := clientSlotOf(c)
	rules, _ := limitRulesOf(c)
	if owner = cmp.Or(owner, h.parent); rules.family() == nil {
		rules.adopt(&family{owner, slot})
	}
	owner.bind(slot)
	rules.RLock()
	defer rules.RUnlock()
	owner.setup.Lock()
	defer owner.setup.Unlock()
	backend := rawField(c, "backend")
	own := reflect.New(backend.Type().Elem())
	own.Elem().Set(backend.Elem())
	backend.Set(own)
	slot, _ = clientSlotOf(c)
	h.ownClient(slot)
}

// ownClient gives a job a copy of the slot's client, which the program may have given to other jobs too.
func (h *Hook) ownClient(slot clientSlot) {
	if h.parent == nil {
		return
	}
	if _, own := h.ownClients.Get(*slot); own {
		return
	}
	client := **slot
	if check := client.CheckRedirect; check != nil && sameMethod(check, anyRedirectWatch) {
		watch, _ := errors.AsType[redirectWatch](check(nil, nil))
		client.CheckRedirect = watch.next
	}
	*slot = &client
	h.ownClients.Put(&client, struct{}{})
}

// Error lets a redirectWatch that is asked without a request return itself.
func (redirectWatch) Error() string { return "no request was given" }
