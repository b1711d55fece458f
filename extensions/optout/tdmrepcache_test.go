package optout

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// fakeSite is an in-memory transport that keeps the requests it was sent.
type fakeSite struct {
	answer   func(*http.Request) (*http.Response, error)
	requests []*http.Request
}

func (s *fakeSite) RoundTrip(req *http.Request) (*http.Response, error) {
	s.requests = append(s.requests, req)
	return s.answer(req)
}

func reply(status int, body string, header ...string) func(*http.Request) (*http.Response, error) {
	return func(*http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: status, Header: headerOf(header...), Body: io.NopCloser(strings.NewReader(body))}, nil
	}
}

func fail(err error) func(*http.Request) (*http.Response, error) {
	return func(*http.Request) (*http.Response, error) { return nil, err }
}

// drip answers with a body that repeats text for ever, with a pause between.
func drip(text string, pause time.Duration) func(*http.Request) (*http.Response, error) {
	return func(req *http.Request) (*http.Response, error) {
		body, server := io.Pipe()
		go func() {
			for req.Context().Err() == nil {
				_, _ = io.WriteString(server, text)
				select {
				case <-time.After(pause):
				case <-req.Context().Done():
				}
			}
		}()
		return &http.Response{StatusCode: http.StatusOK, Body: body}, nil
	}
}

func pageRequest(ctx context.Context, url string) *http.Request {
	return httptest.NewRequestWithContext(ctx, http.MethodGet, url, nil)
}

type deferredError bool

func (deferredError) Error() string    { return "the host is held" }
func (e deferredError) Deferred() bool { return bool(e) }

func TestTDMRepOutcomesAndHowLongTheyHold(t *testing.T) {
	const day = 24 * time.Hour
	zipped := func(text string) string { return string(compress(t, "gzip", text)) }
	for name, test := range map[string]struct {
		answer   func(*http.Request) (*http.Response, error)
		hasFile  bool
		err      string
		lifetime time.Duration
	}{
		"a file":         {reply(200, reserveAll), true, "", day},
		"compressed":     {reply(200, zipped(reserveAll), "Content-Encoding: gzip"), true, "", day},
		"missing":        {reply(404, "<html>"), false, "", day},
		"forbidden":      {reply(403, ""), false, "", day},
		"an HTML page":   {reply(200, "<html>"), false, "not valid JSON", day},
		"endless":        {drip(strings.Repeat(" ", 4096), 0), false, "limit of 512 KiB", day},
		"a bomb":         {reply(200, zipped(strings.Repeat(" ", 2<<20)), "Content-Encoding: gzip"), false, "limit of 512 KiB", day},
		"a loop":         {reply(302, "", "Location: /again"), false, "more than 5", day},
		"no Location":    {reply(301, ""), false, "no Location", day},
		"not to the web": {reply(301, "", "Location: ftp://example.com/"), false, "only http and https", day},
		"trickling":      {drip(" ", time.Second), false, "did not end within 10s", time.Minute},
		"throttled":      {reply(429, ""), false, "answered 429", time.Minute},
		"down":           {reply(503, ""), false, "answered 503", time.Minute},
		"unreachable":    {fail(errors.New("refused\x1b[2J")), false, "refused\ufffd[2J", time.Minute},
		"not deferred":   {fail(deferredError(false)), false, "the host is held", time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				cache, site := NewTDMRepCache(), &fakeSite{answer: test.answer}
				req := pageRequest(t.Context(), "https://me:secret@example.com/a")
				file, err := cache.For(req, site)
				if (file != nil) != test.hasFile || (err != nil) != (test.err != "") {
					t.Fatalf("got %v, %v", file, err)
				}
				if err != nil && (!strings.Contains(err.Error(), test.err) || !strings.HasPrefix(err.Error(), "https://example.com"+tdmRepPath)) {
					t.Errorf("error %q, want the URL and %q", err, test.err)
				}
				sent := len(site.requests)
				time.Sleep(test.lifetime - time.Second)
				if again, errAgain := cache.For(req, site); again != file || !errors.Is(errAgain, err) || len(site.requests) != sent {
					t.Errorf("not kept for %v", test.lifetime)
				}
				time.Sleep(time.Second)
				if _, _ = cache.For(req, site); len(site.requests) != 2*sent {
					t.Errorf("kept longer than %v", test.lifetime)
				}
			})
		})
	}
}

func TestOneFetchAnOrigin(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache := NewTDMRepCache()
		site := &fakeSite{answer: func(req *http.Request) (*http.Response, error) {
			time.Sleep(time.Second)
			return reply(200, reserveAll)(req)
		}}
		for _, origin := range []string{"https://example.com", "https://EXAMPLE.com:443", "http://example.com"} {
			var group sync.WaitGroup
			for i := range 20 {
				group.Go(func() {
					if file, err := cache.For(pageRequest(t.Context(), fmt.Sprint(origin, "/", i)), site); file == nil {
						t.Errorf("no file: %v", err)
					}
				})
			}
			group.Wait()
		}
		if len(site.requests) != 2 {
			t.Errorf("%d fetches for two origins", len(site.requests))
		}
	})
}

func TestRedirectsCloseEachBodyAndKeepSecretsAtHome(t *testing.T) {
	type key struct{}
	hops := []string{"/1", "/2", "https://you:theirs@other.example/3", "https://example.com/4", "/5"}
	last := &spyBody{closes: 1}
	site := &fakeSite{}
	site.answer = func(req *http.Request) (*http.Response, error) {
		if last.closes != 1 || req.Context().Value(key{}) != "kept" {
			t.Errorf("%s: the last body had %d closes; context value %v", req.URL, last.closes, req.Context().Value(key{}))
		}
		last = &spyBody{Reader: strings.NewReader(reserveAll)}
		if hop := len(site.requests) - 1; hop < len(hops) {
			return &http.Response{StatusCode: http.StatusFound, Header: headerOf("Location: " + hops[hop]), Body: last}, nil
		}
		return &http.Response{StatusCode: http.StatusOK, Body: last}, nil
	}
	page := httptest.NewRequestWithContext(context.WithValue(t.Context(), key{}, "kept"), http.MethodPost, "https://me:secret@example.com/a?b", nil)
	page.Header = headerOf("User-Agent: mybot", "Cookie: a=b", "Range: bytes=1-", "If-None-Match: x", "Content-Type: a/b", "Accept-Encoding: br")
	if file, err := NewTDMRepCache().For(page, site); file == nil || last.closes != 1 {
		t.Fatalf("error %v, %d closes", err, last.closes)
	}
	if first := site.requests[0]; first.Method != http.MethodGet || first.URL.String() != "https://example.com"+tdmRepPath {
		t.Errorf("asked with %s %s", first.Method, first.URL)
	}
	for hop, req := range site.requests {
		want := headerOf("User-Agent: mybot")
		if hop < 3 {
			want = headerOf("User-Agent: mybot", "Cookie: a=b", "Authorization: Basic bWU6c2VjcmV0")
		}
		if !reflect.DeepEqual(req.Header, want) || req.URL.User != nil {
			t.Errorf("%s was sent %v", req.URL, req.Header)
		}
	}
}

func TestNothingIsKeptFromAFetchThatWasPutOff(t *testing.T) {
	for cause, answer := range map[error]func(*http.Request) (*http.Response, error){
		deferredError(true):      fail(fmt.Errorf("wrapped: %w", deferredError(true))),
		context.DeadlineExceeded: drip(" ", time.Hour),
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			cache := NewTDMRepCache()
			if _, err := cache.For(pageRequest(ctx, "https://example.com/"), &fakeSite{answer: answer}); !errors.Is(err, cause) {
				t.Errorf("error %v, want %v", err, cause)
			}
			synctest.Wait()
			if file, err := cache.For(pageRequest(t.Context(), "https://example.com/"), &fakeSite{answer: reply(200, reserveAll)}); file == nil {
				t.Errorf("after %v, still no file: %v", cause, err)
			}
		})
	}
}
