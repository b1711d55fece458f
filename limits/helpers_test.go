package limits_test

import (
	"context"
	"io"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/collycrawl/collycrawl/internal/testsite"
	"github.com/collycrawl/collycrawl/limits"
)

const ms = time.Millisecond

// rig is a paced client and the in-memory site that it talks to.
type rig struct {
	*testsite.Net
	t         *testing.T
	limiter   *limits.Limiter
	transport *limits.Transport
	client    *http.Client
}

func newRig(t *testing.T, site http.Handler, opts ...limits.Option) *rig {
	r := &rig{Net: testsite.Start(t, site), t: t, limiter: limits.New(opts...)}
	r.transport = &limits.Transport{Limiter: r.limiter, Base: r.Transport()}
	r.client = &http.Client{Transport: r.transport}
	return r
}

func bubble(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

func (r *rig) do(ctx context.Context, method, url string, body io.Reader) (status int, err error) {
	req, err := http.NewRequestWithContext(ctx, method, url, body)
	if err != nil {
		return 0, err
	}
	resp, err := r.client.Do(req)
	if err != nil {
		return 0, err
	}
	defer resp.Body.Close()
	_, err = io.Copy(io.Discard, resp.Body)
	return resp.StatusCode, err
}

func (r *rig) get(url string) error {
	_, err := r.do(r.t.Context(), http.MethodGet, url, nil)
	return err
}

// read fetches the URLs all at once, joining the line in their order, and fails on any loss.
func (r *rig) read(urls ...string) {
	r.t.Helper()
	var wg sync.WaitGroup
	for _, url := range urls {
		wg.Go(func() {
			if status, err := r.do(r.t.Context(), http.MethodGet, url, nil); status != http.StatusOK || err != nil {
				r.t.Errorf("lost %s: status %d, %v", url, status, err)
			}
		})
		synctest.Wait()
	}
	wg.Wait()
}

func pages(n int) []string { return testsite.Numbered("http://a.test/", n) }

func wantGaps(t *testing.T, arrivals testsite.Arrivals, want ...time.Duration) {
	t.Helper()
	got := arrivals.Gaps()
	same := len(got) == len(want)
	for i := 0; same && i < len(got); i++ {
		same = (got[i] - want[i]).Abs() < ms
	}
	if !same {
		t.Errorf("gaps between arrivals are %v, want %v", got, want)
	}
}

func within[T int | float64 | time.Duration](t *testing.T, what string, got, least, most T) {
	t.Helper()
	if got < least || got > most {
		t.Errorf("%s: %v, want %v to %v", what, got, least, most)
	}
}

func plainSite() http.Handler { return testsite.Page() }
