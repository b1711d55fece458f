package main

import (
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/collycrawl/collycrawl/internal/testsite"
)

func TestWorkersSplitThePagesAtOnePace(t *testing.T) {
	server := testsite.StartRedis(t)
	pages := testsite.Numbered("/page", 24)
	var log testsite.Log
	site := httptest.NewServer(log.Record(testsite.Routes{
		// The queue is empty while the start page loads, and every page is linked many times.
		"/": testsite.Slow(time.Second, testsite.Page(pages...)),
		"*": testsite.Page("/", "/page0#top", "/page23"),
	}))
	defer site.Close()

	printed := make([]strings.Builder, 3)
	var wg sync.WaitGroup
	for i := range printed {
		wg.Go(func() {
			if err := run(t.Context(), server.URL(), "test", site.URL+"/", &printed[i]); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()

	got := log.Arrivals()
	want := slices.Sorted(slices.Values(append(pages, "/")))
	if read := slices.Sorted(slices.Values(got.Pages().Paths())); !slices.Equal(read, want) {
		t.Errorf("read %v, want each of %v once", read, want)
	}
	// A page goes to whichever worker asks first, so the shares are not equal.
	for i := range printed {
		if own := strings.Count(printed[i].String(), "\n"); own == len(want) {
			t.Errorf("worker %d read all the pages", i)
		}
	}
	// Three paces of their own would take a third of the time. The margin is for a busy machine.
	numbered := got.Where(func(a testsite.Arrival) bool { return strings.HasPrefix(a.Path, "/page") })
	if least := time.Duration(len(pages)-3) * 100 * time.Millisecond; numbered.Span() < least {
		t.Errorf("gaps %v, want 100ms each", numbered.Gaps())
	}
}
