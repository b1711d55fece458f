package robots_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/collycrawl/collycrawl/extensions/robots"
)

func expect(t *testing.T, client *robots.Client, url string, want robots.Decision) robots.Verdict {
	t.Helper()
	v := client.Check(t.Context(), url)
	if v.Decision != want {
		t.Errorf("%s: got %+v, want %v", url, v, want)
	}
	return v
}

func (s *site) expectRequests(t *testing.T, want int) {
	t.Helper()
	if len(s.requests) != want {
		t.Fatalf("%d requests, want %d", len(s.requests), want)
	}
}

func TestOneFetchAnOriginForADay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, site := clientFor(after(10*time.Minute, answer(200, rules)))
		var all sync.WaitGroup
		for range 50 {
			all.Go(func() { expect(t, client, private, robots.Refused) })
		}
		all.Wait()
		time.Sleep(24*time.Hour - time.Second)
		expect(t, client, "HTTPS://Example.com:443/a/../private", robots.Refused)
		site.expectRequests(t, 1)
		time.Sleep(time.Second)
		for _, url := range []string{public, "http://example.com/", "https://example.com:8443/"} {
			expect(t, client, url, robots.Allowed)
		}
		site.expectRequests(t, 4)
	})
}

func TestClientsShareACacheButNotAName(t *testing.T) {
	client, site := clientFor(answer(200, "User-agent: MyBot\nDisallow: /"))
	req := httptest.NewRequest(http.MethodGet, public, nil)
	req.Header.Set("User-Agent", "Mozilla/5.0 (compatible; MyBot/1.0)")
	other := robots.Client{Cache: client.Cache, Transport: site, UserAgent: "Other"}
	if _, ok := other.Cached(req); ok {
		t.Error("a verdict before any fetch")
	}
	expect(t, client, public, robots.Refused)
	expect(t, &other, public, robots.Allowed)
	if v, ok := other.Cached(req); !ok || v.Decision != robots.Refused {
		t.Errorf("by the request's user agent: %+v", v)
	}
	other.Agents = []string{"Third"}
	if v := other.CheckRequest(req); v.Decision != robots.Allowed {
		t.Errorf("by Agents: %+v", v)
	}
	site.expectRequests(t, 1)

	req.Host = "other.example"
	other.CheckRequest(req)
	site.expectRequests(t, 2)
}

func TestATransportsEditsDoNotCarryIntoTheRetry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, site := clientFor(answer(500, ""), answer(200, rules))
		client.Transport = reply(func(req *http.Request) (*http.Response, error) {
			req.URL.Path = "/gateway" + req.URL.Path
			return site.RoundTrip(req)
		})
		expect(t, client, private, robots.Refused)
		if path := site.requests[1].URL.Path; path != "/gateway/robots.txt" {
			t.Errorf("the retry asked for %s", path)
		}
	})
}

func TestAnswersThatAllowEverything(t *testing.T) {
	for note, r := range map[string]reply{
		"404":                  answer(404, rules),
		"401":                  answer(401, rules),
		"403":                  answer(403, rules),
		"more than 5":          redirect("/robots.txt"),
		"only http and https":  redirect("file:///robots.txt"),
		"301 with no Location": answer(301, ""),
	} {
		client, _ := clientFor(r)
		if v := expect(t, client, private, robots.Allowed); !strings.Contains(v.Note, note) || v.Err != nil {
			t.Errorf("%s: %+v", note, v)
		}
	}
}

func TestFailureStandsForAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		down := answer(503, "")
		client, site := clientFor(down, down, down, answer(200, rules))
		v := expect(t, client, public, robots.Unknown)
		const want = "robots.txt could not be fetched from https://example.com: the server answered 503 Service Unavailable"
		if v.Err.Error() != want || time.Until(v.RetryAt) != time.Minute {
			t.Errorf("got %+v", v)
		}
		time.Sleep(59 * time.Second)
		expect(t, client, public, robots.Unknown)
		expect(t, client, "https://example.com/robots.txt", robots.Allowed)
		open := *client
		open.FailOpen = true
		if v := expect(t, &open, private, robots.Allowed); v.Err == nil || v.Note == "" {
			t.Errorf("failing open: %+v", v)
		}
		site.expectRequests(t, 3)
		time.Sleep(time.Second)
		expect(t, client, public, robots.Allowed)
	})
}

func TestLastGoodCopyHoldsWhileTheSiteFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, site := clientFor(answer(200, rules), answer(500, ""))
		client.FailOpen = true
		expect(t, client, private, robots.Refused)
		for range 3 {
			time.Sleep(24 * time.Hour)
			if v := expect(t, client, private, robots.Refused); !strings.Contains(v.Note, "last good copy") || v.CrawlDelay != 3*time.Second {
				t.Errorf("got %+v", v)
			}
		}
		site.replies = []reply{answer(404, "")}
		time.Sleep(time.Minute)
		expect(t, client, private, robots.Allowed)
	})
}

func TestCancellingEndsTheWaitAndCachesNothing(t *testing.T) {
	for _, first := range []reply{after(time.Hour, nil), answer(503, "", "Retry-After", "5"), streaming(200, "#", "#", time.Second)} {
		synctest.Test(t, func(t *testing.T) {
			client, _ := clientFor(first, answer(200, rules))
			client.FailOpen = true
			ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
			defer cancel()
			start := time.Now()
			v := client.Check(ctx, private)
			if v.Decision != robots.Unknown || !errors.Is(v.Err, context.DeadlineExceeded) || time.Since(start) != 2*time.Second {
				t.Errorf("got %+v after %v", v, time.Since(start))
			}
			time.Sleep(5 * time.Second)
			expect(t, client, private, robots.Refused)
		})
	}
}

func TestURLsThatNeedNoFetch(t *testing.T) {
	client, site := clientFor(answer(200, rules))
	client.FailOpen = true
	expect(t, client, "https://example.com/robots.txt", robots.Allowed)
	for _, url := range []string{"", "/a", "ftp://example.com/", "https://", "https://me:secret@exa mple.com/"} {
		if v := expect(t, client, url, robots.Unknown); v.Err == nil || strings.Contains(v.Err.Error(), "secret") {
			t.Errorf("%q: error %v", url, v.Err)
		}
	}
	for _, req := range []*http.Request{{}, httptest.NewRequest(http.MethodGet, "file:///a", nil)} {
		if v := client.CheckRequest(req); v.Decision != robots.Unknown || v.Err == nil {
			t.Errorf("%v: %+v", req.URL, v)
		}
	}
	site.expectRequests(t, 0)

	expect(t, client, public, robots.Allowed)
	if v := expect(t, client, "https://example.com/robots.txt", robots.Allowed); v.CrawlDelay != 3*time.Second {
		t.Errorf("robots.txt itself lost the known Crawl-delay: %+v", v)
	}
}

func TestZeroClientOverARealConnection(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if name, password, _ := r.BasicAuth(); name+":"+password == "me:secret" {
			_, _ = w.Write([]byte(rules))
		}
	}))
	defer server.Close()
	address := server.Listener.Addr().String()
	expect(t, &robots.Client{}, "http://me:secret@"+address+"/private", robots.Refused)

	v := expect(t, &robots.Client{}, "https://me:secret@"+address+"/a", robots.Unknown)
	if text := v.Err.Error(); !strings.Contains(text, "robots.txt could not be fetched") || !strings.Contains(text, "TLS") || strings.Contains(text, "secret") {
		t.Errorf("https on a plain port: %v", text)
	}
}
