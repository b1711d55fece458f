package redislimit_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/collycrawl/collycrawl/internal/testsite"
	"github.com/collycrawl/collycrawl/internal/testsite/worker"
	"github.com/collycrawl/collycrawl/limits"
	"github.com/collycrawl/collycrawl/limits/internal/pace"
	"github.com/collycrawl/collycrawl/limits/redislimit"
)

func TestFailures(t *testing.T) {
	together(t, map[string]func(*testing.T){
		"a process is killed in its turn":          killedInItsTurn,
		"Redis restarts under real processes":      restartUnderProcesses,
		"Redis restarts during a hold":             restartDuringAHold,
		"a hold is put back for a new member":      holdIsPutBack,
		"a restart that only one member notices":   restartThatOneNotices,
		"a host first met during an outage":        hostFirstMetDuringAnOutage,
		"Redis falls silent":                       redisFallsSilent,
		"Redis is full":                            redisIsFull,
		"a record is damaged":                      recordIsDamaged,
		"a closed store is an outage if it's used": closedStore,
	})
}

func startWorker(s *site, server *testsite.Redis, i, pages int) *worker.Process {
	p, err := worker.Start(s.t.Context(), worker.Job{RedisURL: server.URL(), URLs: s.pages(i, pages)})
	must(s.t, err)
	return p
}

// startWorkers returns once every worker has had a turn. wait returns their logs.
func startWorkers(s *site, server *testsite.Redis, count, pagesEach int) (wait func() []string) {
	var workers []*worker.Process
	for i := range count {
		workers = append(workers, startWorker(s, server, i, pagesEach))
	}
	for i := range count {
		eventually(s.t, "a worker's first page", func() bool { return len(s.Arrivals().Where(from(i))) > 0 })
	}
	return func() (logs []string) {
		for i, p := range workers {
			log, err := p.Wait()
			must(s.t, err)
			logs = append(logs, log)
			if got := len(s.Arrivals().Where(from(i)).Status(200)); got != pagesEach {
				s.t.Errorf("worker %d read %d pages, want %d", i, got, pagesEach)
			}
		}
		return logs
	}
}

func wantOneOutage(t *testing.T, logs []string) {
	t.Helper()
	for _, log := range logs {
		if strings.Count(log, `"warn","event":"store-lost"`) != 1 || strings.Count(log, `"store-back"`) != 1 {
			t.Errorf("want one warning and one rejoin:\n%s", log)
		}
	}
}

func since(start time.Time) func(testsite.Arrival) bool {
	return func(a testsite.Arrival) bool { return a.At.After(start) }
}

// wantAlonePace checks that each member sent at most one request a second.
func (s *site) wantAlonePace(got testsite.Arrivals, members int) {
	s.t.Helper()
	for i := range members {
		s.wantPace(got.Where(from(i)), time.Second)
	}
}

func killedInItsTurn(t *testing.T) {
	server := testsite.StartRedis(t)
	s := newSite(t, testsite.Routes{"/9/0": testsite.Slow(time.Hour, nil)})
	victim := startWorker(s, server, 9, 1)
	s.await(1)
	must(t, victim.Kill())
	if _, err := victim.Wait(); err == nil {
		t.Fatal("the victim finished")
	}
	for _, log := range startWorkers(s, server, 3, 5)() {
		if log != "" {
			t.Errorf("a worker logged %s", log)
		}
	}
	got := s.Arrivals()
	if waited := got.Gaps()[0]; waited < pace.LeaseTime-time.Second {
		t.Errorf("the victim held its turn for only %v", waited)
	}
	s.wantPace(got, 100*ms)
}

func restartUnderProcesses(t *testing.T) {
	server, s := testsite.StartRedis(t), newSite(t, testsite.Page())
	wait := startWorkers(s, server, 3, 30)
	server.Stop()
	lost := time.Now().Add(500 * ms) // a turn may have been granted just before
	eventually(t, "requests without Redis", func() bool { return len(s.Arrivals().Where(since(lost))) >= 7 })
	alone := s.Arrivals().Where(since(lost))
	must(t, server.Start())
	wantOneOutage(t, wait())
	s.wantAlonePace(alone, 3)
	s.wantPace(s.Arrivals(), 100*ms)
}

func restartDuringAHold(t *testing.T) {
	server := testsite.StartRedis(t)
	s := newSite(t, testsite.Routes{"/0/8": testsite.InTurn(testsite.Throttle("10"), testsite.Page())})
	wait := startWorkers(s, server, 3, 14)
	eventually(t, "the refusal", func() bool { return len(s.Arrivals().Status(429)) > 0 })
	time.Sleep(1500 * ms) // every worker has asked for a turn since
	server.Stop()
	time.Sleep(4 * time.Second)
	must(t, server.Start())
	wantOneOutage(t, wait())
	got := s.Arrivals()
	if got.InsideHold(10*time.Second) > 0 {
		t.Errorf("gaps: %v", got.Gaps())
	}
	s.wantPace(got.Where(since(got.Status(429)[0].At)), 200*ms)
}

func holdIsPutBack(t *testing.T) {
	server, s := testsite.StartRedis(t), newSite(t, testsite.Throttle("100"))
	ctx := limits.WithPatience(t.Context(), 10*time.Second)
	if err := onRedis(t, server.URL(), 1)[0].get(ctx, s.url); !errors.Is(err, limits.ErrThrottled) {
		t.Fatalf("got %v", err)
	}
	server.Stop()
	must(t, server.Start())
	client := connect(t, server.Addr)
	eventually(t, "the hold", func() bool { return strings.Contains(client.Get(ctx, hostKey).Val(), "retry-after") })
	if err := onRedis(t, server.URL(), 1)[0].get(ctx, s.url); !errors.Is(err, limits.ErrDeferred) {
		t.Errorf("got %v", err)
	}
}

// The second member sees no error, only that the records are gone.
func restartThatOneNotices(t *testing.T) {
	server, s := testsite.StartRedis(t), newSite(t, testsite.Page())
	link := newRelay(t, server.Addr)
	c := append(onRedis(t, "redis://"+link.addr, 1), onRedis(t, server.URL(), 1)...)
	wait := c.start(s, 12)
	s.await(6)
	link.setCut(true)
	must(t, connect(t, server.Addr).FlushAll(t.Context()).Err())
	flushed := time.Now()
	eventually(t, "the warning", func() bool { return c[0].logged("store-lost") > 0 })
	link.setCut(false)
	wait()
	c[:1].wantOutages(t, 1)
	c[1:].wantOutages(t, 0)
	s.wantPace(s.Arrivals(), 100*ms)
	if next := s.Arrivals().Where(from(1)).Where(since(flushed.Add(500 * ms)))[0]; next.At.Sub(flushed) < 2*time.Second {
		t.Errorf("the member that saw no error went on %v after the restart", next.At.Sub(flushed))
	}
}

func hostFirstMetDuringAnOutage(t *testing.T) {
	server, s := testsite.StartRedis(t), newSite(t, testsite.Page())
	c, client := onRedis(t, server.URL(), 4), connect(t, server.Addr)
	eventually(t, "four seats", func() bool {
		return strings.Count(client.Get(t.Context(), "collycrawl:v1:/members").Val(), `"n"`) == 4
	})
	time.Sleep(300 * ms) // the last answer is on its way
	server.Stop()
	wait := c[:3].start(s, 3)
	c[3].readWhenDue(t, s.pages(3, 3))
	wait()
	c.wantOutages(t, 1)
	s.wantAlonePace(s.Arrivals(), 4)
	s.wantPace(s.Arrivals(), 100*ms)
}

// wantRideOut breaks Redis in the middle of a crawl, and mends it once the members have gone on without it.
func wantRideOut(t *testing.T, c crew, breakIt, mendIt func()) {
	t.Helper()
	s := newSite(t, testsite.Page())
	wait := c.start(s, 16)
	s.await(4)
	breakIt()
	lost := time.Now().Add(500 * ms)
	eventually(t, "requests without Redis", func() bool { return len(s.Arrivals().Where(since(lost))) >= 3 })
	alone := s.Arrivals().Where(since(lost))
	mendIt()
	wait()
	s.wantAlonePace(alone, len(c))
	s.wantPace(s.Arrivals(), 100*ms)
	for _, m := range c {
		wantOneOutage(t, []string{m.log.String()})
	}
}

// A client with go-redis' defaults waits and retries for much longer than a Limiter can.
func redisFallsSilent(t *testing.T) {
	link := newRelay(t, testsite.StartRedis(t).Addr)
	var c crew
	for range 2 {
		store, err := redislimit.New(t.Context(), connect(t, link.addr))
		must(t, err)
		t.Cleanup(func() { _ = store.Close() })
		c = append(c, newMember(t, limits.WithStore(store)))
	}
	wantRideOut(t, c, func() { link.silent.Store(true) }, func() { link.silent.Store(false) })
}

func redisIsFull(t *testing.T) {
	server := testsite.StartRedis(t)
	client := connect(t, server.Addr)
	limitMemory := func(bytes string) func() {
		return func() { must(t, client.ConfigSet(t.Context(), "maxmemory", bytes).Err()) }
	}
	wantRideOut(t, onRedis(t, server.URL(), 2), limitMemory("1"), limitMemory("0"))
}

func recordIsDamaged(t *testing.T) {
	server := testsite.StartRedis(t)
	c, client := onRedis(t, server.URL(), 2), connect(t, server.Addr)
	wantRideOut(t, c,
		func() { must(t, client.Set(t.Context(), hostKey, "not JSON", 0).Err()) },
		func() { must(t, client.Del(t.Context(), hostKey).Err()) })
	if log := c[0].log.String(); !strings.Contains(log, siteHost+": the shared record is damaged") {
		t.Errorf("the warning does not name the cause: %s", log)
	}
}

func closedStore(t *testing.T) {
	store, s := open(t, testsite.StartRedis(t).URL()), newSite(t, testsite.Page())
	c := crew{newMember(t, limits.WithStore(store))}
	c.read(s, 2)
	must(t, store.Close())
	time.Sleep(1500 * ms)
	c.wantOutages(t, 0)
	c.read(s, 2)
	c.wantOutages(t, 1)
	s.wantAlonePace(s.Arrivals()[1:], 1)
}
