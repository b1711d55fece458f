package extensions_test

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/gocolly/colly/v2"
	"github.com/gocolly/colly/v2/storage"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/extensions/frontier/boltstore"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

func TestOneHostsSlowCallbacksOverlapAtItsPace(t *testing.T) {
	for name, pages := range map[string]routes{"OnResponse": {}, "OnError": {"*": status(404)}} {
		simulateAs(t, name, pages, func(r *rig) {
			r.polite()
			r.c.OnResponse(func(*colly.Response) { time.Sleep(500 * time.Millisecond) })
			r.c.OnError(func(*colly.Response, error) { time.Sleep(500 * time.Millisecond) })
			r.crawlWith(r.queue(), testsite.Numbered("/", 16)...)
			wantPace(r.T, r.pages(), 16, interval)
		})
	}
}

func TestCallbacksThatNeverKeepUpDoNotPileUp(t *testing.T) {
	simulate(t, routes{}, func(r *rig) {
		r.polite(extensions.WithRate(50))
		r.c.OnResponse(func(*colly.Response) { time.Sleep(time.Hour) })
		q := r.queue()
		time.AfterFunc(time.Minute, q.Stop)
		r.crawlWith(q, testsite.Numbered("/", 300)...)
		equal(r.T, "pages in hand", len(r.pages()), 256)
	})
}

func TestURLsThatTheStorageHasFromAnEarlierRunAreNotFetched(t *testing.T) {
	pages := routes{"/new": testsite.Page("/old", "/linked")}
	for _, known := range []bool{true, false} {
		simulate(t, pages, func(r *rig) {
			visited := &storage.InMemoryStorage{}
			must(r.T, r.c.SetStorage(visited))
			r.visit("/old", "/start")
			r.c = r.collector()
			must(r.T, r.c.SetStorage(visited))
			var err error
			if r.crawl, err = extensions.New(); known {
				err = r.crawl.Attach(r.c)
			}
			must(r.T, err)
			r.crawlWith(r.queue(), "/start", "/new")
			r.wantRequested("/old", "/start", "/new", "/linked")
		})
	}
}

func TestWhatTheQueueHoldsIsFetchedWhateverTheStorageSays(t *testing.T) {
	simulate(t, routes{}, func(r *rig) {
		dir, visited := r.TempDir(), &storage.InMemoryStorage{}
		r.restart(dir, func(q *extensions.Queue, _ func()) { r.add(q, "/a") })
		stock := r.collector()
		must(r.T, stock.SetStorage(visited))
		visit(stock, "/a")
		r.restart(dir, func(q *extensions.Queue, _ func()) {
			must(r.T, r.c.SetStorage(visited))
			r.crawlWith(q, "/a")
		})
		r.wantRequested("/a", "/a")
	})
}

func TestAnotherCollectorsStorageLosesNoURL(t *testing.T) {
	simulate(t, routes{}, func(r *rig) {
		r.polite()
		r.visit("/a")
		q := r.queue()
		r.c = r.collector()
		r.crawlWith(q, "/a")
		r.wantRequested("/a", "/a")
	})
}

type stock struct{ Left int }

func TestCtxValuesAreThemselvesInThisProcessAndJSONAfterARestart(t *testing.T) {
	given := map[string]any{"map": map[string]string{"a": "b"}, "struct": stock{3}, "duration": time.Second, "url": &url.URL{Host: "a"}}
	simulate(t, routes{"/": testsite.Page("/now", "http://me:pw@site.test/later")}, func(r *rig) {
		dir, got := r.TempDir(), map[string]*colly.Context{}
		for range 2 {
			r.restart(dir, func(q *extensions.Queue, _ func()) {
				r.c.OnResponse(func(resp *colly.Response) {
					if got[resp.Request.URL.Path] = resp.Ctx; resp.Request.URL.Path == "/now" {
						q.Stop()
					} else if resp.Request.URL.Path == "/" {
						for key, value := range given {
							resp.Ctx.Put(key, value)
						}
					}
				})
				r.crawlWith(q, "/")
			})
		}
		for key, value := range given {
			equal(r.T, key, got["/now"].GetAny(key), value)
		}
		equal(r.T, "the URL itself", got["/now"].GetAny("url") == given["url"], true)
		later := got["/later"]
		equal(r.T, "after the restart", []any{later.GetAny("map"), later.GetAny("struct"), later.GetAny("duration")},
			[]any{map[string]any{"a": "b"}, map[string]any{"Left": 3.0}, 1e9})
	})
}

func TestRepeatsAndAStopBeforeRunAreKept(t *testing.T) {
	simulate(t, routes{}, func(r *rig) {
		var err error
		r.crawl, err = extensions.New()
		must(r.T, err)
		r.c.AllowURLRevisit = true
		q := r.queue()
		q.Stop()
		r.crawlWith(q, "/a", "/a", "/a")
		r.wantRequested()
		must(r.T, q.Run(r.c))
		r.wantRequested("/a", "/a", "/a")
	})
}

// The test runs itself as the program, since a callback's panic ends the process.
func TestAPageWhoseCallbackPanicsTwiceIsSetAsideButAKillNeverCounts(t *testing.T) {
	const variable = "COLLYCRAWL_TEST_PANIC"
	if args := strings.Fields(os.Getenv(variable)); len(args) > 0 {
		store, err := boltstore.Open(args[0])
		must(t, err)
		c := colly.NewCollector()
		crawl, err := extensions.Polite(c, extensions.WithUnpacedLoopback())
		must(t, err)
		q, err := crawl.Queue(extensions.WithQueueStore(store), extensions.WithQueueWorkers(1))
		must(t, err)
		c.OnResponse(func(r *colly.Response) {
			if r.Request.URL.Path == "/bad" && args[2] == "kill" {
				os.Exit(9)
			} else if r.Request.URL.Path == "/bad" {
				panic("on purpose")
			}
		})
		must(t, errors.Join(q.AddURL(args[1]+"/bad"), q.AddURL(args[1]+"/good"), q.Run(c)))
		for failure, err := range q.Failed() {
			fmt.Println(strings.TrimPrefix(failure.URL, args[1]), failure.Reason, crawl.Stats().Read, err)
		}
		return
	}
	server, _ := serve(t, routes{})
	dir := t.TempDir()
	for _, run := range []struct{ how, want string }{
		{"kill", ""}, {"kill", ""}, {"panic", "panic: on purpose"}, {"panic", "panic: on purpose"}, {"panic", "/bad crashed 1 <nil>"},
	} {
		cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), variable+"="+dir+" "+server.URL+" "+run.how)
		if said, err := cmd.CombinedOutput(); !strings.Contains(string(said), run.want) || (err == nil) != strings.Contains(run.want, "crashed") {
			t.Fatalf("%v, %.300s; want %q", err, said, run.want)
		}
	}
}
