package robots_test

import (
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/collycrawl/collycrawl/extensions/robots"
)

const (
	rules   = everyone + "Crawl-delay: 3\nDisallow: /private\n"
	public  = "https://example.com/a"
	private = "https://example.com/private"
)

type reply func(*http.Request) (*http.Response, error)

func (r reply) RoundTrip(req *http.Request) (*http.Response, error) { return r(req) }

// site gives its replies in order, and repeats the last.
type site struct {
	mu       sync.Mutex
	replies  []reply
	requests []*http.Request
}

func (s *site) RoundTrip(req *http.Request) (*http.Response, error) {
	s.mu.Lock()
	next := s.replies[min(len(s.requests), len(s.replies)-1)]
	s.requests = append(s.requests, req)
	s.mu.Unlock()
	return next(req)
}

func clientFor(replies ...reply) (*robots.Client, *site) {
	s := &site{replies: replies}
	client := robots.NewClient("MyBot/1.0")
	client.Transport = s
	return client, s
}

// answer takes headers as pairs of name and value.
func answer(status int, body string, headers ...string) reply {
	return func(req *http.Request) (*http.Response, error) {
		resp := &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body)), Request: req}
		for i := 0; i < len(headers); i += 2 {
			resp.Header.Set(headers[i], headers[i+1])
		}
		return resp, nil
	}
}

func redirect(location string) reply { return answer(http.StatusFound, "", "Location", location) }

func fail(err error) reply { return func(*http.Request) (*http.Response, error) { return nil, err } }

func after(wait time.Duration, then reply) reply {
	return func(req *http.Request) (*http.Response, error) {
		select {
		case <-time.After(wait):
			return then(req)
		case <-req.Context().Done():
			return nil, req.Context().Err()
		}
	}
}

// streaming sends start, then repeats chunk with a pause until the body is closed.
func streaming(status int, start, chunk string, pause time.Duration) reply {
	return func(*http.Request) (*http.Response, error) {
		body, w := io.Pipe()
		go func() {
			for _, err := io.WriteString(w, start); err == nil; _, err = io.WriteString(w, chunk) {
				time.Sleep(pause)
			}
		}()
		return &http.Response{StatusCode: status, Body: body}, nil
	}
}
