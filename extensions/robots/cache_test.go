package robots_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/collycrawl/collycrawl/extensions/robots"
)

var shopRules = everyone + repeated(150, "Disallow: /HOST/catalog/%d/\n") + repeated(50, "Disallow: /*?*filter_%d=\n") +
	"\nUser-agent: Other\n" + repeated(50, "Disallow: /other/%d/\n")

// shopFile answers with 200 rules for everyone that differ from host to host, and
// a group for another agent.
func shopFile(req *http.Request) (*http.Response, error) {
	return answer(200, strings.ReplaceAll(shopRules, "HOST", req.URL.Hostname()))(req)
}

func TestTenThousandHostsAreFetchedOnceEach(t *testing.T) {
	const hosts = 10_000
	fetches := 0
	client := robots.NewClient("MyBot")
	client.Transport = reply(func(req *http.Request) (*http.Response, error) {
		fetches++
		return shopFile(req)
	})
	before := liveHeap()
	for range 2 {
		for i := range hosts {
			expect(t, client, fmt.Sprintf("https://shop-%[1]d.example/shop-%[1]d.example/catalog/7/", i), robots.Refused)
		}
	}
	if held := (liveHeap() - before) / (1 << 20); fetches != hosts || held > 96 {
		t.Errorf("%d fetches, and %.0f MiB held", fetches, held)
	}
	runtime.KeepAlive(client)
}

func TestAgentsWithDifferentGroupsShareOneFetch(t *testing.T) {
	client, site := clientFor(shopFile)
	other, third := *client, *client
	other.Agents, third.Agents = []string{"Absent", "other"}, []string{"Third"}
	const forEveryone, forOther = "https://example.com/?filter_1=a", "https://example.com/other/1/"
	expect(t, client, forEveryone, robots.Refused)
	expect(t, &third, forEveryone, robots.Refused)
	site.expectRequests(t, 1)
	for range 2 {
		expect(t, &other, forEveryone, robots.Allowed)
		expect(t, &other, forOther, robots.Refused)
		expect(t, client, forOther, robots.Allowed)
	}
	site.expectRequests(t, 1)
}

func TestAGroupSharedWithAnotherAgentIsNotTakenForAllOfItsRules(t *testing.T) {
	client, _ := clientFor(answer(200, "User-agent: MyBot\nUser-agent: Other\nDisallow: /both\n"+shopRules))
	expect(t, client, "https://example.com/both", robots.Refused)
	client.UserAgent = "Other"
	expect(t, client, "https://example.com/other/1/", robots.Refused)
	client.UserAgent = "Third"
	expect(t, client, "https://example.com/?filter_1=a", robots.Refused)
}

func TestAFileOfManyGroupsIsCachedInAboutItsOwnSize(t *testing.T) {
	client, site := clientFor(answer(200, repeated(15_000, everyone+"Disallow: /%d/\n")))
	client.Cache = robots.NewCacheOfSize(robots.MaxSize)
	for range 2 {
		if v := expect(t, client, "https://example.com/9000/", robots.Refused); v.GroupLine != 18_001 || v.Line != 18_002 {
			t.Errorf("got %+v", v)
		}
	}
	site.expectRequests(t, 1)
}

func TestAPinnedHostIsKeptUntilItExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, site := clientFor(shopFile)
		client.Cache = robots.NewCacheOfSize(50_000)
		fetchesAfterACrowd := func(want int) {
			t.Helper()
			for i := range 20 {
				expect(t, client, fmt.Sprintf("https://%d.example/", i), robots.Allowed)
			}
			site.requests = nil
			expect(t, client, public, robots.Allowed)
			expect(t, client, "http://EXAMPLE.com:8080/", robots.Allowed)
			site.expectRequests(t, want)
		}
		expect(t, client, public, robots.Allowed)
		unpin := client.Cache.Pin("example.com")
		fetchesAfterACrowd(1)
		fetchesAfterACrowd(0)
		time.Sleep(24 * time.Hour)
		fetchesAfterACrowd(2)
		unpin()
		fetchesAfterACrowd(2)
	})
}

// putOff is a transport's error for a request that it did not send.
type putOff struct {
	deferred bool
	until    time.Time
}

func (putOff) Error() string          { return "put off" }
func (putOff) Retryable() bool        { return false }
func (e putOff) Deferred() bool       { return e.deferred }
func (e putOff) RetryTime() time.Time { return e.until }

func TestADeferredFetchIsUnknownAndNotCached(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		deferral := putOff{deferred: true}
		client, site := clientFor(fail(deferral), answer(200, rules), fail(deferral), answer(500, ""))
		client.FailOpen = true
		for range 2 { // with no last good copy, then with one
			if v := expect(t, client, private, robots.Unknown); !errors.Is(v.Err, deferral) || !v.RetryAt.IsZero() {
				t.Errorf("got %+v", v)
			}
			expect(t, client, private, robots.Refused)
			time.Sleep(24 * time.Hour)
		}
		site.expectRequests(t, 6)
	})
}

func TestWaitersOutliveAFetchThatIsDeferredOrPanics(t *testing.T) {
	for _, first := range []reply{fail(putOff{deferred: true}), func(*http.Request) (*http.Response, error) { panic("in the transport") }} {
		synctest.Test(t, func(t *testing.T) {
			client, site := clientFor(after(time.Second, first), answer(200, rules))
			var all sync.WaitGroup
			all.Go(func() {
				defer func() { _ = recover() }()
				if v := client.Check(context.Background(), private); v.Decision != robots.Unknown {
					t.Errorf("the starter got %+v", v)
				}
			})
			synctest.Wait()
			for range 5 {
				all.Go(func() { expect(t, client, private, robots.Refused) })
			}
			all.Wait()
			site.expectRequests(t, 2)
		})
	}
}

func TestAFailureStandsUntilItsRetryTime(t *testing.T) {
	for asked, want := range map[time.Duration]time.Duration{
		-time.Hour: time.Minute, time.Second: time.Minute, 3 * time.Minute: 3 * time.Minute, time.Hour: 5 * time.Minute,
	} {
		synctest.Test(t, func(t *testing.T) {
			client, _ := clientFor(fail(putOff{until: time.Now().Add(asked)}), answer(200, rules))
			if v := expect(t, client, public, robots.Unknown); time.Until(v.RetryAt) != want {
				t.Errorf("asked for %v, it stands for %v", asked, time.Until(v.RetryAt))
			}
			time.Sleep(want - time.Second)
			expect(t, client, public, robots.Unknown)
			time.Sleep(time.Second)
			expect(t, client, public, robots.Allowed)
		})
	}
}
