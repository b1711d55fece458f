package dropintest

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

var setUps = flag.Int("setups", 36, "how many set-ups to generate")

// A difference checks that polite differs from stock as the manual says, and takes that out of both.
type difference func(t *testing.T, s setUp, stock, polite *trace)

// differences has a function for each row of the manual's table.
var differences = map[string]difference{
	"robots.txt": func(t *testing.T, _ setUp, stock, polite *trace) {
		polite.remove(func(e event) bool { return strings.HasSuffix(e.url, "/robots.txt") })
		if len(polite.remove(func(e event) bool { return e.by == "server" && e.url == home+"/private" })) > 0 {
			t.Error("a page that robots.txt refuses was requested")
		}
		withheld(t, home+"/private", stock, polite, func(err error) bool { return errors.Is(err, colly.ErrRobotsTxtBlocked) })
	},
	"Opt-outs": func(t *testing.T, _ setUp, stock, polite *trace) {
		withheld(t, home+"/noai", stock, polite, func(err error) bool {
			skip, ok := errors.AsType[*extensions.SkipError](err)
			return ok && skip.Reason == "noai"
		})
	},
	"Size": func(t *testing.T, s setUp, stock, polite *trace) {
		if slices.Contains(s.more, hugePage) {
			withheld(t, hugePage, stock, polite, func(err error) bool { return errors.Is(err, extensions.ErrPageTooLarge) })
		}
	},
	"Cache": func(_ *testing.T, s setUp, _, polite *trace) {
		for _, e := range polite.events {
			if s.has("cache") && e.by == "callback" {
				e.header.Del("X-Collycrawl-Robots-Checked")
			}
		}
	},
	"Order": func(_ *testing.T, s setUp, stock, polite *trace) {
		if s.driver == "our queue" {
			stock.groupByURL()
			polite.groupByURL()
		}
	},
}

// withheld checks that a page which stock Colly delivers ends in the right error, and takes out all that follows its OnRequest.
func withheld(t *testing.T, page string, stock, polite *trace, isRight func(error) bool) {
	t.Helper()
	about := func(e event) bool { return e.url == page && e.kind != "OnRequest" }
	delivered := func(e event) bool { return e.kind == "OnResponse" || strings.HasPrefix(e.kind, "OnHTML") }
	was, is := stock.remove(about), polite.remove(about)
	failed := slices.ContainsFunc(is, func(e event) bool { return e.kind == "OnError" && isRight(e.err) })
	if !slices.ContainsFunc(was, delivered) || slices.ContainsFunc(is, delivered) || !failed {
		t.Errorf("%s is not withheld as it should be:\nstock:  %v\npolite: %v", page, was, is)
	}
}

func (t *trace) remove(pick func(event) bool) (removed []event) {
	t.events = slices.DeleteFunc(t.events, func(e event) bool {
		if pick(e) {
			removed = append(removed, e)
		}
		return pick(e)
	})
	return removed
}

// groupByURL forgets the order of the pages, and keeps that of each page's events. Under Async, Visit may return at any point among those.
func (t *trace) groupByURL() {
	slices.SortStableFunc(t.events, func(a, b event) int {
		return cmp.Or(strings.Compare(a.url, b.url), strings.Compare(fmt.Sprint(a.by == "caller"), fmt.Sprint(b.by == "caller")))
	})
}

// intended reads the names in the manual's table of differences.
func intended(t *testing.T) (names []string) {
	manual, err := os.ReadFile("../../docs/colly.md")
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(manual), "\n## What differs from stock Colly\n")
	section, _, _ = strings.Cut(section, "\n#")
	for _, row := range regexp.MustCompile(`(?m)^\| \*\*(.+?)\*\* \|`).FindAllStringSubmatch(section, -1) {
		names = append(names, row[1])
	}
	if known := slices.Sorted(maps.Keys(differences)); !slices.Equal(slices.Sorted(slices.Values(names)), known) {
		t.Fatalf("the manual lists the differences %q, and the test knows %q", names, known)
	}
	return names
}

// observe runs the program, and with a cache runs it again.
func observe(t *testing.T, s setUp, polite bool) *trace {
	seen, cacheDir := &trace{}, t.TempDir()
	for run := 0; run == 0 || run == 1 && s.has("cache"); run++ {
		synctest.Test(t, func(t *testing.T) {
			net := testsite.Start(t, http.HandlerFunc(seen.serve))
			program{t, s, seen, net, cacheDir}.run(polite)
			if polite {
				wantPolite(t, net.Arrivals())
			}
		})
	}
	return seen
}

func wantPolite(t *testing.T, all testsite.Arrivals) {
	for _, host := range []string{"site.test", "other.test"} {
		arrivals := all.Host(host)
		if len(arrivals) > 0 && (arrivals[0].Path != "/robots.txt" || len(arrivals.Path("/robots.txt")) != 1) {
			t.Errorf("%s got %v, want robots.txt first and once", host, arrivals.Paths())
		}
		if gaps := arrivals.Gaps(); len(gaps) > 0 && slices.Min(gaps) < interval {
			t.Errorf("%s got requests %v apart, want at least %v", host, gaps, interval)
		}
	}
}

func TestAProgramWorksAsOnStockColly(t *testing.T) {
	names, needed := intended(t), map[string]bool{}
	all := []setUp{{collector: "plain clone", driver: "Visit", more: []string{hugePage}}}
	for seed := range *setUps {
		all = append(all, generate(seed))
	}
	for i, s := range all {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			stock, polite := observe(t, s, false), observe(t, s, true)
			if s.async { // stock Colly has no order to keep either
				stock.groupByURL()
				polite.groupByURL()
			}
			for _, name := range names {
				before := polite.lines()
				differences[name](t, s, stock, polite)
				needed[name] = needed[name] || !slices.Equal(before, polite.lines())
			}
			if want, got := stock.lines(), polite.lines(); !slices.Equal(want, got) {
				i := 0
				for want[i] == got[i] {
					i++
				}
				t.Errorf("the runs part at event %d of %d\nstock:  %s\npolite: %s", i, len(want), want[i], got[i])
			}
			if t.Failed() {
				t.Logf("the set-up: %+v", s)
			}
		})
	}
	for _, name := range names {
		if !needed[name] && !t.Failed() && flag.Lookup("test.run").Value.String() == "" {
			t.Errorf("the manual lists the difference %q, which no set-up shows", name)
		}
	}
}

func (t *trace) lines() (lines []string) {
	for _, e := range t.events {
		lines = append(lines, e.String())
	}
	return append(lines, "the end")
}
