package redislimit_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"go.uber.org/goleak"

	"github.com/collycrawl/collycrawl/internal/testsite"
	"github.com/collycrawl/collycrawl/limits"
	"github.com/collycrawl/collycrawl/limits/redislimit"
)

func TestOpenNamesTheCauseAndNeverThePassword(t *testing.T) {
	server := testsite.StartRedis(t, "--requirepass", "right")
	noScripts := testsite.StartRedis(t, "--user", "default", "on", "nopass", "~*", "&*", "+@all", "-@scripting")
	noLogin := testsite.StartRedis(t, "--rename-command", "AUTH", "", "--rename-command", "HELLO", "")
	nobody, err := testsite.FreeAddress()
	must(t, err)
	for _, c := range []struct {
		url, want string
		bad       bool
	}{
		{"", "must start with", true},
		{"s3cret@" + nobody, "must start with", true},
		{"http://:s3cret@" + nobody, "must start with", true},
		{"redis://:s3cret%zz@" + nobody, "percent-encode", true},
		{"redis://:s3cret/x@" + nobody, "percent-encode", true},
		{"redis://" + nobody + "#s3cret@" + nobody, "percent-encode", true},
		{"redis://" + nobody + "/s3cret@" + nobody, "percent-encode", true},
		{"redis://:s3cret@127.0.0.1:99999", "port", true},
		{"redis://:s3cret@" + nobody + "/x", "database number", true},
		{"redis://" + nobody + "?s3cret=1", "unknown option", true},
		{"redis://:s3cret@" + nobody, "cannot use Redis at " + nobody, false},
		{"redis://:s3cret@" + server.Addr, "WRONGPASS", false},
		{"redis://:s3cret@" + noLogin.Addr, "unknown command", false},
		{server.URL(), "NOAUTH", false},
		{noScripts.URL(), "NOPERM", false},
	} {
		_, err := redislimit.Open(t.Context(), c.url)
		if text := fmt.Sprint(err); errors.Is(err, redislimit.ErrBadURL) != c.bad || !strings.Contains(text, c.want) || strings.Contains(text, "s3cret") {
			t.Errorf("%q: got %v, want %q", c.url, err, c.want)
		}
	}
	open(t, "redis://:right@"+server.Addr+"/3")
}

func increment(record []byte, _ time.Time) limits.Change {
	n, _ := strconv.Atoi(string(record))
	return limits.Change{Record: []byte(strconv.Itoa(n + 1)), Keep: time.Minute}
}

func TestEveryStepCountsOnceUnderContention(t *testing.T) {
	server := testsite.StartRedis(t)
	var wg sync.WaitGroup
	for range 10 {
		store := open(t, server.URL())
		for range 30 {
			wg.Go(func() {
				if err := store.Update(t.Context(), "n", increment); err != nil {
					t.Error(err)
				}
			})
		}
	}
	wg.Wait()
	if got := connect(t, server.Addr).Get(t.Context(), "collycrawl:v1:n").Val(); got != "300" {
		t.Errorf("counted to %s, want 300", got)
	}
}

func TestASwapWhoseAnswerIsLostIsNotResent(t *testing.T) {
	server := testsite.StartRedis(t)
	link := newRelay(t, server.Addr)
	store, err := redislimit.New(t.Context(), connect(t, link.addr)) // a client that retries
	must(t, err)
	defer store.Close()
	direct := connect(t, server.Addr)
	must(t, direct.Set(t.Context(), "collycrawl:v1:n", 123456, 0).Err())

	link.loseAnswerTo.Store(new("123457"))
	err = store.Update(t.Context(), "n", increment)
	if got := direct.Get(t.Context(), "collycrawl:v1:n").Val(); err == nil || got != "123457" {
		t.Errorf("got %s and error %v, want 123457 and an error", got, err)
	}
}

func TestAQueueOfStepsLearnsOfSilenceTogether(t *testing.T) {
	link := newRelay(t, testsite.StartRedis(t).Addr)
	store := open(t, "redis://"+link.addr)
	link.silent.Store(true)
	// One batch after another, they would take a minute.
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	var wg sync.WaitGroup
	for range 1000 {
		wg.Go(func() {
			if err := store.Update(ctx, "n", increment); err == nil || ctx.Err() != nil {
				t.Errorf("got %v", err)
			}
		})
	}
	wg.Wait()
}

// wantWakeUps repeats the call, since one that comes while Redis reconnects is lost.
func wantWakeUps(t *testing.T, sender, receiver limits.Store) {
	t.Helper()
	var woken atomic.Bool
	receiver.Join(func(string) { t.Error("woke the wrong member") })
	member := receiver.Join(func(name string) { woken.Store(name == "a.test") })
	eventually(t, "a wake-up", func() bool {
		_ = sender.Update(t.Context(), "a.test", func([]byte, time.Time) limits.Change {
			return limits.Change{Record: []byte("x"), Keep: time.Minute, Wake: member}
		})
		return woken.Load()
	})
}

func TestWakeUpsOutliveARestart(t *testing.T) {
	server := testsite.StartRedis(t)
	sender, receiver := open(t, server.URL()), open(t, server.URL())
	wantWakeUps(t, sender, receiver)
	server.Stop()
	must(t, server.Start())
	wantWakeUps(t, sender, receiver)
}

func TestKeysHaveThePrefixAndExpire(t *testing.T) {
	server := testsite.StartRedis(t)
	store, client := open(t, server.URL(), redislimit.WithPrefix("mine")), connect(t, server.Addr)
	crew{newMember(t, limits.WithStore(store))}.read(newSite(t, testsite.Page()), 2)
	want := []string{"mine:v1:/members", "mine:v1:" + siteHost}
	eventually(t, fmt.Sprint("the keys ", want), func() bool {
		return slices.Equal(slices.Sorted(slices.Values(client.Keys(t.Context(), "*").Val())), want)
	})
	for _, key := range want {
		if left := client.TTL(t.Context(), key).Val(); left < 9*time.Minute || left > 11*time.Minute {
			t.Errorf("%s expires in %v", key, left)
		}
	}
}

func TestCloseLeavesNoGoroutineAndTheUsersClientOpen(t *testing.T) {
	server := testsite.StartRedis(t)
	client := connect(t, server.Addr)
	must(t, client.Ping(t.Context()).Err())
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())

	borrowing, err := redislimit.New(t.Context(), client)
	must(t, err)
	for _, store := range []*redislimit.Store{borrowing, open(t, server.URL())} {
		limits.New(limits.WithStore(store))
		must(t, store.Close())
		must(t, store.Close())
	}
	must(t, client.Ping(t.Context()).Err())
}

func TestCluster(t *testing.T) {
	bus, err := testsite.FreeAddress()
	must(t, err)
	_, busPort, _ := net.SplitHostPort(bus)
	server := testsite.StartRedis(t, "--cluster-enabled", "yes", "--cluster-port", busPort, "--cluster-announce-ip", "127.0.0.1")
	node := connect(t, server.Addr)
	must(t, node.ClusterAddSlotsRange(t.Context(), 0, 16383).Err())
	eventually(t, "the cluster", func() bool { return strings.Contains(node.ClusterInfo(t.Context()).Val(), "cluster_state:ok") })

	var c crew
	var stores []limits.Store
	for range 3 {
		client := redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{server.Addr}})
		defer client.Close()
		store, err := redislimit.New(t.Context(), client)
		must(t, err)
		defer store.Close()
		c, stores = append(c, newMember(t, limits.WithStore(store))), append(stores, store)
	}
	s := newSite(t, testsite.Page())
	c.read(s, 3)
	s.wantPace(s.Arrivals(), 100*ms)
	c.wantOutages(t, 0)
	wantWakeUps(t, stores[0], stores[1])
}

func TestPackageLimitsLinksNoRedis(t *testing.T) {
	if _, err := exec.LookPath("go"); err != nil {
		testsite.Missing(t, "the go command")
	}
	deps, err := exec.Command("go", "list", "-deps", "..").Output()
	must(t, err)
	if !strings.Contains(string(deps), "collycrawl/limits\n") || strings.Contains(string(deps), "redis") {
		t.Errorf("package limits links:\n%s", deps)
	}
}
