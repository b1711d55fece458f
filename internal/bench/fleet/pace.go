package fleet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http/httptest"
	"slices"
	"strings"
	"time"

	"github.com/collycrawl/collycrawl/internal/testsite"
	"github.com/collycrawl/collycrawl/internal/testsite/worker"
	"github.com/collycrawl/collycrawl/limits"
)

const (
	processes = 8
	pagesEach = 30
	interval  = time.Second / limits.DefaultRate
)

// onePace runs real processes against one host and judges them by the server's log.
func onePace(ctx context.Context, out io.Writer, server *testsite.Redis) error {
	var log testsite.Log
	site := httptest.NewServer(log.Record(testsite.Page()))
	defer site.Close()

	var workers []*worker.Process
	var failed error
	for i := range processes {
		urls := testsite.Numbered(fmt.Sprintf("%s/%d/", site.URL, i), pagesEach)
		if p, err := worker.Start(ctx, worker.Job{RedisURL: server.URL(), URLs: urls}); err != nil {
			failed = errors.Join(failed, err)
		} else {
			workers = append(workers, p)
		}
	}
	for _, p := range workers {
		_, err := p.Wait()
		failed = errors.Join(failed, err)
	}
	if failed != nil {
		return failed
	}

	got := log.Arrivals()
	early, used := got.Early(interval), got.PaceUsed(interval)
	// Every process reads as many pages in the end, so shares are taken while all still have some.
	firstHalf := got[:len(got)/2]
	shares := make([]float64, processes)
	for i := range shares {
		own := firstHalf.Where(func(a testsite.Arrival) bool { return strings.HasPrefix(a.Path, fmt.Sprintf("/%d/", i)) })
		shares[i] = 100 * float64(len(own)) / float64(len(firstHalf))
	}
	_, err := fmt.Fprintf(out, `fleet: %d processes, one host, rate %d, %d requests
  early: %d (target 0: %s); shortest gap %v
  pace used: %.1f%% (target at least 95%%: %s)
  shares of the first half, in %%: %.1f (target 10 to 15 each: %s)
`, processes, limits.DefaultRate, len(got),
		early, verdict(early == 0), slices.Min(got.Gaps()).Round(time.Millisecond),
		100*used, verdict(used >= 0.95),
		shares, verdict(slices.Min(shares) >= 10 && slices.Max(shares) <= 15))
	return err
}
