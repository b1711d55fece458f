// Package testsite serves sites for tests and benchmarks, and judges politeness
// by when requests arrive on the server's side.
package testsite

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// Tolerance is how much sooner than the pace allows a run of arrivals may end.
const Tolerance = 30 * time.Millisecond

const longestRun = 20

// Arrival is one request as the server saw it.
type Arrival struct {
	At     time.Time
	Method string
	Host   string // with its port, if the request named one
	Path   string // with its query
	Header http.Header
	Status int
}

// Log records arrivals. Its zero value is ready for use.
type Log struct {
	mu       sync.Mutex
	arrivals Arrivals
}

// Record returns a handler that logs each request and passes it to next.
func (l *Log) Record(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		l.mu.Lock()
		index := len(l.arrivals)
		l.arrivals = append(l.arrivals, Arrival{time.Now(), r.Method, r.Host, r.URL.RequestURI(), r.Header, http.StatusOK})
		l.mu.Unlock()
		next.ServeHTTP(&statusWriter{w, l, index}, r)
	})
}

// Arrivals returns what has arrived so far, in order.
func (l *Log) Arrivals() Arrivals {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.arrivals)
}

type statusWriter struct {
	http.ResponseWriter
	log   *Log
	index int
}

func (w *statusWriter) WriteHeader(status int) {
	w.log.mu.Lock()
	w.log.arrivals[w.index].Status = status
	w.log.mu.Unlock()
	w.ResponseWriter.WriteHeader(status)
}

func (w *statusWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// Arrivals is a list of requests in the order in which they came.
type Arrivals []Arrival

// Where keeps the arrivals that pass the test.
func (a Arrivals) Where(keep func(Arrival) bool) Arrivals {
	return slices.DeleteFunc(slices.Clone(a), func(one Arrival) bool { return !keep(one) })
}

// Host keeps the requests to one host.
func (a Arrivals) Host(host string) Arrivals {
	return a.Where(func(one Arrival) bool { return one.Host == host })
}

// Path keeps the requests for one path.
func (a Arrivals) Path(path string) Arrivals {
	return a.Where(func(one Arrival) bool { return one.Path == path })
}

// Status keeps the requests that got one status.
func (a Arrivals) Status(status int) Arrivals {
	return a.Where(func(one Arrival) bool { return one.Status == status })
}

// Pages leaves out robots.txt, sitemaps and well-known files.
func (a Arrivals) Pages() Arrivals {
	return a.Where(func(one Arrival) bool {
		return one.Path != "/robots.txt" && !strings.HasPrefix(one.Path, "/sitemap") && !strings.HasPrefix(one.Path, "/.well-known/")
	})
}

// Paths lists the paths in order.
func (a Arrivals) Paths() []string {
	paths := make([]string, len(a))
	for i, one := range a {
		paths[i] = one.Path
	}
	return paths
}

// Gaps lists the time from each arrival to the next.
func (a Arrivals) Gaps() []time.Duration {
	var gaps []time.Duration
	for i := 1; i < len(a); i++ {
		gaps = append(gaps, a[i].At.Sub(a[i-1].At))
	}
	return gaps
}

// Span is the time from the first arrival to the last.
func (a Arrivals) Span() time.Duration {
	if len(a) == 0 {
		return 0
	}
	return a[len(a)-1].At.Sub(a[0].At)
}

// Early counts the arrivals that end a run of up to 20 which took more than
// Tolerance less than the interval allows.
func (a Arrivals) Early(interval time.Duration) int {
	early := 0
	for end := range a {
		for start := max(0, end-longestRun+1); start < end; start++ {
			if a[end].At.Sub(a[start].At) < time.Duration(end-start)*interval-Tolerance {
				early++
				break
			}
		}
	}
	return early
}

// PaceUsed is the share of the pace that the interval allows which was used.
func (a Arrivals) PaceUsed(interval time.Duration) float64 {
	return float64(len(a)-1) * interval.Seconds() / a.Span().Seconds()
}

// InsideHold counts the requests that came less than hold after a 429 or 503.
func (a Arrivals) InsideHold(hold time.Duration) int {
	inside := 0
	var until time.Time
	for _, one := range a {
		if one.At.Before(until) {
			inside++
		}
		if one.Status == http.StatusTooManyRequests || one.Status == http.StatusServiceUnavailable {
			until = one.At.Add(hold)
		}
	}
	return inside
}
