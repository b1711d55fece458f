package crawler_test

import (
	"encoding/base64"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/collycrawl/collycrawl/internal/testsite"
)

// The addresses in this file reach only the rig's own resolver and dialer.

func privateInside(host string) []string {
	if strings.Contains(host, "inside") {
		return []string{"10.0.0.5"}
	}
	return []string{publicAddress}
}

func waysInside(target string) map[string]testsite.Routes {
	return map[string]testsite.Routes{
		"a link":                {"a.test/": testsite.Page(target + "x")},
		"a redirect":            {"a.test/": testsite.Redirect(target + "x")},
		"a sitemap entry":       {"a.test/sitemap.xml": testsite.Sitemap(target + "x")},
		"a Sitemap line":        {"a.test/robots.txt": robotsTxt("Sitemap: " + target + "sitemap.xml")},
		"a sitemap redirect":    {"a.test/sitemap.xml": testsite.Redirect(target + "sitemap.xml")},
		"a robots.txt redirect": {"a.test/robots.txt": testsite.Redirect(target + "robots.txt")},
	}
}

func TestASiteCannotLeadToAPrivateAddress(t *testing.T) {
	for _, target := range []string{
		"http://inside.a.test/", "http://10.0.0.5/", "http://127.0.0.1/", "http://localhost/", "http://[::1]/",
		"http://169.254.0.9/", "http://[::ffff:10.0.0.5]/", "http://0x7f.1/", "http://167772165/",
	} {
		for way, site := range waysInside(target) {
			onSite(t, site, func(t *testing.T, r *rig) {
				r.Subdomains, r.addresses = true, privateInside
				res := r.crawl(home)
				if dialed := slices.Compact(r.dialed); !slices.Equal(dialed, []string{"a.test:80"}) {
					t.Errorf("%s to %s: dialed %v", way, target, dialed)
				}
				if !strings.Contains(res.output+res.log, "public") && res.stats.Dropped["out-of-scope"] == 0 {
					t.Errorf("%s to %s: nothing says why:\n%s%s", way, target, res.output, res.log)
				}
			})
		}
	}
}

func TestAllowPrivateLiftsTheGuardButForAPublicSitesSitemapFiles(t *testing.T) {
	for way, site := range waysInside("http://inside.a.test/") {
		onSite(t, site, func(t *testing.T, r *rig) {
			r.Subdomains, r.addresses, r.AllowPrivate = true, privateInside, true
			if r.crawl(home); !namesSitemapFile(way) && len(r.net.Arrivals().Host("inside.a.test")) == 0 {
				t.Errorf("%s was not followed", way)
			}
		})
	}
	for way, site := range waysInside("http://10.0.0.5/") {
		if namesSitemapFile(way) {
			onSite(t, site, func(t *testing.T, r *rig) {
				r.AllowPrivate = true
				if res := r.crawl(home); len(r.net.Arrivals().Host("10.0.0.5")) > 0 || !strings.Contains(res.log, "not a public address") {
					t.Errorf("%s was followed, or nothing says why not:\n%s", way, res.log)
				}
			})
		}
	}
}

func namesSitemapFile(way string) bool { return way == "a Sitemap line" || way == "a sitemap redirect" }

func TestANamedHostMayBePrivateButNotItsTwin(t *testing.T) {
	onSite(t, testsite.Routes{"inside.test/": testsite.Page("/x", "http://www.inside.test/")}, func(_ *testing.T, r *rig) {
		r.addresses, r.list = privateInside, []string{"http://10.0.0.6/"}
		r.crawl("http://inside.test/").want(ends{
			"http://inside.test/": "read", "http://inside.test/x": "read", "http://10.0.0.6/": "read", "http://www.inside.test/": "private-address",
		})
	})
}

func TestANameThatTurnsPrivateBetweenConnectionsIsNotReached(t *testing.T) {
	site := testsite.Routes{"/": testsite.Page("http://www.a.test/x"), "www.a.test/robots.txt": testsite.Reply(404, "", "Connection", "close")}
	onSite(t, site, func(t *testing.T, r *rig) {
		var looked atomic.Bool
		r.addresses = func(string) []string {
			if looked.Swap(true) {
				return []string{"10.0.0.5"}
			}
			return []string{"10.0.0.5", publicAddress}
		}
		r.crawl(home).want(ends{"/": "read", "http://www.a.test/x": "private-address"})
		equal(t, "dialed", strings.Join(slices.Compact(r.dialed), " "), "a.test:80 "+publicAddress+":80")
	})
}

func TestBehindAProxyOnlyAddressesInTheURLAreChecked(t *testing.T) {
	site := testsite.Routes{"/0": testsite.Redirect("http://10.0.0.5/x"), "/1": testsite.Redirect("http://inside.test/x")}
	onSite(t, site, func(t *testing.T, r *rig) {
		r.addresses, r.Proxy = privateInside, http.ProxyURL(&url.URL{Scheme: "http", Host: "10.0.0.9:3128"})
		r.crawl(home+"0", home+"1").want(ends{"/0": "private-address", "/1": "read"})
		equal(t, "dialed", strings.Join(slices.Compact(r.dialed), " "), "10.0.0.9:3128")
	})
}

func TestHeadersAndPasswordsGoOnlyToNamedOrigins(t *testing.T) {
	site := testsite.Routes{
		"a.test/robots.txt":      robotsTxt("Sitemap: /sitemap.xml", "Sitemap: http://cdn.test/sitemap.xml"),
		"a.test/sitemap.xml":     testsite.Redirect("http://b.test/sitemap-across"),
		"a.test/":                testsite.Page("/moved", "/out", "http://www.a.test/x", "http://a.test:8080/x"),
		"/moved":                 testsite.Redirect("/here"),
		"/out":                   testsite.Redirect("http://b.test/across"),
		"/across":                testsite.Redirect(home + "back-across"),
		"b.test/robots.txt":      testsite.Redirect("http://cdn.test/robots-across"),
		"a.test:8080/robots.txt": testsite.Redirect(home + "robots-across"),
	}
	onSite(t, site, func(t *testing.T, r *rig) {
		r.Header, r.UserAgent = http.Header{"X-Key": {"k"}}, "mybot/1"
		r.crawl("http://me:pw@a.test/", "http://b.test/")
		for _, got := range r.net.Arrivals() {
			named := (got.Host == "a.test" || got.Host == "b.test") && !strings.HasSuffix(got.Path, "across")
			equal(t, got.Host+got.Path+" has the header", got.Header.Get("X-Key") == "k", named)
			equal(t, got.Host+got.Path+" has the password", got.Header.Get("Authorization") != "", named && got.Host == "a.test")
			equal(t, got.Host+got.Path+" user agent", got.Header.Get("User-Agent"), "mybot/1")
		}
		equal(t, "requests", len(r.net.Arrivals()), 20)
	})
}

func TestNoCredentialIsInARecordALogOrAFile(t *testing.T) {
	const secret = "s3cr3t"
	site := testsite.Routes{
		"/":      testsite.Page("/reset", "/gone", "/moved", "/slow-down", "http://you:"+secret+"@a.test/linked", "http://you:"+secret+"@c.test/"),
		"/reset": testsite.Reset, "/gone": http.NotFound, "/slow-down": testsite.Throttle("1"),
		"/moved": testsite.Redirect("http://you:" + secret + "@a.test/here"), "/sitemap.xml": testsite.Reply(500, ""),
		"/broken": testsite.Redirect("http://you:" + secret + "@[a.test/"), "b.test/robots.txt": testsite.Reset,
	}
	onSite(t, site, func(t *testing.T, r *rig) {
		dir := t.TempDir()
		r.StateDir, r.OutDir, r.Header = dir, dir+"/pages", http.Header{"X-Key": {secret}}
		r.Proxy = http.ProxyURL(&url.URL{Scheme: "http", Host: "proxy.test", User: url.UserPassword("me", secret)})
		res := r.crawl("http://me:"+secret+"@a.test/", "http://me:"+secret+"@b.test/", home+"broken")
		equal(t, "records", len(res.records), 8)
		files := filesIn(t, dir)
		texts := []string{res.output, res.log, files["state.db"]}
		for name := range files {
			texts = append(texts, name)
		}
		for _, text := range texts {
			if text == "" || strings.Contains(text, secret) || strings.Contains(text, base64.StdEncoding.EncodeToString([]byte("me:"+secret))) {
				t.Errorf("empty, or holds the credential:\n%.2000q", text)
			}
		}
	})
}
