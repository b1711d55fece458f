package robots_test

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/collycrawl/collycrawl/extensions/robots"
)

func TestHeadersFollowOnlyWithinTheOrigin(t *testing.T) {
	type key struct{}
	client, site := clientFor(redirect("/moved"), redirect("https://me:pw@cdn.example/r"), redirect("/again"),
		redirect("https://example.com/back"), redirect("/last"), answer(200, rules))
	req := httptest.NewRequestWithContext(context.WithValue(t.Context(), key{}, "kept"), http.MethodPost, private+"?q", strings.NewReader("x"))
	req.Host = "inner.example"
	own := http.Header{"User-Agent": {"Page/1"}, "Authorization": {"Bearer x"}, "Cookie": {"a=b"}, "X-Key": {"k"}}
	req.Header = own.Clone()
	for _, name := range []string{"Content-Type", "Range", "If-None-Match", "Accept", "Accept-Encoding", "Referer"} {
		req.Header.Set(name, "x")
	}
	if v := client.CheckRequest(req); v.Decision != robots.Refused {
		t.Errorf("after five redirects: %+v", v)
	}
	site.expectRequests(t, 6)
	if got := site.requests[0].URL.String(); got != "https://example.com/robots.txt" {
		t.Errorf("asked for %s", got)
	}
	for i, hop := range site.requests {
		header, host := own, "inner.example"
		if i >= 2 {
			header, host = http.Header{"User-Agent": {"Page/1"}}, hop.URL.Host
		}
		if !reflect.DeepEqual(hop.Header, header) || hop.Host != host || hop.URL.User != nil || hop.Method != http.MethodGet ||
			hop.Body != nil || hop.Context().Value(key{}) != "kept" || (hop.Response != nil) != (i > 0) {
			t.Errorf("hop %d: %+v", i, hop)
		}
	}
}

// turn is a body that gives the host's turn back when it is closed.
type turn struct {
	io.Reader
	taken chan struct{}
}

func (t turn) Close() error {
	<-t.taken
	return nil
}

func TestEachBodyIsClosedBeforeTheNextRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, site := clientFor(redirect("/moved"), answer(500, "busy"), answer(200, rules))
		taken := make(chan struct{}, 1)
		client.Transport = reply(func(req *http.Request) (*http.Response, error) {
			taken <- struct{}{}
			resp, err := site.RoundTrip(req)
			resp.Body = turn{resp.Body, taken}
			return resp, err
		})
		expect(t, client, private, robots.Refused)
		if len(taken) != 0 {
			t.Error("the last body is open")
		}
	})
}

type hopeless struct{ error }

func (hopeless) Retryable() bool { return false }

func TestRetries(t *testing.T) {
	const pauses = 1500 * time.Millisecond
	ok, reset := answer(200, rules), errors.New("connection reset \x1B[2J")
	const sent, later = "Mon, 05 Jan 2026 09:30:00 GMT", "Mon, 05 Jan 2026 09:30:04 GMT"
	for name, c := range map[string]struct {
		replies     []reply
		requests    int
		took, stand time.Duration
		err         string
	}{
		"third time":          {replies: []reply{fail(reset), answer(429, ""), ok}, requests: 3, took: pauses},
		"Retry-After":         {replies: []reply{answer(429, "", "Retry-After", "7"), ok}, requests: 2, took: 7 * time.Second},
		"Retry-After date":    {replies: []reply{answer(503, "", "Retry-After", later, "Date", sent), ok}, requests: 2, took: 4 * time.Second},
		"long Retry-After":    {[]reply{answer(429, "", "Retry-After", "120")}, 1, 0, 2 * time.Minute, "429"},
		"endless Retry-After": {[]reply{answer(503, "", "Retry-After", "99999999999999999999")}, 1, 0, 5 * time.Minute, "503"},
		"never better":        {[]reply{answer(500, ""), fail(reset)}, 3, pauses, time.Minute, "connection reset \uFFFD"},
		"held past deadline":  {[]reply{after(time.Hour, answer(502, "")), after(time.Hour, ok)}, 2, time.Hour + 10*time.Second, time.Minute, "502"},
		"not retryable":       {[]reply{fail(hopeless{reset})}, 1, 0, time.Minute, "reset"},
		"no such host":        {[]reply{fail(&net.DNSError{Err: "no such host", IsNotFound: true})}, 1, 0, time.Minute, "no such host"},
		"not TLS":             {[]reply{fail(tls.RecordHeaderError{Msg: "not TLS"})}, 1, 0, time.Minute, "not TLS"},
		"bad certificate":     {[]reply{fail(&tls.CertificateVerificationError{Err: reset})}, 1, 0, time.Minute, "certificate"},
		"trickle":             {[]reply{streaming(200, rules, "#", time.Second)}, 1, 30 * time.Second, time.Minute, "did not end within 30s"},
		"trickling error":     {replies: []reply{streaming(500, "a", "a", time.Second), ok}, requests: 2, took: pauses},
		"broken gzip":         {[]reply{answer(200, gzipped(rules)[:20])}, 3, pauses, time.Minute, "unexpected EOF"},
		"gzip with no text":   {[]reply{streaming(200, gzipped(""), strings.Repeat(gzipped(""), 999), 0)}, 3, pauses, time.Minute, "reading the body"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				client, site := clientFor(c.replies...)
				start := time.Now()
				v := client.Check(t.Context(), private)
				if took := time.Since(start); took != c.took {
					t.Errorf("took %v, want %v", took, c.took)
				}
				if c.err == "" && v.Decision != robots.Refused ||
					c.err != "" && (v.Decision != robots.Unknown || !strings.Contains(v.Err.Error(), c.err) || time.Until(v.RetryAt) != c.stand) {
					t.Errorf("got %+v", v)
				}
				time.Sleep(2 * time.Second) // lets a streaming reply end
				site.expectRequests(t, c.requests)
			})
		})
	}
}

func TestErrorWrapsItsCause(t *testing.T) {
	cause := hopeless{io.ErrClosedPipe}
	client, _ := clientFor(fail(cause))
	if v := expect(t, client, public, robots.Unknown); !errors.Is(v.Err, cause) {
		t.Errorf("got %v", v.Err)
	}
}

func TestBodies(t *testing.T) {
	for name, c := range map[string]struct {
		reply     reply
		truncated bool
	}{
		"gzip":          {answer(200, gzipped(rules), "Content-Encoding", "gzip"), false},
		"unnamed gzip":  {answer(200, gzipped(rules)), false},
		"misnamed gzip": {answer(200, rules, "Content-Encoding", "gzip"), false},
		"deflate":       {answer(200, compressed(zlib.NewWriter, rules), "Content-Encoding", "deflate"), false},
		"large gzip":    {answer(200, gzipped(rules+strings.Repeat("# filler\n", 200_000))), true},
		"endless":       {streaming(200, rules, strings.Repeat("# filler\n", 1000), 0), true},
	} {
		client, _ := clientFor(c.reply)
		if v := client.Check(t.Context(), private); v.Decision != robots.Refused || v.Truncated != c.truncated {
			t.Errorf("%s: %+v", name, v)
		}
	}
}

func gzipped(text string) string { return compressed(gzip.NewWriter, text) }

func compressed[W io.WriteCloser](newWriter func(io.Writer) W, text string) string {
	var out bytes.Buffer
	w := newWriter(&out)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return out.String()
}
