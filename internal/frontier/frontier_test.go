package frontier_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/collycrawl/collycrawl/internal/frontier"
	"github.com/collycrawl/collycrawl/limits"
	"github.com/collycrawl/collycrawl/progress"
)

// course is a job's own state: the host that its next turn is on, and its turns so far.
type course struct {
	host  string
	turns int
}

type job = frontier.Job[course]

func free(string) limits.HostStatus { return limits.HostStatus{} }

// model is a random crawl, and its own account of what the frontier gave out.
type model struct {
	t        *testing.T
	cfg      frontier.Config
	frontier *frontier.Frontier[course]
	hosts    []string

	mu                  sync.Mutex
	random              *rand.Rand
	added               []frontier.Item
	due                 map[string]time.Time
	running             map[string]int
	started, ended      map[uint64]int
	charged, leftOutFor map[string]int
}

func (m *model) add() {
	m.mu.Lock()
	r, host := m.random, m.hosts[m.random.IntN(len(m.hosts))]
	item := frontier.Item{
		ID: uint64(len(m.added)), URL: fmt.Sprint("http://", host, "/", strings.Repeat("é", r.IntN(3)*r.IntN(3000)), r.IntN(99)),
		Depth: r.IntN(300), Bulk: r.IntN(2) == 0, Named: r.IntN(2) == 0, Start: r.IntN(2) == 0,
	}
	m.added = append(m.added, item)
	m.mu.Unlock()
	if !m.frontier.Add(host, item, func() {}) {
		m.t.Error("an item was refused before the end")
	}
}

func (m *model) pace(host string) limits.HostStatus {
	m.mu.Lock()
	defer m.mu.Unlock()
	return limits.HostStatus{Due: m.due[host], Interval: 50 * time.Millisecond}
}

func (m *model) overCap(host string, item frontier.Item) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.giveOut(item)
	m.ended[item.ID]++
	m.leftOutFor[progress.Scope(host)]++
}

func (m *model) giveOut(item frontier.Item) {
	if m.started[item.ID]++; item != m.added[item.ID] {
		m.t.Errorf("got %+v for %+v", item, m.added[item.ID])
	}
}

func (m *model) turn(j *job) frontier.Next {
	pause, links := m.begin(j)
	time.Sleep(pause)
	for range links {
		m.add()
	}
	return m.end(j)
}

func (m *model) begin(j *job) (pause time.Duration, links int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if j.Work.turns++; j.Work.turns == 1 {
		j.Work.host = j.Host
		m.giveOut(j.Item)
		m.charged[progress.Scope(j.Host)]++
	}
	m.running[""]++
	m.running[j.Work.host]++
	if m.running[""] > m.cfg.Workers || m.running[j.Work.host] > m.cfg.Parallel || m.cfg.Cap > 0 && m.charged[progress.Scope(j.Host)] > m.cfg.Cap {
		m.t.Errorf("past a bound: running %v, charged %v", m.running, m.charged)
	}
	if len(m.added) < 150 {
		links = m.random.IntN(3)
	}
	return time.Duration(m.random.IntN(3)) * 70 * time.Millisecond, links
}

func (m *model) end(j *job) (next frontier.Next) {
	m.mu.Lock()
	defer m.mu.Unlock()
	host := j.Work.host
	m.running[""]--
	m.running[host]--
	m.due[host] = time.Now().Add(time.Duration(m.random.IntN(3)) * 700 * time.Millisecond)
	switch m.random.IntN(8) {
	case 0:
		return frontier.Next{Host: host, NotBefore: m.due[host]}
	case 1:
		return frontier.Next{Host: host, Back: true}
	case 2:
		j.Work.host = m.hosts[m.random.IntN(len(m.hosts))]
		return frontier.Next{Host: j.Work.host, Back: m.random.IntN(2) == 0}
	case 3:
		m.charged[progress.Scope(j.Host)]--
		next.Unrequested = true
	}
	m.ended[j.ID]++
	return next
}

func TestEveryItemEndsOrIsOverTheCapExactlyOnceWithinTheBounds(t *testing.T) {
	for seed := range uint64(200) {
		synctest.Test(t, func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 2))
			m := &model{
				t: t, random: r, hosts: []string{"a.test", "www.a.test", "x.a.test", "b.test", "c.test"}[:1+r.IntN(5)],
				due: map[string]time.Time{}, running: map[string]int{}, started: map[uint64]int{}, ended: map[uint64]int{},
				charged: map[string]int{}, leftOutFor: map[string]int{},
			}
			m.cfg = frontier.Config{Workers: 1 + r.IntN(8), Parallel: 1 + r.IntN(4), Cap: r.IntN(3) * r.IntN(20), Pace: m.pace, OverCap: m.overCap}
			m.frontier = frontier.New[course](m.cfg)
			for range r.IntN(30) {
				m.add()
			}
			m.frontier.Run(t.Context(), m.turn) // synctest fails a Run that would never end

			for _, item := range m.added {
				if m.started[item.ID] != 1 || m.ended[item.ID] != 1 {
					t.Fatalf("seed %d: item %d began %d times and ended %d times", seed, item.ID, m.started[item.ID], m.ended[item.ID])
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
	f := frontier.New[course](frontier.Config{Workers: 1, Parallel: 1, Pace: free})
	add := func(name string) { f.Add("a.test", frontier.Item{URL: name}, func() {}) }
	add("retried")
	add("waiting")
	var order []string
	f.Run(t.Context(), func(j *job) frontier.Next {
		if order = append(order, j.URL); len(order) == 1 {
			return frontier.Next{Host: j.Host, Back: true}
		} else if j.URL == "waiting" {
			add("later")
		}
		return frontier.Next{}
	})
	if want := []string{"retried", "waiting", "retried", "later"}; !slices.Equal(order, want) {
		t.Errorf("got %v, want %v", order, want)
	}
}

func TestABusyHostCannotKeepTheOnlyWorkerFromANewOne(t *testing.T) {
	f := frontier.New[course](frontier.Config{Workers: 1, Parallel: 1, Pace: free})
	for range 100 {
		f.Add("busy.test", frontier.Item{}, func() {})
	}
	f.Add("new.test", frontier.Item{}, func() {})
	var order []string
	f.Run(t.Context(), func(j *job) frontier.Next {
		order = append(order, j.Host)
		return frontier.Next{}
	})
	if place := slices.Index(order, "new.test"); place < 0 || place > 20 {
		t.Errorf("the new host had turn %d", place)
	}
}

func TestAnEndedRunStartsNothingAndTakesNoMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		held := limits.HostStatus{Due: time.Now().Add(time.Hour)}
		f := frontier.New[course](frontier.Config{Workers: 1, Parallel: 1, Pace: func(string) limits.HostStatus { return held }})
		f.Add("a.test", frontier.Item{}, func() {})
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		f.Run(ctx, func(*job) frontier.Next {
			t.Error("a job started during a hold")
			return frontier.Next{}
		})
		if f.Add("a.test", frontier.Item{}, func() { t.Error("accept ran") }) {
			t.Error("an item was added after the end")
		}
	})
}
