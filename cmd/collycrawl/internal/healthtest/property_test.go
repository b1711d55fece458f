package healthtest

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/collycrawl/collycrawl/internal/testsite"
	"github.com/collycrawl/collycrawl/limits"
)

// spell is a time in which a host gives every request to trouble.
type spell struct {
	from, to time.Duration // after the host's first page
	trouble  http.HandlerFunc
	wait     time.Duration // that it states
}

// moodyHost has its first spell after it has served a page, and none that outlasts a client's patience.
type moodyHost struct {
	spells []spell
	broken map[string]http.HandlerFunc

	mu              sync.Mutex
	first, notUntil time.Time
	insideAWait     int
}

func newMoodyHost(dice *rand.Rand, pages int) *moodyHost {
	h := &moodyHost{broken: map[string]http.HandlerFunc{}}
	at := 200 * ms
	for range dice.IntN(4) {
		s := spell{from: at + time.Duration(dice.Int64N(int64(3*second)))}
		s.to = s.from + time.Duration(dice.Int64N(int64(40*second)))
		troubles := []http.HandlerFunc{status(502), status(503), status(522), status(403), testsite.Reset, challenges["AWS"], challenges["Anubis"]}
		s.trouble = troubles[dice.IntN(len(troubles))]
		if dice.IntN(3) == 0 {
			s.wait = time.Duration(1+dice.IntN(20)) * second
			s.to, s.trouble = s.from+s.wait, status([]int{429, 503, 403, 502}[dice.IntN(4)], "Retry-After", fmt.Sprint(s.wait.Seconds()))
		}
		h.spells, at = append(h.spells, s), s.to
	}
	for range dice.IntN(4) {
		first, answer := 2+dice.IntN(pages), status([]int{404, 403, 500, 503}[dice.IntN(4)])
		for i := range 1 + dice.IntN(8) {
			h.broken[fmt.Sprint("/", first+i)] = answer
		}
	}
	return h
}

func (h *moodyHost) answer(path string) http.HandlerFunc {
	h.mu.Lock()
	defer h.mu.Unlock()
	now := time.Now()
	if h.first.IsZero() {
		h.first = now
	}
	if now.Before(h.notUntil) {
		h.insideAWait++
	}
	for _, s := range h.spells {
		if age := now.Sub(h.first); age >= s.from && age < s.to {
			h.notUntil = now.Add(s.wait)
			return s.trouble
		}
	}
	if answer := h.broken[path]; answer != nil {
		return answer
	}
	return page
}

func TestWhateverTheSitesDoEveryPageIsDeliveredOnceAndNothingArrivesEarly(t *testing.T) {
	const hosts, each = 3, 40
	urls := onHosts("h%d.test", hosts, each)
	for i := range hosts {
		urls[i] = strings.TrimSuffix(urls[i], "0") // each begins with its root
	}
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			var sites sync.Map
			withEachClient(t, func(r *run) http.Handler {
				dice, site := rand.New(rand.NewPCG(seed, 11)), map[string]*moodyHost{}
				for i := range hosts {
					site[fmt.Sprintf("h%d.test", i)] = newMoodyHost(dice, each)
				}
				sites.Store(r, site)
				return testsite.Routes{"*": func(w http.ResponseWriter, req *http.Request) { site[req.Host].answer(req.URL.Path)(w, req) }}
			}, func(r *run) {
				r.read(urls, limits.WithParallel(1+int(seed%3)))
				stored, _ := sites.Load(r)
				site := stored.(map[string]*moodyHost)
				var served []string
				for _, u := range urls {
					if host, path, _ := strings.Cut(strings.TrimPrefix(u, "http://"), "/"); site[host].broken["/"+path] == nil {
						served = append(served, u)
					}
				}
				r.wantDelivered(served)
				for name, host := range site {
					atMost(r, name+": early", r.Arrivals().Host(name).Early(50*ms), 0)
					atMost(r, name+": inside a stated wait", host.insideAWait, 0)
				}
			})
		})
	}
}
