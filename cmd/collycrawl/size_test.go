package main

import (
	"strings"
	"testing"
	"time"

	"github.com/collycrawl/collycrawl/internal/testsite"
)

func TestMaxBandwidthSlowsADownloadPastTheTimeoutAndTheSummaryCountsIt(t *testing.T) {
	t.Parallel()
	s := serve(t, testsite.Routes{"/": testsite.Text(strings.Repeat("x", 2_000_000))})
	began := time.Now()
	run(t, "--max-bandwidth", "0.6 MB", "--timeout", "2s", "--no-sitemaps", s.URL).exits(0, "1 read", "Requests in this run: 2, with 2.0 MB.")
	if took := time.Since(began); took < 3*time.Second {
		t.Errorf("it took %v", took)
	}
	run(t, "--max-bandwidth", "fast", s.URL).exits(2, "--max-bandwidth", "not a size")
}

func TestSizesReadAsPeopleWriteThem(t *testing.T) {
	for text, want := range map[string]size{"0": 0, "1200": 1200, "500k": 500_000, "1.5 MB": 1_500_000, "1mb": 1e6, " 2GiB ": 2 << 30} {
		var got size
		if err := got.Set(text); err != nil || got != want {
			t.Errorf("%q: got %d and %v, want %d", text, got, err, want)
		}
	}
	for _, text := range []string{"", "MB", "-1", "1,5 MB", "0.5", "1Mbit", "1 MB/s", "1.2.3k", "9EiB", "fast"} {
		var got size
		if got.Set(text) == nil {
			t.Errorf("%q was read as %d", text, got)
		}
	}
}
