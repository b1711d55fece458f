package dropintest

import (
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"sync"
	"testing"

	"github.com/gocolly/colly/v2"
	"github.com/gocolly/colly/v2/debug"
	"github.com/gocolly/colly/v2/queue"
	"github.com/gocolly/colly/v2/storage"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

// setUp is one way to write the program.
type setUp struct {
	async     bool
	collector string // "original", "plain clone" or "crawl.Clone"
	driver    string // "Visit", "Colly's queue" or "our queue"
	// The settings that are made before the call, after it, and on the collector that visits.
	before, after, last []string
	more                []string // pages besides the usual ones
}

var settings = []string{"transport", "client", "proxy", "timeout", "jar", "storage", "cache", "debugger", "header callbacks"}

// generate goes through every kind of collector and driver in turn, and leaves the settings to the seed.
func generate(seed int) setUp {
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	s := setUp{
		async:     seed%2 == 1,
		collector: []string{"original", "plain clone", "crawl.Clone"}[seed/2%3],
		driver:    []string{"Visit", "Colly's queue", "our queue"}[seed/6%3],
	}
	for _, i := range random.Perm(len(settings)) {
		if when := []*[]string{&s.before, &s.after, &s.last, nil, nil}[random.IntN(5)]; when != nil {
			*when = append(*when, settings[i])
		}
	}
	return s
}

func (s setUp) has(setting string) bool {
	return slices.Contains(slices.Concat(s.before, s.after, s.last), setting)
}

// event is one thing that the server or a callback saw.
type event struct {
	by, kind, url string
	status        int
	header        http.Header
	detail        string
	err           error
}

func (e event) String() string {
	return fmt.Sprintf("%s: %s %s, status %d, error %v, %s, %v", e.by, e.kind, e.url, e.status, e.err, e.detail, e.header)
}

// trace is all the events of a run, in order.
type trace struct {
	mu     sync.Mutex
	events []event
}

func (t *trace) add(e event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.events = append(t.events, e)
}

// Init and Event make it a debugger.
func (*trace) Init() error { return nil }

func (t *trace) Event(e *debug.Event) {
	t.add(event{by: "debugger", kind: e.Type, url: e.Values["url"], detail: e.Values["status"] + e.Values["selector"]})
}

func (t *trace) noteRequest(kind string, r *colly.Request) {
	t.add(event{by: "callback", kind: kind, url: r.URL.String(), header: r.Headers.Clone(), detail: describe(r)})
}

func (t *trace) noteResponse(kind string, r *colly.Response, err error) {
	e := event{by: "callback", kind: kind, url: r.Request.URL.String(), status: r.StatusCode, err: err}
	e.detail = fmt.Sprintf("%d bytes with checksum %x for %s with %v", len(r.Body), crc32.ChecksumIEEE(r.Body), describe(r.Request), *r.Request.Headers)
	if r.Headers != nil {
		e.header = r.Headers.Clone()
	}
	t.add(e)
}

func describe(r *colly.Request) string {
	return fmt.Sprintf("%s at depth %d, Ctx %q %q", r.Method, r.Depth, r.Ctx.Get("job"), r.Ctx.Get("page "+r.URL.String()))
}

// program is a scraper that is written as its set-up says.
type program struct {
	*testing.T
	setUp
	*trace
	net      *testsite.Net
	cacheDir string
}

func (p program) must(err error) {
	if p.Helper(); err != nil {
		p.Fatal(err)
	}
}

// marking is a transport of the program's own, whose name the server sees.
type marking struct {
	name string
	next http.RoundTripper
}

func (m marking) RoundTrip(req *http.Request) (*http.Response, error) {
	marked := *req
	marked.Header = req.Header.Clone()
	marked.Header.Set("X-Carried-By", m.name)
	resp, err := m.next.RoundTrip(&marked)
	if err == nil {
		resp.Request = req
	}
	return resp, err
}

func (p program) transport(name string) http.RoundTripper {
	transport := p.net.Transport()
	if p.has("proxy") { // SetProxy would replace any other kind by one that leaves the test's network
		transport.DisableCompression = name == "client"
		return transport
	}
	return marking{name, transport}
}

func (p program) apply(c *colly.Collector, settings []string) {
	for _, setting := range settings {
		switch setting {
		case "transport":
			c.WithTransport(p.transport(setting))
		case "client":
			c.SetClient(&http.Client{Transport: p.transport(setting), Timeout: timeout})
		case "proxy":
			p.must(c.SetProxy("http://proxy.test"))
		case "timeout":
			c.SetRequestTimeout(timeout)
		case "jar":
			jar, err := cookiejar.New(nil)
			p.must(err)
			jar.SetCookies(&url.URL{Scheme: "http", Host: "site.test"}, []*http.Cookie{{Name: "login", Value: "me"}})
			c.SetCookieJar(jar)
		case "storage":
			p.must(c.SetStorage(&storage.InMemoryStorage{}))
		case "cache":
			c.CacheDir = p.cacheDir
		case "debugger":
			c.SetDebugger(p.trace)
		}
	}
}

func (p program) addCallbacks(c *colly.Collector) {
	c.OnRequest(func(r *colly.Request) {
		r.Headers.Set("X-From", "OnRequest")
		r.Ctx.Put("page "+r.URL.String(), r.URL.Path)
		if p.noteRequest("OnRequest", r); r.URL.Path == "/skipped-early" {
			r.Abort()
		}
	})
	if p.has("header callbacks") {
		c.OnRequestHeaders(func(r *colly.Request) {
			r.Headers.Set("X-Signature", r.URL.Path)
			if p.noteRequest("OnRequestHeaders", r); r.URL.Path == "/skipped-late" {
				r.Abort()
			}
		})
		c.OnResponseHeaders(func(r *colly.Response) {
			if p.noteResponse("OnResponseHeaders", r, nil); r.Request.URL.Path == "/unwanted" {
				r.Request.Abort()
			}
		})
	}
	c.OnResponse(func(r *colly.Response) { p.noteResponse("OnResponse", r, nil) })
	c.OnHTML("title", func(e *colly.HTMLElement) { p.noteResponse("OnHTML "+e.Text, e.Response, nil) })
	c.OnXML("/feed/title", func(e *colly.XMLElement) { p.noteResponse("OnXML "+e.Text, e.Response, nil) })
	c.OnHTML("form", func(e *colly.HTMLElement) { p.must(e.Request.Post(e.Attr("action"), map[string]string{"q": "é"})) })
	c.OnError(func(r *colly.Response, err error) { p.noteResponse("OnError", r, err) })
	c.OnScraped(func(r *colly.Response) { p.noteResponse("OnScraped", r, nil) })
}

// run is the whole program. Without polite, crawl.Clone is a plain clone, and our queue is Colly's.
func (p program) run(polite bool) {
	c := colly.NewCollector(colly.UserAgent("MyBot/1.0"), colly.Async(p.async))
	c.WithTransport(p.net.Transport())
	if p.collector == "original" {
		p.addCallbacks(c)
	}
	p.apply(c, p.before)
	var crawl *extensions.Crawl
	if polite {
		var err error
		crawl, err = extensions.Polite(c, extensions.WithDelay(interval))
		p.must(err)
	}
	p.apply(c, p.after)
	if p.collector != "original" {
		if polite && p.collector == "crawl.Clone" {
			c = crawl.Clone(c)
		} else {
			c = c.Clone()
		}
		p.addCallbacks(c)
	}
	p.apply(c, p.last)

	switch {
	case p.driver == "Visit":
		p.visit(c)
	case p.driver == "our queue" && polite:
		q, err := crawl.Queue()
		p.must(err)
		p.runQueue(c, q)
	default:
		q, err := queue.New(1, nil)
		p.must(err)
		p.runQueue(c, q)
	}
	c.Wait()
}

func jobContext() *colly.Context {
	ctx := colly.NewContext()
	ctx.Put("job", "nightly")
	return ctx
}

func (p program) visit(c *colly.Collector) {
	follow := func(from *colly.Request, link string) {
		p.add(event{by: "caller", kind: "Visit", url: link, err: from.Visit(link)})
	}
	c.OnHTML("a[href]", func(e *colly.HTMLElement) { follow(e.Request, e.Attr("href")) })
	c.OnScraped(func(r *colly.Response) {
		if r.Request.Depth == 1 {
			for _, link := range slices.Concat(p.more, []string{home + "/"}) {
				follow(r.Request, link)
			}
		}
	})
	p.must(c.Request(http.MethodGet, home+"/", nil, jobContext(), nil))
}

type anyQueue interface {
	AddURL(string) error
	AddRequest(*colly.Request) error
	Run(*colly.Collector) error
}

func (p program) runQueue(c *colly.Collector, q anyQueue) {
	p.must(c.Visit(home + "/")) // for the cookie
	c.Wait()
	for i, page := range pages {
		if i%2 == 0 {
			p.must(q.AddURL(page))
			continue
		}
		u, err := url.Parse(page)
		p.must(errors.Join(err, q.AddRequest(&colly.Request{URL: u, Method: http.MethodGet, Depth: 3, Ctx: jobContext(), Headers: &http.Header{"X-Queued": {"yes"}}})))
	}
	p.must(q.Run(c))
}
