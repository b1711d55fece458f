package crawler_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/crawler"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

func cookiesOf(t *testing.T, lines ...string) *crawler.CookieJar {
	t.Helper()
	jar, summary, err := crawler.ReadCookies(strings.NewReader(strings.Join(lines, "\n")))
	must(t, err)
	equal(t, "cookies loaded", summary.Loaded, len(lines))
	return jar
}

func TestLinksThatActAreFollowedOnlyWithoutCredentialsOrWithTheFlag(t *testing.T) {
	const actions = 7
	site := testsite.Routes{
		"/": testsite.HTML(`<a href="/logout">x</a><a href="/item/1/delete" onclick="return confirm(1)">x</a>
			<a href="/a" onclick="return confirm('Sure?')">x</a><a href="/b"><b>Sign</b> out</a><a href="/c"><img alt="Delete"></a>
			<a href="/d" data-method="post">x</a><a href="mailto:x">Delete</a><a href="/docs/deleting">How to delete a file</a><a href="/bye">x</a>`),
		"/docs/deleting": testsite.Page("/a"), "/bye": testsite.Redirect("/session/logoff"),
		"/sitemap.xml": testsite.Sitemap(home + "item/2/delete"),
	}
	for name, c := range map[string]struct {
		start   string
		prepare func(*rig)
		dropped int
	}{
		"no credentials": {home, func(r *rig) { r.Header = http.Header{"Accept-Language": {"de"}} }, 0},
		"a header":       {home, func(r *rig) { r.Header = http.Header{"X-User": {"me"}} }, actions},
		"cookies":        {home, func(r *rig) { r.Cookies = cookiesOf(t, "a.test\tFALSE\t/\tFALSE\t0\tid\t1") }, actions},
		"a password":     {"http://me:pw@a.test/", func(*rig) {}, actions},
		"a token":        {home + "?token=abc", func(*rig) {}, actions},
		"the flag":       {"http://me:pw@a.test/", func(r *rig) { r.FollowActions = true }, 0},
	} {
		onSite(t, site, func(t *testing.T, r *rig) {
			c.prepare(r)
			res := r.crawl(c.start)
			equal(t, name+": dropped", res.stats.Dropped["action"], c.dropped)
			if c.dropped > 0 {
				equal(t, name+": the redirect", res.record("/bye").Reason, "action")
				equal(t, name+": requests", len(r.pages()), 3)
			} else {
				equal(t, name+": requests", len(r.pages()), 4+actions)
			}
		})
	}
}

func TestALinkThatActsIsNotAskedForByALaterRunWithCredentials(t *testing.T) {
	onSite(t, testsite.Routes{"/": testsite.Page("/logout")}, func(t *testing.T, r *rig) {
		r.StateDir = t.TempDir()
		r.crawl(home)
		r.Refresh, r.Header = true, http.Header{"Authorization": {"x"}}
		r.crawl(home).want(ends{"/": "read", "/logout": "action"})
	})
}

func TestASecretInAURLStandsOnlyInItsOwnRecord(t *testing.T) {
	const key, session = "k3y0123456789", "S3SS10N0123456789"
	body := `<link rel="canonical" href="?api_key=` + key + `"><main><h1>Title</h1><p>Try ?api_key=YOUR_KEY. <a href="#part">Here</a>
		<a href="/a;jsessionid=` + session + `">a</a> <a href="/missing">b</a> <a href="/moved">c</a> <a href="/refused">d</a></p></main>`
	site := testsite.Routes{
		"/": testsite.HTML(body), "/new;jsessionid=" + session: testsite.HTML(`<main><p>New. <a href="#x">x</a> <a href="gone">y</a></p></main>`),
		"/moved": testsite.Redirect("/new;jsessionid=" + session), "/refused": testsite.Redirect("/private;jsessionid=" + session),
		"/missing": http.NotFound, "/gone": http.NotFound, "/robots.txt": robotsTxt("Disallow: /private"),
	}
	onSite(t, site, func(t *testing.T, r *rig) {
		r.Format = markdown(t)
		res := r.crawl(home+"?api_key="+key, home+"missing?api_key="+key)
		summary, err := json.Marshal(res.crawler.Summary())
		must(t, err)
		written := res.output + res.log + string(summary)
		equal(t, "mentions of the key in\n"+written, strings.Count(written, key), 2)
		equal(t, "mentions of the session", strings.Count(written, session), 0)
		equal(t, "found_on", res.record("/a").FoundOn, home+"?api_key=xxxxx")
		equal(t, "final_url", res.record("/moved").FinalURL, home+"new")
		equal(t, "the manual's own example", strings.Contains(res.record("/?api_key="+key).Text, "YOUR"), true)
	})
}

func TestCookiesGoBackByteForByte(t *testing.T) {
	pairs := []string{"a=1,2", "b=1 2", `c="1\0542"`, "user[id]=1", "d=é", `e={"f":"g"}`, "nameless"}
	var set, file []string
	for _, pair := range pairs {
		name, value, hasName := strings.Cut(pair, "=")
		if !hasName {
			name, value = "", pair
		}
		set, file = append(set, "Set-Cookie", pair+"; Path=/my%20app"), append(file, "a.test\tFALSE\t/my%20app\tFALSE\t0\t"+name+"\t"+value)
	}
	for i := range 60 {
		set = append(set, "Set-Cookie", fmt.Sprintf("old%d=; Max-Age=0", i), "Set-Cookie", fmt.Sprintf("older%d=; Expires=Thu, 01 Jan 1970 00:00:01 GMT", i))
	}
	for _, fromFile := range []bool{false, true} {
		onSite(t, testsite.Routes{"/set": testsite.HTML("", set...)}, func(t *testing.T, r *rig) {
			if fromFile {
				r.Cookies = cookiesOf(t, file...)
				r.crawl(home + "my%20app/x")
			} else {
				r.crawl(home+"set", home+"my%20app/x")
			}
			equal(t, "sent", r.pages()[len(r.pages())-1].Header.Get("Cookie"), strings.Join(pairs, "; "))
		})
	}
}

func TestALoginThatTheSiteRenewsIsNeverEvicted(t *testing.T) {
	long := strings.Repeat("x", 4000)
	onSite(t, testsite.Routes{"/": testsite.HTML(`<a href="/next">x</a>`, "Set-Cookie", "part1="+long, "Set-Cookie", "part2="+long)}, func(t *testing.T, r *rig) {
		r.Cookies = cookiesOf(t, "a.test\tFALSE\t/\tFALSE\t0\tpart1\told", "a.test\tFALSE\t/\tFALSE\t0\tpart2\told")
		r.crawl(home)
		equal(t, "both parts are sent", r.pages()[1].Header.Get("Cookie") == "part1="+long+"; part2="+long, true)
	})
}

func markdown(t *testing.T) crawler.Format {
	t.Helper()
	format, err := crawler.ParseFormat("markdown", crawler.Shape{FrontMatter: true})
	must(t, err)
	return format
}

func TestWithCredentialsFilesAndStateAreTheOwnersAlone(t *testing.T) {
	onSite(t, testsite.Routes{}, func(t *testing.T, r *rig) {
		dir, seen := t.TempDir(), 0
		r.StateDir, r.OutDir = dir+"/state", dir+"/pages"
		r.crawl("http://me:pw@a.test/")
		r.Refresh, r.list = true, []string{home + "new"}
		r.crawl("http://me:pw@a.test/")
		must(t, filepath.Walk(dir, func(name string, info fs.FileInfo, err error) error {
			if seen++; err == nil && name != dir && info.Mode()&0o077 != 0 {
				t.Errorf("%s has the mode %v", name, info.Mode())
			}
			return err
		}))
		equal(t, "both pages and the state were seen", seen >= 7, true)
	})
}
