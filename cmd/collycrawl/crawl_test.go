package main

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/collycrawl/collycrawl/internal/testsite"
)

func TestTheDemoShowsEveryBehaviour(t *testing.T) {
	t.Parallel()
	o := newProcess(t, "demo").start().wait().exits(0,
		"read the sitemaps", "total=10", "Crawl-delay", "status=429", "halved", "Disallow: /private/", "noai in a meta tag",
		"12 read, 0 failed, 2 skipped (noai 1, robots 1)")
	equal(t, "records", len(o.records()), 14)
	equal(t, "escape codes in a pipe", strings.Contains(o.stderr.String(), "\x1b"), false)
}

func TestTheExitStatusSaysWhetherAnyPageWasRead(t *testing.T) {
	t.Parallel()
	s := serve(t, testsite.Routes{"/gone": http.NotFound, "/noai": testsite.HTML("", "X-Robots-Tag", "noai")})
	run(t, s.URL+"/gone", s.URL).exits(0, "1 read, 1 failed")
	equal(t, "records", len(run(t, s.URL+"/gone", s.URL+"/noai").exits(1, "no page could be read").records()), 2)
	run(t, "--out", fileWith(t, ""), s.URL).exits(1, "cannot save pages")
	run(t, "--state", fileWith(t, ""), s.URL).exits(1, "cannot start the crawl's state")
	run(t, "--listen", s.Listener.Addr().String(), s.URL).exits(1, "--listen")
}

func TestABareHostMeansHTTPSAndAPlainPortIsExplained(t *testing.T) {
	t.Parallel()
	s := serve(t, testsite.Routes{})
	record := run(t, s.Listener.Addr().String()).exits(1).records()[0]
	equal(t, "url", record.URL, "https://"+s.Listener.Addr().String()+"/")
	holds(t, record.Error, "robots.txt could not be fetched", "TLS")
	equal(t, "requests", len(s.Arrivals()), 0)
}

func TestWithProgressEveryLineOfStandardErrorIsJSON(t *testing.T) {
	t.Parallel()
	s := serve(t, testsite.Routes{"/": testsite.InTurn(testsite.Throttle("0"), testsite.Page("/gone", "http://b.test/")), "/gone": http.NotFound})
	events := runWithInput(t, "bad line\n", "--progress", "--verbose", "--urls", "-", s.URL).exits(0, "bad-line", "halve", "summary").events()
	if last := events[len(events)-1]; last.Phase != "done" || last.Read != 1 || last.Queued != 0 {
		t.Errorf("the last line is %+v", last)
	}
	events = run(t, "--progress", s.URL+"/gone").exits(1).events()
	equal(t, "the last line", events[len(events)-1], event{Event: "error", Level: "error", Message: "no page could be read"})
	equal(t, "progress lines without the flag", strings.Contains(run(t, s.URL).stderr.String(), "progress"), false)
}

func TestQuietSaysOnlyErrorsAndVerboseEveryEvent(t *testing.T) {
	t.Parallel()
	s := serve(t, testsite.Routes{"/": testsite.Page("http://b.test/1", "http://b.test/2"), "/gone": http.NotFound})
	equal(t, "--quiet", run(t, "--quiet", s.URL, s.URL+"/gone").exits(0).stderr.String(), "")
	equal(t, "--quiet with an error", run(t, "-q", s.URL+"/gone").exits(1).stderr.String(), "collycrawl: no page could be read\n")
	equal(t, "by default", strings.Count(run(t, s.URL).stderr.String(), "leaving out"), 0)
	equal(t, "--verbose", strings.Count(run(t, "-v", s.URL).stderr.String(), "leaving out"), 2)
}

func TestABadLineOfAListIsReportedWithItsNumberAndTheRestGoOn(t *testing.T) {
	t.Parallel()
	s := serve(t, testsite.Routes{})
	list := "\ufeff# pages\r\n\r\n\"" + s.URL + "/a\"\r\nnot a URL\r\n" + s.URL + "/b\r\n" + s.URL + "/a#again"
	for _, source := range []string{"-", fileWith(t, list)} {
		o := runWithInput(t, list, "--quiet", "--max-depth", "0", "--urls", source).exits(0, `line 4: "not a URL"`)
		equal(t, "records", len(o.records()), 2)
	}
}

func TestOutSavesThePageThatItsRecordNames(t *testing.T) {
	t.Parallel()
	s, dir := serve(t, testsite.Routes{"/": testsite.Text("hello")}), t.TempDir()
	saved, err := os.ReadFile(filepath.Join(dir, run(t, "--out", dir, s.URL).exits(0).records()[0].File))
	must(t, err)
	equal(t, "the file", string(saved), "hello")
}

func TestTheUserAgentNamesTheCrawlerAndAContact(t *testing.T) {
	t.Parallel()
	for flag, want := range map[string]string{
		"--quiet":             "collycrawl/" + version + " (+" + defaultContact + ")",
		"--contact=me@a.test": "collycrawl/" + version + " (+me@a.test)",
		"--user-agent=mine/2": "mine/2",
	} {
		s := serve(t, testsite.Routes{})
		run(t, flag, "-H", "X-Key: k", s.URL).exits(0)
		for _, got := range s.Arrivals() {
			equal(t, got.Path, got.Header.Get("User-Agent")+got.Header.Get("X-Key"), want+"k")
		}
	}
}

func TestRobotsTxtIsIgnoredOnlyWithAWarning(t *testing.T) {
	t.Parallel()
	s := serve(t, testsite.Routes{"/robots.txt": robotsTxt("User-agent: *", "Disallow: /")})
	run(t, "--no-respect-ai-optout", "--observe-only", s.URL).exits(1, "robots 1")
	run(t, "--ignore-robots", s.URL).exits(0, "being ignored")
	newProcess(t, s.URL).start("COLLYCRAWL_IGNORE_ROBOTS=1").wait().exits(0, "being ignored")
}

func TestHTTPSOnlySendsNoPlainRequest(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs a system that reads SSL_CERT_FILE")
	}
	t.Parallel()
	plain := serve(t, testsite.Routes{})
	secure := serveBy(t, testsite.Routes{
		"/": testsite.Page(plain.URL+"/linked", "/moved"), "/moved": testsite.Redirect(plain.URL + "/moved"),
		"/robots.txt":  testsite.InTurn(robotsTxt("Sitemap: "+plain.URL+"/sitemap.xml", "Sitemap: /sitemap.xml"), testsite.Redirect(plain.URL+"/robots.txt")),
		"/sitemap.xml": testsite.Redirect(plain.URL + "/sitemap.xml"),
	}, func(s *httptest.Server) { s.EnableHTTP2 = true; s.StartTLS() })
	trust := "SSL_CERT_FILE=" + fileWith(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})))
	args := []string{"--https-only", "--urls", fileWith(t, plain.URL+"/listed"), secure.URL}

	newProcess(t, args...).start(trust).wait().exits(0, "1 read, 0 failed, 2 skipped (not-https 2)", "left out: 1 (not-https 1)")
	newProcess(t, args...).start(trust).wait().exits(1, "plain http is not allowed", "robots-unreachable 1")
	equal(t, "plain requests", len(plain.Arrivals()), 0)
	holds(t, run(t, secure.URL).exits(1).records()[0].Error, "certificate")
}

func TestEveryRequestGoesThroughTheProxy(t *testing.T) {
	t.Parallel()
	other := serve(t, testsite.Routes{})
	for _, way := range []string{"--proxy", "HTTP_PROXY", "http_proxy", "ALL_PROXY"} {
		proxy := serve(t, testsite.Routes{}) // it answers for every host itself
		address := "http://me:s3cr3t@" + proxy.Listener.Addr().String()
		p, variable := newProcess(t, "-v", "http://a.test/"), way+"="+address
		if way == "--proxy" {
			p, variable = newProcess(t, "-v", "--proxy", address, "http://a.test/"), "HTTP_PROXY="+other.URL
		}
		o := p.start(variable).wait().exits(0)
		got := proxy.Arrivals().Host("a.test").Where(func(a testsite.Arrival) bool { return a.Header.Get("Proxy-Authorization") != "" })
		equal(t, way, strings.Join(got.Paths(), " "), "/robots.txt /sitemap.xml /")
		equal(t, "the password is shown", strings.Contains(o.stdout.String()+o.stderr.String(), "s3cr3t"), false)
	}
	equal(t, "requests to the proxy that --proxy replaces", len(other.Arrivals()), 0)
}

func TestTheProxyVariablesAreChosenBySchemeAndABadOneIsRefused(t *testing.T) {
	t.Setenv("HTTPS_PROXY", "secure.test:1")
	t.Setenv("ALL_PROXY", "socks5://all.test:2")
	t.Setenv("NO_PROXY", "direct.test")
	choose, err := parseProxy("")
	must(t, err)
	for target, want := range map[string]string{"https://a.test": "secure.test:1", "http://a.test": "all.test:2", "https://direct.test": ""} {
		got := ""
		if proxy, _ := choose(httptest.NewRequest(http.MethodGet, target, nil)); proxy != nil {
			got = proxy.Host
		}
		equal(t, target, got, want)
	}
	t.Setenv("HTTPS_PROXY", "http://me:s3 cr3t@secure.test")
	equal(t, "the password is shown", strings.Contains(run(t, "a.test").exits(2, "HTTPS_PROXY").stderr.String(), "cr3t"), false)
}

func TestTheURLColumnOfASpreadsheetIsRead(t *testing.T) {
	t.Parallel()
	s := serve(t, testsite.Routes{})
	table := "Title,Address,Visits\r\n\"One, two\"," + s.URL + "/1,5\r\nThree," + s.URL + "/2,7\r\n"
	equal(t, "records", len(runWithInput(t, table, "--max-depth", "0", "--urls", "-").exits(0, "2 read").records()), 2)

	before := len(s.Arrivals())
	runWithInput(t, "From,To\n"+s.URL+"/3,"+s.URL+"/4\n", "--urls", "-").exits(2, "column")
	equal(t, "requests for a table with two such columns", len(s.Arrivals()), before)
}

func TestFlagsChooseWhichLinksAndParametersCount(t *testing.T) {
	t.Parallel()
	s := serve(t, testsite.Routes{"/": testsite.HTML(`<a rel=nofollow href="/p?view=1&utm_id=2">x</a>`)})
	run(t, "--rate", "50", s.URL).exits(0, "1 read", "nofollow 1")
	run(t, "--rate", "50", "--ignore-nofollow", "--strip-param", "view", "--keep-param", "utm_id", s.URL).exits(0, "2 read")
	equal(t, "requests for the link", len(s.Arrivals().Path("/p?utm_id=2")), 1)
}

func TestTheSummaryNamesWastedKindsAndSkipTrapsDropsThem(t *testing.T) {
	t.Parallel()
	s := serve(t, testsite.Routes{"/": testsite.Page(append(testsite.Numbered("/login?back=home&n=", 20), "/about")...), "/login": testsite.HTML("", "X-Robots-Tag", "noindex")})
	run(t, "--rate", "50", s.URL).exits(0, "22 read", "/login?back&n", "--skip-traps", `/login\?back=home[&;]n=[^&;]*$'`)
	run(t, "--rate", "50", "--skip-traps", s.URL).exits(0, "(trap ", "noindex among indexable pages")
}
