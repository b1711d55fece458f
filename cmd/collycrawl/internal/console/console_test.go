package console_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/console"
	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/crawler"
	"github.com/collycrawl/collycrawl/progress"
)

func TestTheSummaryGivesEveryCountWithItsReasons(t *testing.T) {
	summary := crawler.Summary{
		Event: "summary", Elapsed: 61.2, Interrupted: true, Resumable: true,
		Read: 9, Failed: 1, Skipped: 3, Queued: 4, Throttled: 2, Halvings: 1,
		FailedBy: map[string]int{"timeout": 1}, SkippedBy: map[string]int{"robots": 2, "noai": 1},
		Dropped: map[string]int{"out-of-scope": 5}, Observed: map[string]int{"noindex": 6},
		Traffic: progress.Traffic{Requests: 15, Bytes: 1_520_000, HeaviestHosts: []progress.HostTraffic{
			{Host: "a.test", Requests: 5, Bytes: 1_500_000}, {Host: "b.test", Requests: 10, Bytes: 20_000},
		}},
	}
	for style, want := range map[console.Style]string{
		{Quiet: true}: "",
		{}: `Stopped after 1m1.2s: 9 read, 1 failed (timeout 1), 3 skipped (noai 1, robots 2).
  Requests in this run: 15, with 1.5 MB.
    a.test: 5, with 1.5 MB
    b.test: 10, with 20 kB
  Throttled: 2, with 1 halving the rate.
  URLs left out: 5 (out-of-scope 5).
  Pages that opt-outs would skip: 6 (noindex 6).
  Still queued: 4. Run the same command to go on.
`,
		{JSON: true}: `{"event":"summary","read":9,"failed":1,"skipped":3,"queued":4,"throttled":2,"halvings":1,"failed_by":{"timeout":1},` +
			`"skipped_by":{"noai":1,"robots":2},"dropped":{"out-of-scope":5},"observed":{"noindex":6},"requests":15,"bytes":1520000,` +
			`"heaviest_hosts":[{"host":"a.test","requests":5,"bytes":1500000},{"host":"b.test","requests":10,"bytes":20000}],` +
			`"elapsed_s":61.2,"interrupted":true}` + "\n",
	} {
		var got strings.Builder
		if style.Summary(&got, summary); got.String() != want {
			t.Errorf("%+v: got\n%s", style, got.String())
		}
	}
}

func TestAnErrorIsOneLineThatCannotMoveTheCursor(t *testing.T) {
	for _, style := range []console.Style{{}, {Quiet: true}, {JSON: true}} {
		var out strings.Builder
		style.Error(&out, errors.New("first\nsecond\x1b[2J"))
		if got := out.String(); !strings.Contains(got, "first second") || strings.Count(got, "\n") != 1 || strings.Contains(got, "\x1b") {
			t.Errorf("%+v: got %q", style, got)
		}
	}
}
