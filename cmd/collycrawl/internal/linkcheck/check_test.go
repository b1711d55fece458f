package linkcheck

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/crawler"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

const own, other = "http://own.test", "http://other.test"

// world is a network in memory. Hosts named gone… do not exist, closed… refuse connections, and inner… are private.
type world struct {
	check Check
	cfg   func(*crawler.Config)
}

type resolver struct{}

func (resolver) LookupNetIP(_ context.Context, _, host string) ([]netip.Addr, error) {
	switch {
	case strings.HasPrefix(host, "gone"):
		return nil, &net.DNSError{Err: "no such host", Name: host, IsNotFound: true}
	case strings.HasPrefix(host, "closed"):
		return []netip.Addr{netip.MustParseAddr("203.0.113.9")}, nil
	case strings.HasPrefix(host, "inner"):
		return []netip.Addr{netip.MustParseAddr("10.0.0.5")}, nil
	}
	return []netip.Addr{netip.MustParseAddr("203.0.113.7")}, nil
}

type result struct {
	Outcome
	// faults gives the result and reason of each target that is not ok.
	faults   map[string]string
	links    map[string]Link
	text     string
	arrivals testsite.Arrivals
	took     time.Duration
}

func (w *world) run(t *testing.T, handler http.Handler, starts ...string) (r result) {
	synctest.Test(t, func(t *testing.T) {
		network, cfg, began := testsite.Start(t, handler), crawler.DefaultConfig(), time.Now()
		cfg.MaxPages, cfg.MaxPageSize, cfg.Resolver = 0, 64<<20, resolver{}
		cfg.Dial = func(ctx context.Context, kind, address string) (net.Conn, error) {
			switch {
			case strings.HasPrefix(address, "gone"):
				return nil, &net.OpError{Op: "dial", Err: &net.DNSError{Err: "no such host", IsNotFound: true}}
			case strings.HasPrefix(address, "closed"), strings.HasPrefix(address, "203.0.113.9"):
				return nil, &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}
			}
			return network.Dial(ctx, kind, address)
		}
		if w.cfg != nil {
			w.cfg(&cfg)
		}
		var named []*url.URL
		for _, start := range starts {
			u, err := url.Parse(start)
			must(t, err)
			named = append(named, u)
		}
		w.check.OtherSitesTime = 5 * time.Minute
		must(t, w.check.Start(cfg, named))
		must(t, w.check.Run(t.Context()))
		r.arrivals, r.took = network.Arrivals(), time.Since(began)
	})
	var text, lines strings.Builder
	_, err := w.check.Report(&text, false)
	must(t, err)
	r.Outcome, err = w.check.Report(&lines, true)
	must(t, err)
	r.text, r.faults, r.links = text.String(), map[string]string{}, map[string]Link{}
	for line := range strings.Lines(lines.String()) {
		var link Link
		must(t, json.Unmarshal([]byte(line), &link))
		if r.links[link.URL] = link; link.Result != OK {
			r.faults[link.URL] = link.Result + " " + link.Reason
		}
	}
	return r
}

func (r result) want(t *testing.T, faults map[string]string) {
	t.Helper()
	all := maps.Clone(faults)
	maps.Copy(all, r.faults)
	for _, target := range slices.Sorted(maps.Keys(all)) {
		if r.faults[target] != faults[target] {
			t.Errorf("%s: got %q, want %q", target, r.faults[target], faults[target])
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func byHost(ownSite, others http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Host == "own.test" {
			ownSite.ServeHTTP(w, r)
		} else {
			others.ServeHTTP(w, r)
		}
	}
}

func TestEveryFaultIsFoundAndNothingElse(t *testing.T) {
	ownSite, otherSite, want := testsite.Faults(own, other, "http://gone.test/", "http://closed.test/", "http://inner.test/")
	want["http://gone.test/"], want["http://closed.test/"] = "broken no-such-host", "broken connection-refused"
	want["http://inner.test/"] = "unchecked private-address"
	r := new(world).run(t, byHost(ownSite, otherSite), own+"/")
	r.want(t, want)
	if r.Gaps != nil {
		t.Errorf("gaps: %q", r.Gaps)
	}
	for path, times := range map[string]int{"/no/link": 1, "/page": 1, "/no/uncrawled": 0, "/private/page": 0, "/busy": 2} {
		if got := len(r.arrivals.Path(path)); got != times {
			t.Errorf("%s was requested %d times, want %d", path, got, times)
		}
	}
	for _, part := range []string{
		"Broken\n", own + "/no/link  not-found (404)\n      on " + own + "/  \"A dead link\"\n      on " + own + "/article  \"The same link\"\n",
		"worth updating\n\n  " + own + "/moved -> " + own + "/article\n", "35 broken, 6 unchecked\n",
	} {
		if !strings.Contains(r.text, part) {
			t.Errorf("%q is not in:\n%s", part, r.text)
		}
	}
	if strings.Contains(r.text, "/no/link#part") {
		t.Error("a missing page is listed again for its fragment")
	}
	for target, pages := range map[string][]string{"/no/link": {own + "/", own + "/article"}, "/css/more.css": {own + "/css/site.css"}} {
		if got := r.links[own+target].FoundOn; !slices.Equal(got, pages) {
			t.Errorf("%s was found on %q", target, got)
		}
	}
}

func TestAThrottleIsWaitedOutAndNeverBroken(t *testing.T) {
	links := append(testsite.Numbered(other+"/", 300), "http://never.test/")
	var limited http.Handler
	r := new(world).run(t, byHost(testsite.Routes{"/": testsite.Page(links...)}, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Host == "never.test" {
			testsite.Routes{"/": testsite.Throttle("86400")}.ServeHTTP(w, r)
			return
		}
		if limited == nil { // it must be made on the test's clock
			limited = testsite.Stated(5, time.Second, testsite.IETF, testsite.Routes{})
		}
		limited.ServeHTTP(w, r)
	})), own+"/")
	if r.Broken != 0 || len(r.faults) != 1 || r.links["http://never.test/"].Result != Unchecked {
		t.Errorf("faults: %q", r.faults)
	}
}

func TestASlowSiteHoldsTheReportOnlyForTheStatedTime(t *testing.T) {
	links := append(testsite.Numbered("http://slow.test/", 100), other+"/no")
	r := new(world).run(t, testsite.Routes{
		"own.test/": testsite.Page(links...), "slow.test/robots.txt": testsite.Text("User-agent: *\nCrawl-delay: 20"), "/no": http.NotFound,
	}, own+"/")
	if r.took > 5*time.Minute+5*time.Second || r.Broken != 1 || r.faults[links[99]] != "unchecked out-of-time" || r.Gaps != nil {
		t.Errorf("took %v, %+v, %q", r.took, r.Outcome, r.faults[links[99]])
	}
	if early := r.arrivals.Host("slow.test").Pages().Early(20 * time.Second); early > 0 {
		t.Errorf("%d requests were early", early)
	}
}

func TestNothingIsBrokenWhenOurNetworkIsDown(t *testing.T) {
	w := world{check: Check{Folder: folder(t, map[string]string{
		"index.html": `<a href=http://gone1.test/></a><a href=http://gone2.test/></a><a href=http://gone3.test/></a>`,
	})}}
	for _, r := range []result{w.run(t, testsite.Routes{}), new(world).run(t, testsite.Routes{}, "http://gone.test/")} {
		if r.Broken != 0 || !strings.Contains(strings.Join(r.Gaps, ""), "our own network") {
			t.Errorf("%+v, %q", r.Outcome, r.faults)
		}
	}
}

func TestASiteThatWasNotReadWholeHasGaps(t *testing.T) {
	for name, c := range map[string]struct {
		site testsite.Routes
		cfg  func(*crawler.Config)
	}{
		"robots.txt refuses the start": {site: testsite.Routes{"/robots.txt": testsite.Text("User-agent: *\nDisallow: /")}},
		"the start needs a login":      {site: testsite.Routes{"/": testsite.Redirect("/login")}},
		"the start leads elsewhere":    {site: testsite.Routes{"own.test/": testsite.Redirect(other + "/")}},
		"a page never answers":         {site: testsite.Routes{"/": testsite.Page("/a"), "/a": testsite.Reset}},
		"the page cap":                 {testsite.Routes{"/": testsite.Page("/a", "/b")}, func(cfg *crawler.Config) { cfg.MaxPages = 2 }},
		"a page is over the limit":     {testsite.Routes{"/": testsite.HTML(strings.Repeat("a ", 999))}, func(cfg *crawler.Config) { cfg.MaxPageSize = 999 }},
	} {
		if r := (&world{cfg: c.cfg}).run(t, c.site, own+"/"); r.Gaps == nil || r.Broken != 0 {
			t.Errorf("%s: %+v, %q", name, r.Outcome, r.faults)
		}
	}
}

func TestCredentialsStayWithTheirSiteAndNoActionIsFollowed(t *testing.T) {
	w := world{cfg: func(cfg *crawler.Config) { cfg.Header = http.Header{"X-Api-Key": {"s3cr3t"}} }}
	r := w.run(t, byHost(testsite.Routes{
		"/":     testsite.HTML(`<a href=/logout>a</a><a href=/7>Delete this post</a><a href=/away>a</a><a href=/bye>a</a><a href=` + other + `/b>a</a>`),
		"/away": testsite.Redirect(other + "/a"), "/bye": testsite.Redirect("/logout"),
	}, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if sent := fmt.Sprint(r.Header); strings.Contains(sent, "s3cr3t") || r.Header.Get("Authorization") != "" {
			t.Errorf("%s got %s", r.URL, sent)
		}
	})), "http://me:s3cr3t@own.test/")
	r.want(t, map[string]string{own + "/logout": "unchecked action", own + "/7": "unchecked action", own + "/bye": "unchecked action"})
	if acted := len(r.arrivals.Path("/logout")) + len(r.arrivals.Path("/7")); acted > 0 || len(r.arrivals.Host("other.test").Pages()) != 2 {
		t.Errorf("requested: %q", r.arrivals.Paths())
	}
}

func TestABodyThatIsNotNeededIsNotDownloaded(t *testing.T) {
	endless := func(contentType string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", contentType)
			for sent := 0; ; sent++ {
				if _, err := w.Write(make([]byte, 64<<10)); err != nil {
					return
				} else if sent == 8 {
					t.Errorf("%s is downloaded", r.URL)
					return
				}
			}
		}
	}
	new(world).run(t, testsite.Routes{"/": testsite.Page("/film", other+"/page"), "/film": endless("video/mp4"), "/page": endless("text/html")}, own+"/").
		want(t, map[string]string{})
}

func TestAcceptedStatusesAndOffline(t *testing.T) {
	site := testsite.Routes{"/": testsite.Page("/a", "/away", other+"/b"), "/a": testsite.Reply(999, ""), "/away": testsite.Redirect(other + "/c")}
	r := (&world{check: Check{Offline: true, AcceptStatus: []int{999}}}).run(t, site, own+"/")
	r.want(t, map[string]string{own + "/away": "unchecked excluded"})
	if asked := r.arrivals.Host("other.test"); len(asked) > 0 {
		t.Errorf("requested: %q", asked.Paths())
	}
}

func folder(t *testing.T, files map[string]string) string {
	dir := filepath.Join(t.TempDir(), "site")
	for name, text := range files {
		name = filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(name), 0o700))
		must(t, os.WriteFile(name, []byte(text), 0o600))
	}
	return dir
}

func TestAFolderIsCheckedAsAStaticHostServesIt(t *testing.T) {
	dir := folder(t, map[string]string{
		"index.html": `<a href=docs#a></a><a href=/docs/#b></a><a href="about?x=1"></a><a href="a%20b.html"></a><a href=empty/></a>` +
			`<a href=../secret.html></a><a href=%2e%2e%2fsecret.html></a><a href=leak.html#s></a><a href=` + other + `/no></a><link href=s.css>`,
		"docs/index.html": `<p id=a>`, "about.html": "", "a b.html": "", "empty/file.txt": "", "s.css": "a { b: url(no.png) }",
		"orphan.html": "\xff\xfe<\x00a\x00 \x00h\x00r\x00e\x00f\x00=\x00x\x00>\x00", "../secret.html": `<a id=s href=/from-secret></a>`,
	})
	must(t, os.Symlink("../secret.html", filepath.Join(dir, "leak.html")))
	want := map[string]string{
		"/docs/#b": "broken missing-fragment", "/empty/": "broken not-found", "/no.png": "broken not-found", "/x": "broken not-found",
		"/secret.html": "broken not-found", "/%2e%2e%2fsecret.html": "broken not-found", "/leak.html#s": "unchecked outside-folder",
	}
	offline := (&world{check: Check{Folder: dir, Offline: true}}).run(t, http.NotFoundHandler())
	if offline.want(t, want); len(offline.arrivals) > 0 {
		t.Errorf("requested: %q", offline.arrivals.Paths())
	}
	want[other+"/no"] = "broken not-found"
	(&world{check: Check{Folder: dir}}).run(t, http.NotFoundHandler()).want(t, want)
}

func TestASitesTextStaysTextInTheReport(t *testing.T) {
	r := new(world).run(t, testsite.Routes{"/": testsite.HTML("<a href='http://me:s3cr3t@[\x1b[2J'>\x1b[2J\u202e</a><a href=/a?token=s3cr3t-s3cr3t></a>"), "/a": http.NotFound}, own+"/")
	if r.Broken != 2 || strings.ContainsAny(r.text, "\x1b\u202e") || strings.Contains(r.text, "s3cr3t") {
		t.Errorf("%q", r.text)
	}
}
