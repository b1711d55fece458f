package render_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/extensions/render"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

const agent = "testbot/1.0"

var shared struct {
	once    sync.Once
	browser *render.Browser
	err     error
}

func TestMain(m *testing.M) {
	if os.Getenv(childVariable) != "" {
		renderAndWait()
	}
	m.Run()
	if shared.browser != nil {
		_ = shared.browser.Close()
	}
}

// sharedBrowser returns a Browser on the one process that most tests share.
func sharedBrowser(t *testing.T, opts ...render.Option) *render.Browser {
	t.Helper()
	args := testsite.BrowserArgs(t)
	shared.once.Do(func() { shared.browser, shared.err = render.New(render.WithBrowserArgs(args...)) })
	must(t, shared.err)
	browser, err := shared.browser.With(opts...)
	must(t, err)
	return browser
}

func ownBrowser(t *testing.T, opts ...render.Option) *render.Browser {
	t.Helper()
	browser, err := render.New(append(opts, render.WithBrowserArgs(testsite.BrowserArgs(t)...))...)
	must(t, err)
	t.Cleanup(func() { _ = browser.Close() })
	return browser
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// site is a real server on loopback, which the browser could reach if it had a network.
type site struct {
	testsite.Log
	URL string
}

func serve(t *testing.T, routes testsite.Routes) *site {
	s := &site{}
	server := httptest.NewServer(s.Record(routes))
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

func (s *site) wantPaths(t *testing.T, want ...string) {
	t.Helper()
	got := s.Arrivals().Pages().Paths()
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Errorf("the site was asked for %q, want %q", got, want)
	}
}

// app is a shell with a script, in which show(text) fills the page and load(url) fills it from there.
func app(script string, header ...string) http.HandlerFunc {
	return testsite.HTML(`<!doctype html><title>App</title><div id="root"></div><script>
		const root = document.getElementById("root"), show = (text) => { root.innerHTML = text };
		const load = (url, init) => fetch(url, init).then((r) => r.text()).then(show);
		`+script+`</script>`, header...)
}

func script(source string) http.HandlerFunc {
	return testsite.Reply(http.StatusOK, source, "Content-Type", "text/javascript")
}

// reader is a Colly program that notes the text of #root.
type reader struct {
	*colly.Collector
	crawl *extensions.Crawl
	text  string
	last  *colly.Response
}

func newReader(t *testing.T, browser *render.Browser, opts ...extensions.Option) *reader {
	t.Helper()
	r := &reader{Collector: colly.NewCollector(colly.UserAgent(agent), colly.AllowURLRevisit())}
	var err error
	r.crawl, err = extensions.Polite(r.Collector, append([]extensions.Option{extensions.WithRenderer(browser), extensions.WithRate(50)}, opts...)...)
	must(t, err)
	r.OnResponse(func(resp *colly.Response) { r.last = resp })
	r.OnHTML("#root", func(e *colly.HTMLElement) { r.text = e.Text })
	return r
}

func (r *reader) want(t *testing.T, address, text string) {
	t.Helper()
	r.text = ""
	if err := r.Visit(address); err != nil || r.text != text {
		t.Errorf("%s has the text %q and the error %v, want %q", address, r.text, err, text)
	}
}

func (r *reader) wantFailure(t *testing.T, address string, words ...string) error {
	t.Helper()
	err := r.Visit(address)
	if _, reason := extensions.Classify(err); err == nil || reason != extensions.ReasonNotRendered {
		t.Fatalf("%s has the text %q and the error %v, want it not rendered", address, r.text, err)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("the error %q lacks %q", err, word)
		}
	}
	return err
}
