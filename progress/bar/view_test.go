package bar

import (
	"math"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/mattn/go-runewidth"

	"github.com/collycrawl/collycrawl/progress"
)

func sample(now time.Time) progress.Stats {
	return progress.Stats{
		Read: 59, Failed: 1, Skipped: 2, Queued: 40, Total: 120, TotalKnown: true,
		Rate: 9.84, TimeLeft: 125 * time.Second, TimeLeftKnown: true,
		Waits: []progress.Wait{
			{Host: "example.com", Reason: "retry-after", Held: true, Asked: 30 * time.Second, Until: now.Add(12 * time.Second)},
			{Host: "docs.example.org", Reason: "crawl-delay", Interval: 10 * time.Second, Until: now.Add(4 * time.Second)},
			{Host: "example.net", Reason: "back-off", Interval: 200 * time.Millisecond},
		},
		WaitCount: 250,
	}
}

func TestLayout(t *testing.T) {
	now := time.Now()
	for width, want := range map[int]string{
		79: `
[##############---------------]  60/120  9.8/s  2m05s left  1 failed  2 skipped
example.com asked for 30 s, 12 s to go
docs.example.org asks for 10 s between pages (Crawl-delay), next in 4 s
example.net is slowed to 5.0/s
and 247 more hosts`,
		39: `
[#####-----]  60/120  9.8/s  2m05s left
example.com asked for 30 s, 12 s to go
docs.example.org Crawl-delay 10 s (4 s)
example.net is slowed to 5.0/s
and 247 more hosts`,
		19: `
60/120  9.8/s
..ple.com wait 12 s
..mple.org wait 4 s
..e.net every 0.2 s
and 247 more hosts`,
	} {
		if got := "\n" + strings.Join((view{width: width, height: 23, now: now}).lines(sample(now)), "\n"); got != want {
			t.Errorf("width %d:%s\nwant:%s", width, got, want)
		}
	}
}

func TestACounterComesBeforeTheTotal(t *testing.T) {
	s := progress.Stats{Read: 1, Queued: 7, Rate: 0.05, Scopes: []progress.Line{{Phase: progress.PhaseListings}}}
	if got := (view{width: 79}).status(s); got != "1 page  7 queued  3.0/min  reading sitemaps" {
		t.Errorf("got %q", got)
	}
}

func TestEveryWindowHoldsItsLines(t *testing.T) {
	now := time.Now()
	odd := progress.Stats{Read: math.MaxInt32, TotalKnown: true, TimeLeft: math.MaxInt64, TimeLeftKnown: true, Waits: []progress.Wait{
		{Host: "evil\x1b[2J\r\n\u202e.com", Held: true, Reason: "\x1b[2J"},
		{Host: strings.Repeat("例え", 200) + ".jp", Reason: "crawl-delay"},
		{Host: "zero.org", Reason: "quota"},
	}}
	for _, s := range []progress.Stats{{}, sample(now), odd} {
		for width := 0; width < 130; width++ {
			for height := 1; height < 7; height++ {
				lines := view{width: width, height: height, now: now}.lines(s)
				if len(lines) > height {
					t.Fatalf("%d lines in %d rows", len(lines), height)
				}
				for _, line := range lines {
					if runewidth.StringWidth(line) > width || strings.ContainsFunc(line, func(r rune) bool { return !unicode.IsPrint(r) }) {
						t.Fatalf("width %d: %q", width, line)
					}
				}
			}
		}
	}
}

func TestSpan(t *testing.T) {
	for d, want := range map[time.Duration]string{
		time.Millisecond: "1 s", 90 * time.Second: "90 s", time.Hour - 1: "1h00m", 1000 * time.Minute: "16h40m", 50 * time.Hour: "2d02h",
	} {
		if got := span(d); got != want {
			t.Errorf("span(%v) = %q, want %q", d, got, want)
		}
	}
}

func TestASickHostsLineSaysWhatHappenedAndWhatToDo(t *testing.T) {
	now := time.Now()
	for reason, want := range map[string]string{
		"down":      "a.test is down, next try in 8 s; its pages wait, so leave this running",
		"blocked":   "a.test refuses us (403), next try in 8 s; if it lasts, ask its owner",
		"challenge": "a.test sends a bot check, next try in 8 s; if it lasts, ask its owner",
	} {
		if got := (view{width: 80, now: now}).wait(progress.Wait{Host: "a.test", Held: true, Reason: reason, Until: now.Add(8 * time.Second)}); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
