package main

import (
	"net/http"
	"strings"
	"testing"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/crawler"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

func siteToCheck(t *testing.T) *site {
	return serve(t, testsite.Routes{
		"/robots.txt": robotsTxt("User-agent: *", "Disallow: /private", "Allow: /private/open", "Crawl-delay: 0.2", "Sitemap: /map.xml"),
		"/noai":       testsite.HTML(`<meta name="robots" content="noai, nofollow">`),
		"/go":         testsite.Redirect("/private"),
	})
}

func TestCheckTellsPeopleTheVerdictLinePaceSitemapsAndOptOuts(t *testing.T) {
	t.Parallel()
	s := siteToCheck(t)
	o := run(t, "check", s.URL+"/private/open", s.URL+"/private", s.URL+"/noai").exits(1)
	const common = "  pace      5 requests a second (Crawl-delay 0.2 s)\n  sitemap   SITE/map.xml\n"
	equal(t, "the report", strings.ReplaceAll(o.stdout.String(), s.URL, "SITE"), `SITE/private/open
  verdict   allowed
  group     User-agent: * (line 1)
  rule      Allow: /private/open (line 3)
`+common+`  page      status 200
  opt-out   none
SITE/private
  verdict   refused
  group     User-agent: * (line 1)
  rule      Disallow: /private (line 2)
`+common+`  page      not read: robots.txt does not allow it
SITE/noai
  verdict   allowed by robots.txt, but a crawl skips it (noai)
  group     User-agent: * (line 1)
  rule      none matches
`+common+`  page      status 200
  opt-out   noai in a meta tag
  signal    nofollow in a meta tag
`)
	equal(t, "standard error", o.stderr.String(), "")
	equal(t, "requests", strings.Join(s.Arrivals().Paths(), " "), "/robots.txt /private/open /.well-known/tdmrep.json /noai")
}

func TestCheckAsJSONHasTheDocumentedFields(t *testing.T) {
	t.Parallel()
	s := siteToCheck(t)
	o := run(t, "check", "--json", strings.Replace(s.URL, "//", "//me:pw@", 1)+"/noai", s.URL+"/go").exits(0)
	const common = `"allowed":true,"rule":"","line":0,"crawl_delay_s":0.2,"interval_s":0.2,"verdict":"allowed","group":"*","group_line":1,"sitemaps":["SITE/map.xml"],`
	equal(t, "the lines", strings.ReplaceAll(o.stdout.String(), s.URL, "SITE"),
		`{"url":"SITE/noai",`+common+`"status":200,"signals":[{"name":"noai","source":"meta","skips":true},{"name":"nofollow","source":"meta"}],"skip":"noai"}
{"url":"SITE/go",`+common+`"final_url":"SITE/private","page_note":"skipped (robots): robots.txt line 2: Disallow: /private","signals":[],"skip":"robots"}
`)
	equal(t, "requests for the refused page", len(s.Arrivals().Path("/private")), 0)
}

func TestCheckLeavesAPageUnfetchedWhenItsTurnIsFarOff(t *testing.T) {
	t.Parallel()
	s := serve(t, testsite.Routes{"/robots.txt": robotsTxt("User-agent: *", "Crawl-delay: 100")})
	holds(t, run(t, "check", s.URL).exits(0).stdout.String(), "one request every 100 s", "a longer --wait fetches it")
	equal(t, "pages", len(s.Arrivals().Pages()), 0)
}

func TestCheckExplainsAMissingOrUnreachableRobotsTxt(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		robots http.HandlerFunc
		status int
		want   string
	}{
		{http.NotFound, 0, "answered 404, so there are no rules"},
		{testsite.HTML("<html><body>Welcome</body></html>"), 0, "verdict   allowed"},
		{testsite.Reply(500, ""), 1, "verdict   unknown\n  error     robots.txt could not be fetched"},
	} {
		s := serve(t, testsite.Routes{"/robots.txt": c.robots})
		holds(t, run(t, "check", s.URL).exits(c.status).stdout.String(), c.want)
		equal(t, "pages", len(s.Arrivals().Pages()), 1-c.status)
	}
}

func TestCheckJudgesAFileWithNoNetwork(t *testing.T) {
	t.Parallel()
	s := serve(t, testsite.Routes{})
	for _, c := range []struct {
		file, flag string
		status     int
		want       string
	}{
		{"Crawl-delay: 1\n\nUser-agent: *\nDisallow: /x", "-q", 1, "Disallow: /x (line 4)"},
		{"User-agent: *\nCrawl-delay: 10\n\nUser-agent: badbot\nDisallow: /", "-q", 1, "  note      "},
		{"User-agent: bot\nDisallow: /", "--robots-agent=mybot", 0, "none matches"},
		{"User-agent: MyBot\nDisallow: /", "--user-agent=Mozilla/5.0 (compatible; MyBot/1.0)", 1, "User-agent: MyBot (line 1)"},
		{"User-agent: *\nCrawl-delay: 2,5", "-q", 0, "one request every 2.5 s"},
		{"User-agent: *\nCrawl-delay: 10s", "-q", 0, "one request every 10 s"},
		{"User-agent: *\nCrawl-delay: ten\nDisallow: /", "-q", 1, "10 requests a second\n"},
		{"User-agent: *\nCrawl-delay: -1", "-q", 0, "10 requests a second\n"},
		{"User-agent: *\nCrawl-delay: 1e99", "-q", 0, "one request every 120 s"},
		{"User-agent: *\nCrawl-delay: 0.01", "--rate=2", 0, "2 requests a second"},
		{"User-agent: *\nContent-Signal: ai-train=no", "--purpose=ai-train", 0, "a crawl skips it (content-signal)"},
		{strings.Repeat("# padding\n", 60_000) + "User-agent: *\nDisallow: /", "-q", 0, "512 KiB"},
	} {
		args := []string{"check", c.flag, "--robots-file", fileWith(t, c.file), s.URL + "/x"}
		holds(t, run(t, args...).exits(c.status).stdout.String(), c.want)
		equal(t, "allowed", jsonLines[crawler.Report](t, run(t, append(args, "--json")...).stdout.String())[0].Allowed, c.status == 0)
	}
	run(t, "check").exits(2, "needs a URL")
	run(t, "check", "--robots-file", "no-such-file", s.URL).exits(2, "no-such-file")
	equal(t, "requests", len(s.Arrivals()), 0)
}

func TestCheckDoesNotQuoteALocationThatItCannotParse(t *testing.T) {
	t.Parallel()
	s := serve(t, testsite.Routes{"/": testsite.Reply(302, "", "Location", "http://me:secret@[bad/")})
	report := jsonLines[crawler.Report](t, run(t, "check", "--json", s.URL).exits(0).stdout.String())[0]
	equal(t, "page_note", report.PageNote, "the redirect's target: not a valid URL")
}

func TestCheckSaysWhatTheSiteAskedAndWhatACrawlDoes(t *testing.T) {
	t.Parallel()
	reserved := testsite.Text(`[{"location":"/","tdm-reservation":1}]`)
	s := serve(t, testsite.Routes{"/robots.txt": robotsTxt("User-agent: *", "Crawl-delay: 300"), "/.well-known/tdmrep.json": reserved})
	holds(t, run(t, "check", s.URL).exits(0).stdout.String(),
		"asks for a Crawl-delay of 300 s, which --max-crawl-delay cuts to 120 s", "tdmrep    not read: its turn is 2m0s away")
	holds(t, run(t, "check", "--max-crawl-delay", "10ms", s.URL).exits(0).stdout.String(),
		"verdict   allowed\n", "tdm-reservation: 1 in tdmrep.json; a crawl obeys it with --purpose")
	holds(t, run(t, "check", "--max-crawl-delay", "10ms", "--purpose", "ai-train", s.URL).exits(0).stdout.String(), "a crawl skips it (tdm-reservation)")
}
