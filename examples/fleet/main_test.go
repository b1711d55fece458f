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
	pages := testsite.Numbered("/page", 120)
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
	// A page goes to whichever worker asks first. Over so many pages, each gets at least half of an equal share.
	for i := range printed {
		if own := strings.Count(printed[i].String(), "\n"); own < len(pages)/len(printed)/2 {
			t.Errorf("worker %d read only %d pages", i, own)
		}
	}
	if early := got.Early(100 * time.Millisecond); early > 0 {
		t.Errorf("%d requests came early; gaps %v, want 100ms each", early, got.Gaps())
	}
}
