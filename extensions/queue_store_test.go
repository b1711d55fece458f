package extensions_test

import (
	"bufio"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/extensions/frontier/boltstore"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

// restart runs use with a new collector, crawl and queue on the store in dir, as a new process would.
func (r *rig) restart(dir string, use func(q *extensions.Queue, cancel func())) {
	r.Helper()
	store, err := boltstore.Open(dir)
	must(r.T, err)
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	r.c = r.collector(colly.StdlibContext(ctx))
	r.polite()
	use(r.queue(extensions.WithQueueStore(store)), cancel)
	must(r.T, store.Close())
}

type product struct{ Name string }

func TestTwoCollectorsTheirCtxAndAHoldSurviveARestart(t *testing.T) {
	gob.Register(product{})
	pages := routes{"/": testsite.Page("/x", "/y"), "/x": testsite.InTurn(testsite.Throttle("100"), testsite.Page())}
	simulate(t, pages, func(r *rig) {
		dir := r.TempDir()
		var detailed list[string]
		run := func(q *extensions.Queue) error {
			detail := r.c.Clone()
			details, err := q.For("detail", detail)
			must(r.T, err)
			detail.OnResponse(func(resp *colly.Response) {
				detailed.add(fmt.Sprint(resp.Request.URL.Path, resp.Ctx.GetAny("rank").(int), resp.Ctx.GetAny("product").(product).Name))
			})
			r.c.OnHTML("a", func(e *colly.HTMLElement) {
				e.Request.Ctx.Put("rank", e.Index)
				e.Request.Ctx.Put("product", product{"tea"})
				must(r.T, details.Follow(e.Request, e.Attr("href")))
			})
			r.add(q, "/")
			return q.Run(r.c)
		}
		r.restart(dir, func(q *extensions.Queue, cancel func()) {
			time.AfterFunc(10*time.Second, cancel)
			equal(r.T, "the error", run(q), context.Canceled)
		})
		r.restart(dir, func(q *extensions.Queue, _ func()) { wantError(r.T, q.Run(r.c), `"detail"`, "For") })
		r.restart(dir, func(q *extensions.Queue, _ func()) { must(r.T, run(q)) })
		equal(r.T, "details", detailed.all(), []string{"/x0tea", "/y1tea"})
		r.wantRead("/")
		r.wantCounts(counts{read: 3})
		equal(r.T, "inside the hold", r.Arrivals().InsideHold(100*time.Second), 0)
		wantPace(r.T, r.pages()[2:], 2, 2*interval)
	})
}

func TestAPostThatWasInFlightIsReportedAndOneThatWasRefusedIsSentAgain(t *testing.T) {
	pages := routes{"/stuck": testsite.Slow(time.Hour, status(200)), "/busy": testsite.InTurn(testsite.Throttle("100"), testsite.Page())}
	simulate(t, pages, func(r *rig) {
		dir := r.TempDir()
		r.restart(dir, func(q *extensions.Queue, cancel func()) {
			must(r.T, q.AddRequest(post(site+"/stuck", "")))
			must(r.T, q.AddRequest(post(other+"/busy", "")))
			time.AfterFunc(5*time.Second, cancel)
			equal(r.T, "the error", q.Run(r.c), context.Canceled)
		})
		for range 2 {
			r.restart(dir, func(q *extensions.Queue, _ func()) { must(r.T, q.Run(r.c)) })
		}
		r.wantRequested("/stuck", "/busy", "/busy")
		r.wantRead("/busy")
		r.wantReasons("interrupted")
		equal(r.T, "is ErrInterrupted", errors.Is(r.errs.all()[0], extensions.ErrInterrupted), true)
	})
}

func TestAStoreRefusesCredentialsAndValuesThatItCannotKeep(t *testing.T) {
	simulate(t, routes{}, func(r *rig) {
		r.restart(r.TempDir(), func(q *extensions.Queue, _ func()) {
			for _, name := range []string{"Authorization", "cookie"} {
				req := post(site+"/", "")
				req.Headers = &http.Header{name: {"hunter2"}}
				wantError(r.T, q.AddRequest(req), http.CanonicalHeaderKey(name), "OnRequest")
			}
			err := q.AddURL("http://me:hunter2@site.test/")
			wantError(r.T, err, "password", "OnRequest")
			equal(r.T, "the error shows it", strings.Contains(err.Error(), "hunter2"), false)
			req := post(site+"/", "")
			req.Ctx = colly.NewContext()
			req.Ctx.Put("done", make(chan int))
			wantError(r.T, q.AddRequest(req), `"done"`, "cannot be stored")
			wantError(r.T, q.Follow(req, "/a"), `"done"`, "cannot be stored")
			equal(r.T, "empty", q.IsEmpty(), true)
			wantError(r.T, q.Run(r.c), `"done"`, "cannot be stored") // for a program that ignores what Follow returns
		})
	})
}

// The test runs itself as the program, which prints each page as it is delivered.
func TestAProgramKilledTenTimesDeliversEveryPage(t *testing.T) {
	const variable, hosts, pagesEach, kills = "COLLYCRAWL_TEST_QUEUE", 3, 100, 10
	if args := strings.Fields(os.Getenv(variable)); len(args) > 0 {
		store, err := boltstore.Open(args[0])
		must(t, err)
		c := colly.NewCollector(colly.Async())
		c.WithTransport(&http.Transport{DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, args[1])
		}})
		crawl, err := extensions.Polite(c, extensions.WithRate(50))
		must(t, err)
		q, err := crawl.Queue(extensions.WithQueueStore(store), extensions.WithQueueWorkers(hosts))
		must(t, err)
		c.OnHTML("a", func(e *colly.HTMLElement) { must(t, q.Follow(e.Request, e.Attr("href"))) })
		c.OnScraped(func(r *colly.Response) { fmt.Println(r.Request.URL) })
		for host := range hosts {
			must(t, q.AddURL(fmt.Sprintf("http://host%d.test/0", host)))
		}
		must(t, cmp.Or(q.Run(c), store.Close()))
		return
	}
	// Each page is linked from only one other, so that a lost link loses pages.
	server, _ := serve(t, routes{"*": func(w http.ResponseWriter, req *http.Request) {
		n, _ := strconv.Atoi(req.URL.Path[1:])
		testsite.Page(fmt.Sprint("/", min(2*n+1, pagesEach-1)), fmt.Sprint("/", min(2*n+2, pagesEach-1)))(w, req)
	}})
	dir, delivered, total := t.TempDir(), map[string]bool{}, 0
	for run := range kills + 1 {
		child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), variable+"="+dir+" "+server.Listener.Addr().String())
		out, err := child.StdoutPipe()
		must(t, err)
		must(t, child.Start())
		for lines, n := bufio.NewScanner(out), 0; lines.Scan(); n++ {
			if strings.HasPrefix(lines.Text(), "http") {
				delivered[lines.Text()] = true
				total++
			}
			if run < kills && n == 10+run {
				must(t, child.Process.Kill())
			}
		}
		if err := child.Wait(); run == kills {
			must(t, err)
		}
	}
	if len(delivered) != hosts*pagesEach || total > len(delivered)+kills*hosts {
		t.Errorf("%d pages in %d deliveries", len(delivered), total)
	}
}
