package redislimit_test

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/rs/zerolog"

	"github.com/collycrawl/collycrawl/internal/testsite"
	"github.com/collycrawl/collycrawl/internal/testsite/worker"
	"github.com/collycrawl/collycrawl/limits"
	"github.com/collycrawl/collycrawl/limits/redislimit"
)

const (
	ms       = time.Millisecond
	siteHost = "127.0.0.1"
	hostKey  = "collycrawl:v1:" + siteHost
)

func TestMain(m *testing.M) {
	if !worker.Child() {
		logging.Disable()
		m.Run()
	}
}

// together runs subtests all at once. They mostly sleep, and t.Parallel would run only one for each core.
func together(t *testing.T, tests map[string]func(*testing.T)) {
	var wg sync.WaitGroup
	for name, test := range tests {
		wg.Go(func() { t.Run(name, test) })
		time.Sleep(50 * ms) // starting is the busy part
	}
	wg.Wait()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(40 * time.Second); !happened(); time.Sleep(10 * ms) {
		if time.Now().After(deadline) {
			t.Fatal("waited in vain for " + what)
		}
	}
}

func open(t *testing.T, url string, opts ...redislimit.Option) *redislimit.Store {
	t.Helper()
	store, err := redislimit.Open(t.Context(), url, opts...)
	must(t, err)
	t.Cleanup(func() { _ = store.Close() })
	return store
}

func connect(t *testing.T, addr string) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: addr})
	t.Cleanup(func() { _ = client.Close() })
	return client
}

// site is a server on loopback that logs what arrives.
type site struct {
	testsite.Log
	t      *testing.T
	url    string
	stalls *stalls
}

func newSite(t *testing.T, handler http.Handler) *site {
	s := &site{t: t, stalls: watchStalls(t)}
	server := httptest.NewServer(s.Record(handler))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

// pages are those of the i-th member.
func (s *site) pages(i, n int) []string { return testsite.Numbered(fmt.Sprintf("%s/%d/", s.url, i), n) }

func from(i int) func(testsite.Arrival) bool {
	return func(a testsite.Arrival) bool { return strings.HasPrefix(a.Path, fmt.Sprintf("/%d/", i)) }
}

func (s *site) await(arrivals int) {
	s.t.Helper()
	eventually(s.t, fmt.Sprint(arrivals, " arrivals"), func() bool { return len(s.Arrivals()) >= arrivals })
}

// wantPace fails if any of the arrivals is early. One that a busy machine
// delivered late makes the next ones look early, so a run counts from when its
// first request may have been sent.
func (s *site) wantPace(got testsite.Arrivals, interval time.Duration) {
	s.t.Helper()
	for first := range got {
		run := slices.Clone(got[first:])
		run[0].At = run[0].At.Add(-20*ms - s.stalls.before(run[0].At))
		for n := 1; n < len(run); n++ {
			if (testsite.Arrivals{run[0], run[n]}).Early(time.Duration(n)*interval) > 0 {
				s.t.Errorf("arrival %d is early at an interval of %v; gaps: %v", first+n, interval, got.Gaps())
				return
			}
		}
	}
}

// stalls notes when, and for how long, this process was kept from running.
type stalls struct {
	mu      sync.Mutex
	lengths map[time.Time]time.Duration // by their start
}

func watchStalls(t *testing.T) *stalls {
	s := &stalls{lengths: map[time.Time]time.Duration{}}
	go func() {
		for t.Context().Err() == nil {
			start := time.Now()
			time.Sleep(5 * ms)
			if late := time.Since(start) - 5*ms; late > 3*ms {
				s.mu.Lock()
				s.lengths[start] = late
				s.mu.Unlock()
			}
		}
	}()
	return s
}

// before returns the time lost in the 100 ms up to at.
func (s *stalls) before(at time.Time) (lost time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for start, length := range s.lengths {
		if start.Before(at) && at.Sub(start) < length+100*ms {
			lost += length
		}
	}
	return lost
}

// member is one client of a crew.
type member struct {
	*limits.Limiter
	client *http.Client
	log    *logBuffer
}

func newMember(t *testing.T, opts ...limits.Option) *member {
	log := &logBuffer{}
	m := &member{Limiter: limits.New(append(opts, limits.WithLogger(zerolog.New(log)))...), log: log}
	return m.withOwnTransport(t)
}

func (m member) withOwnTransport(t *testing.T) *member {
	m.client = &http.Client{Transport: &limits.Transport{Limiter: m.Limiter, Base: &http.Transport{}}}
	t.Cleanup(m.client.CloseIdleConnections)
	return &m
}

func (m *member) get(ctx context.Context, url string) error { return worker.Read(ctx, m.client, url) }

func (m *member) logged(event string) int { return strings.Count(m.log.String(), `"`+event+`"`) }

type crew []*member

func inProcess(t *testing.T, size int, opts ...limits.Option) crew {
	c := crew{newMember(t, opts...)}
	for len(c) < size {
		c = append(c, c[0].withOwnTransport(t))
	}
	return c
}

func onRedis(t *testing.T, url string, size int, opts ...limits.Option) (c crew) {
	for range size {
		c = append(c, newMember(t, append(opts, limits.WithStore(open(t, url)))...))
	}
	return c
}

// start has each member read its pages one after another. wait fails on any loss.
func (c crew) start(s *site, pagesEach int) (wait func()) {
	ctx, cancel := context.WithTimeout(s.t.Context(), time.Minute)
	var wg sync.WaitGroup
	for i, m := range c {
		wg.Go(func() {
			for _, url := range s.pages(i, pagesEach) {
				if err := m.get(ctx, url); err != nil {
					s.t.Errorf("lost a page: %v", err)
				}
			}
		})
	}
	wait = func() { wg.Wait(); cancel() }
	s.t.Cleanup(wait)
	return wait
}

func (c crew) read(s *site, pagesEach int) { c.start(s, pagesEach)() }

func (c crew) wantOutages(t *testing.T, each int) {
	t.Helper()
	for i, m := range c {
		if got := m.logged("store-lost"); got != each {
			t.Errorf("member %d warned of %d outages, want %d:\n%s", i, got, each, m.log)
		}
	}
}

type logBuffer struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.String()
}
