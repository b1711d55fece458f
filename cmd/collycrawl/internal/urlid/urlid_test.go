package urlid_test

import (
	"strings"
	"testing"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/urlid"
)

const site = "https://a.test"

var withIDs = strings.NewReplacer("HEX", "9f86d081884c7d659a2feaa0c55ad015", "UUID", "123e4567-e89b-12d3-a456-426614174000")

// shown is a site on which the ambiguous names have proved to be session ids.
func shown() *urlid.Sessions {
	s := &urlid.Sessions{}
	for _, name := range []string{"sid", "s", "session", "session_id"} {
		s.Restore("a.test " + name)
	}
	return s
}

func TestIDsOfAVisitAreRemoved(t *testing.T) {
	for path, want := range map[string]string{
		"/p?sid=HEX": "/p",
		"/p?sid=00000000000000000000000000000007":   "/p",
		"/p?b=2&SID=HEX&a=%2f":                      "/p?b=2&a=%2f",
		"/p?PHPSESSID=x&utm_source=a;b&t=1&fbclid=": "/p?t=1",
		"/p?t=1;s=HEX;u=2":                          "/p?t=1;u=2",
		"/p?session_id=UUID":                        "/p",
		"/p?CFID=12&CFTOKEN=34":                     "/p",
		"/p;jsessionid=AB12.node1?t=1":              "/p?t=1",
		"/d;v=1;jsessionid=AB12/p":                  "/d;v=1/p",
		"/;jsessionid=AB12":                         "/",
		"/(S(lit3py55t21z5v55vlm25s55))/p.aspx":     "/p.aspx",
		"/app/(X(1)S(lit3py55)A(a-b_c))/":           "/app/",
		"/(lit3py55t21z5v55vlm25s55)":               "/",
		"/shop/sid/HEX/p":                           "/shop/p",
		"/shop/sid=HEX/p":                           "/shop/p",
		"/p?t=1&Sort=up&f%5Bx%5D=1":                 "/p?t=1",
		"/p;sort=up":                                "/p",
	} {
		if got := urlid.Strip(site+withIDs.Replace(path), urlid.Params{Strip: []string{"sort", "f[x]"}}, shown()); got != site+want {
			t.Errorf("%s: got %s, want %s", path, got, want)
		}
	}
}

func TestIDsOfContentStay(t *testing.T) {
	for _, path := range []string{
		"/", "/p?", "/p?sid=12", "/p?id=HEX", "/p?s=words", "/p?session=2026-opening-keynote-and-welcome", "/p?q=sid=HEX",
		"/p?&a&&b=;", "/commit/HEX", "/session/UUID", "/sid/12", "/sid/HEX.jpg", "/wiki/Go_(game)", "/(draft)/p;", "//a//b;v=1/",
		"/..;jsessionid=1/p", "/p?next=%2Fq%3Fsid%3DHEX",
	} {
		address := site + withIDs.Replace(path)
		if got := urlid.Strip(address, urlid.Params{}, shown()); got != address {
			t.Errorf("%s became %s", path, got)
		}
	}
}

func TestAnAmbiguousNameStaysUntilItsSiteHasShownIt(t *testing.T) {
	for _, path := range []string{"/p?sid=HEX", "/p?s=HEX", "/p?session_id=UUID", "/shop/sid/HEX/p"} {
		address := "https://b.test" + withIDs.Replace(path)
		if got := urlid.Strip(address, urlid.Params{}, shown()); got != address {
			t.Errorf("%s became %s", path, got)
		}
	}
}

func TestOnlyEchoesOfAParameterAreDropped(t *testing.T) {
	for query, want := range map[string]string{
		"p=3&amp;p=2&amp;amp;p=1": "p=3", "amp%3Bamp%3Bp=1&amp%3Bp=2&p=3": "p=3", "a=1&amp;amp%3Bp=2&amp;p=3": "a=1&amp;p=3",
		"a=1&amp;amp;amp;p=2": "a=1&amp;p=2", "a=1&amp;p=2": "a=1&amp;p=2", "camp;x=1&amp=1": "camp;x=1&amp=1",
	} {
		if got := urlid.Strip(site+"/?"+query, urlid.Params{}, shown()); got != site+"/?"+want {
			t.Errorf("%s: got %s, want %s", query, got, want)
		}
	}
}

func TestIsRunaway(t *testing.T) {
	for path, want := range map[string]bool{
		"/a/b/a/b/a/b/": true, "/x/a/b/c/a/b/c/a/b/c/p.html": true, "/page/2/page/2/page/2": true, "/a/a/a/a/a": true,
		"/a/b/b/a/a/b/a/c/a": true, "/page/1/page/2/page/3/page/4/page/5": true, strings.Repeat("/1", 12): true, "/a//////b": true,
		"/": false, "": false, "/2020/01/01/": false, "/en/docs/en/docs": false, "/2001/01/01/01/01/01": false,
		"/tiles/0/0/0/0.png": false, "/go/go/go": false, "/r/r/blob/main/r/r.go": false,
	} {
		if got := urlid.IsRunaway(path); got != want {
			t.Errorf("%q: got %v", path, got)
		}
	}
}

func BenchmarkStripWithNoID(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		urlid.Strip("https://example.com/articles/2026/a-polite-crawler.html?page=2", urlid.Params{}, nil)
	}
}
