package scheduler_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/internal/queue/scheduler"
	"github.com/collycrawl/collycrawl/limits"
	"github.com/collycrawl/collycrawl/progress"
)

// course is a job's own state: the host that its next turn is on, and its turns so far.
type course struct {
	host  string
	turns int
}

type job = scheduler.Task[course]

// queue is a Scheduler with its store.
type queue struct {
	*scheduler.Scheduler[course]
	store scheduler.MemoryStore
}

func newQueue(cfg scheduler.Config) *queue {
	q := &queue{}
	cfg.MaxRunning = cmp.Or(cfg.MaxRunning, cfg.Workers)
	if cfg.TryTurn == nil {
		cfg.TryTurn = dueAt(func(string) time.Time { return time.Time{} })
	}
	if cfg.Parallel == nil {
		cfg.Parallel = func(string) int { return 1 }
	}
	if cfg.Pin == nil {
		cfg.Pin = func(string) func() { return func() {} }
	}
	q.Scheduler = scheduler.New[course](&q.store, cfg)
	return q
}

func (q *queue) add(j frontier.Job) {
	j.Lane = cmp.Or(j.Lane, frontier.Bulk)
	_ = q.store.Add(j) // it never fails
	q.Added(j.Host, j.Lane, 1)
}

func (q *queue) run(ctx context.Context, t *testing.T, do func(*job) scheduler.Next) {
	if err := q.Run(ctx, do); err != nil {
		t.Error(err)
	}
}

// dueAt gives turns as a Limiter does, to hosts that are due from the given time.
func dueAt(due func(host string) time.Time) func(context.Context, string, func(string)) (*limits.Turn, time.Time, error) {
	return func(_ context.Context, host string, _ func(string)) (*limits.Turn, time.Time, error) {
		if at := due(host); at.After(time.Now()) {
			return nil, at, nil
		}
		return nil, time.Time{}, nil
	}
}

// model is a random crawl, and its own account of what the scheduler gave out.
type model struct {
	t        *testing.T
	cfg      scheduler.Config
	queue    *queue
	parallel int
	pins     atomic.Int64
	hosts    []string

	mu                  sync.Mutex
	random              *rand.Rand
	added               []frontier.Job
	due                 map[string]time.Time
	running             map[string]int
	started, ended      map[frontier.Key]int
	charged, leftOutFor map[string]int
}

func (m *model) add() {
	m.mu.Lock()
	r, host := m.random, m.hosts[m.random.IntN(len(m.hosts))]
	item := frontier.Job{
		Host: host, Key: frontier.Key(len(m.added)), URL: fmt.Sprint("http://", host, "/", strings.Repeat("é", r.IntN(3)*r.IntN(3000)), r.IntN(99)),
		Depth: r.IntN(300), Lane: []string{frontier.Bulk, frontier.Discovered}[r.IntN(2)], Data: []byte(host), Named: r.IntN(2) == 0, Start: r.IntN(2) == 0,
		FoundOn: strings.Repeat(host, len(m.added)/7%3),
	}
	m.added = append(m.added, item)
	m.mu.Unlock()
	m.queue.add(item)
}

func (m *model) pace(host string) time.Time {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.due[host]
}

func (m *model) overCap(item frontier.Job) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.giveOut(item)
	m.ended[item.Key]++
	m.leftOutFor[progress.Scope(item.Host)]++
}

func (m *model) giveOut(item frontier.Job) {
	m.started[item.Key]++
	if !reflect.DeepEqual(item, m.added[item.Key]) {
		m.t.Errorf("got %+v for %+v", item, m.added[item.Key])
	}
}

func (m *model) turn(j *job) scheduler.Next {
	if j.OverCap {
		m.overCap(j.Job)
		return scheduler.Done
	}
	for behind := false; ; {
		if _, err := j.Wait(cmp.Or(j.Work.host, j.Host), behind); err != nil {
			m.t.Error(err)
		}
		pause, links := m.begin(j)
		time.Sleep(pause)
		for range links {
			m.add()
		}
		next, waits, back := m.end(j)
		if behind = back; !waits {
			return next
		}
	}
}

func (m *model) begin(j *job) (pause time.Duration, links int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if j.Work.turns++; j.Work.turns == 1 {
		j.Work.host = j.Host
		m.giveOut(j.Job)
		m.charged[progress.Scope(j.Host)]++
	}
	m.running[""]++
	m.running[j.Work.host]++
	if m.running[""] > m.cfg.Workers || m.running[j.Work.host] > m.parallel || m.cfg.Cap > 0 && m.charged[progress.Scope(j.Host)] > m.cfg.Cap {
		m.t.Errorf("past a bound: running %v, charged %v", m.running, m.charged)
	}
	if len(m.added) < 150 {
		links = m.random.IntN(3)
	}
	return time.Duration(m.random.IntN(3)) * 70 * time.Millisecond, links
}

func (m *model) end(j *job) (next scheduler.Next, waits, behind bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	host := j.Work.host
	m.running[""]--
	m.running[host]--
	m.due[host] = time.Now().Add(time.Duration(m.random.IntN(3)) * 700 * time.Millisecond)
	switch m.random.IntN(8) {
	case 0:
		j.Work.host = j.Host
		return scheduler.Again, false, false
	case 1:
		return next, true, true
	case 2:
		j.Work.host = m.hosts[m.random.IntN(len(m.hosts))]
		return next, true, m.random.IntN(2) == 0
	case 3:
		m.charged[progress.Scope(j.Host)]--
		next = scheduler.Unrequested
	}
	m.ended[j.Key]++
	return next, false, false
}

func TestEveryItemEndsOrIsOverTheCapExactlyOnceWithinTheBounds(t *testing.T) {
	for seed := range uint64(200) {
		synctest.Test(t, func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 2))
			m := &model{
				t: t, random: r, hosts: []string{"a.test", "www.a.test", "x.a.test", "b.test", "c.test"}[:1+r.IntN(5)],
				due: map[string]time.Time{}, running: map[string]int{}, started: map[frontier.Key]int{}, ended: map[frontier.Key]int{},
				charged: map[string]int{}, leftOutFor: map[string]int{},
			}
			m.parallel = 1 + r.IntN(4)
			m.cfg = scheduler.Config{Workers: 1 + r.IntN(8), Cap: r.IntN(3) * r.IntN(20), TryTurn: dueAt(m.pace), Parallel: func(string) int { return m.parallel }, Pin: func(string) func() {
				m.pins.Add(1)
				return func() { m.pins.Add(-1) }
			}}
			m.queue = newQueue(m.cfg)
			for range r.IntN(30) {
				m.add()
			}
			m.queue.run(t.Context(), t, m.turn) // synctest fails a Run that would never end
			if synctest.Wait(); m.pins.Load() != 0 || m.queue.Size() != 0 {
				t.Errorf("seed %d: %d hosts stay pinned, and %d jobs wait", seed, m.pins.Load(), m.queue.Size())
			}

			for _, item := range m.added {
				if m.started[item.Key] != 1 || m.ended[item.Key] != 1 {
					t.Fatalf("seed %d: item %d began %d times and ended %d times", seed, item.Key, m.started[item.Key], m.ended[item.Key])
				}
			}
			for scope, n := range m.leftOutFor {
				if m.charged[scope] != m.cfg.Cap {
					t.Errorf("seed %d: %s left out %d with %d of its cap of %d used", seed, scope, n, m.charged[scope], m.cfg.Cap)
				}
			}
		})
	}
}

func TestARetryGoesBehindWhatWaitsAndAheadOfWhatComesLater(t *testing.T) {
	f := newQueue(scheduler.Config{Workers: 1})
	add := func(name string) { f.add(frontier.Job{Host: "a.test", URL: name}) }
	add("retried")
	add("waiting")
	var order []string
	f.run(t.Context(), t, func(j *job) scheduler.Next {
		if order = append(order, j.URL); len(order) == 1 {
			_, _ = j.Wait(j.Host, true)
			order = append(order, j.URL)
		} else if j.URL == "waiting" {
			add("later")
		}
		return scheduler.Done
	})
	if want := []string{"retried", "waiting", "retried", "later"}; !slices.Equal(order, want) {
		t.Errorf("got %v, want %v", order, want)
	}
}

func TestABusyHostCannotKeepTheOnlyWorkerFromANewOne(t *testing.T) {
	f := newQueue(scheduler.Config{Workers: 1})
	for range 100 {
		f.add(frontier.Job{Host: "busy.test"})
	}
	f.add(frontier.Job{Host: "new.test"})
	var order []string
	f.run(t.Context(), t, func(j *job) scheduler.Next {
		order = append(order, j.Host)
		return scheduler.Done
	})
	if place := slices.Index(order, "new.test"); place < 0 || place > 20 {
		t.Errorf("the new host had turn %d", place)
	}
}

func TestAnEndedRunStartsNothingAndTheNextGoesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		due := time.Now().Add(time.Hour)
		f := newQueue(scheduler.Config{Workers: 1, TryTurn: dueAt(func(string) time.Time { return due })})
		f.add(frontier.Job{Host: "a.test"})
		var started []time.Time
		note := func(*job) scheduler.Next {
			started = append(started, time.Now())
			return scheduler.Done
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		f.run(ctx, t, note)
		f.run(t.Context(), t, note)
		if len(started) != 1 || !started[0].Equal(due) {
			t.Errorf("started at %v, want only at %v", started, due)
		}
	})
}

func TestStalledTasksLeaveTheirPlacesUpToABound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newQueue(scheduler.Config{Workers: 2, MaxRunning: 5})
		for i := range 9 {
			f.add(frontier.Job{Host: fmt.Sprint(i, ".test")})
		}
		var started atomic.Int64
		go func() {
			for _, want := range []int64{2, 4, 5, 5} {
				if synctest.Wait(); started.Load() != want {
					t.Errorf("%d have started, want %d", started.Load(), want)
				}
				time.Sleep(501 * time.Millisecond)
			}
		}()
		f.run(t.Context(), t, func(*job) scheduler.Next {
			started.Add(1)
			time.Sleep(time.Minute)
			return scheduler.Done
		})
	})
}

func TestParkedTasksAreBoundedAndAStopEndsThem(t *testing.T) {
	for hosts, want := range map[int]int64{1: 256, 10_000: 4096} {
		synctest.Test(t, func(t *testing.T) {
			never := time.Now().Add(time.Hour)
			f := newQueue(scheduler.Config{Workers: 1, TryTurn: dueAt(func(host string) time.Time { return map[string]time.Time{"held.test": never}[host] })})
			for i := range 10_000 {
				f.add(frontier.Job{Host: fmt.Sprint(i%hosts, ".test")})
			}
			var stopped atomic.Int64
			time.AfterFunc(time.Minute, f.Stop)
			f.run(t.Context(), t, func(j *job) scheduler.Next {
				if _, err := j.Wait("held.test", false); errors.Is(err, scheduler.ErrStopped) {
					stopped.Add(1)
					return scheduler.Again
				}
				return scheduler.Done
			})
			if stopped.Load() != want || f.Size() != 10_000 {
				t.Errorf("%d hosts: %d were parked, want %d; %d are left", hosts, stopped.Load(), want, f.Size())
			}
			ended := 0
			f.run(t.Context(), t, func(j *job) scheduler.Next {
				_, _ = j.Wait("held.test", false)
				ended++
				return scheduler.Done
			})
			if ended != 10_000 {
				t.Errorf("%d hosts: the next run ended %d", hosts, ended)
			}
		})
	}
}
