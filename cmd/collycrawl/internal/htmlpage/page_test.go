package htmlpage

import (
	"bytes"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"github.com/collycrawl/collycrawl/internal/text/urls"
)

func parse(body, contentType string) Page {
	return Parse([]byte(body), contentType, &url.URL{Scheme: "https", User: url.UserPassword("u", "p"), Host: "a.test", Path: "/d/p"})
}

func linksOf(page Page) string {
	var links []string
	for _, link := range page.Links {
		links = append(links, strings.TrimPrefix(link.URL, "https://a.test"))
	}
	return strings.Join(links, " ")
}

func repeat(format string, count int) string {
	var out strings.Builder
	for i := range count {
		fmt.Fprintf(&out, format, i)
	}
	return out.String()
}

func TestLinks(t *testing.T) {
	for body, want := range map[string]string{
		`<A HREF=a><area href='/b'><frame src=../c><iframe src="//b.test"></iframe><img src=i>`:                                                       "/d/a /b /c https://b.test/",
		`<a href=a#1><a href=" a#2"><a href=./a><a href=https://x:y@A.test/d/a>`:                                                                      "/d/a",
		`<a href="a #1"><a href="?x=1&amp;y=2&copy=3">`:                                                                                               "/d/a%20 /d/p?x=1&y=2&copy=3",
		`<a href=#top><a href=""><a name=x><a href=mailto:a@a.test><a href=" JavaScript:x()"><a href="java&#10;script:x"><a href=http://>`:            "",
		`<link rel=next href=n><link rel="Prev nofollow" href=p><link rel=alternate hreflang=de href=de>`:                                             "/d/n /d/p /d/de",
		`<link rel="alternate stylesheet" href=s><link rel=icon href=i><link rel=preload href=p><link rel=alternate type=application/rss+xml href=f>`: "",
		`<meta http-equiv=Refresh content="0; URL='a b'"><meta content=1,b http-equiv=refresh><meta http-equiv=refresh content=30>`:                   "/d/a%20b /d/b",
		`<noscript><meta http-equiv=refresh content="0;url=a"><a href=b></noscript><noframes><a href=c></noframes>`:                                   "/d/a /d/b /d/c",
		`<!-- <a href=x> --><script>"<a href=x>"</script><textarea><a href=x></textarea><script src=s /><a href=a>`:                                   "/d/a",
		`<a href=a><base target=x><base href=/e/><base href=/f/><a href=b>`:                                                                           "/e/a /e/b",
		`<base href="javascript:x"><a href=a>`:                                                                                                        "/d/a",
		`<base href="ftp://b.test/"><a href=a><a href=https://a.test/b>`:                                                                              "/b",
	} {
		if page := parse(body, "text/html"); linksOf(page) != want || page.Truncated {
			t.Errorf("%s\n got %q (truncated: %v)\nwant %q", body, linksOf(page), page.Truncated, want)
		}
	}
}

func TestNoFollow(t *testing.T) {
	for body, want := range map[string]bool{
		`<a href=a>`:                                     false,
		`<a rel=nofollow href=a>`:                        true,
		`<area href=a REL="noopener	NoFollow">`:          true,
		`<a href=a rel="ugc,nofollow">`:                  true,
		`<link rel="next nofollow" href=a>`:              true,
		`<a href=a rel=nofollower>`:                      false,
		`<a href=a rel=nofollow><a href=./a#b>`:          false,
		`<a href=a><a href=/d/a rel=nofollow>`:           false,
		`<a href=a rel=nofollow><a href=a rel=nofollow>`: true,
	} {
		if got := parse(body, "").Links; len(got) != 1 || got[0] != (Link{URL: "https://a.test/d/a", Host: "a.test", NoFollow: want}) {
			t.Errorf("%s: got %+v", body, got)
		}
	}
}

func TestRefreshLink(t *testing.T) {
	for header, want := range map[string]string{
		"0; url=/p1":            "https://a.test/p1",
		"5,URL = 'next#top'":    "https://a.test/d/next",
		"0;//u:p@B.test":        "https://b.test/",
		"0; url=/p\xe8#x":       "https://a.test/p%E8",
		"30":                    "",
		"0; url=javascript:x()": "",
		"":                      "",
	} {
		link, found := RefreshLink(header, &url.URL{Scheme: "https", Host: "a.test", Path: "/d/p"})
		if link.URL != want || found != (want != "") {
			t.Errorf("%q: got %+v, %v; want %q", header, link, found, want)
		}
	}
}

func TestTitle(t *testing.T) {
	for body, want := range map[string]string{
		"<title>\n A &amp;\u00a0 <b>B\t</title><title>2</title>":          "A & <b>B",
		"<svg><svg></svg><title>icon</title></svg><svg/><title>A</title>": "A",
		"<title></title>text<title>2</title>":                             "",
		"<title>a\x1b[2J\u202e</title>":                                   "a\ufffd[2J\ufffd",
		"<title>" + strings.Repeat("é", 400):                              strings.Repeat("é", MaxTitle-1) + "…",
		"<title" + repeat(" a%d", 2000) + "><a href=x></title>":           "<a href=x>",
	} {
		if got := parse(body, "").Title; got != want {
			t.Errorf("%.60q: title = %q, want %q", body, got, want)
		}
	}
}

// padding pushes what follows it out of the first KiB.
var padding = "<!--" + strings.Repeat(" ", 2000) + "-->"

func TestCharsets(t *testing.T) {
	page := func(word string) string { return "<title>" + word + "</title><a href='/" + word + "'>" }
	utf16, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(page("é"))
	for _, tc := range []struct{ name, contentType, body, want string }{
		{"undeclared UTF-8", "text/html", padding + page("é"), "é"},
		{"undeclared, and not UTF-8", "", page("\xe9"), "\uFFFD"},
		{"header over meta", "text/html; charset=windows-1251", "<meta charset=utf-8>" + page("\xe6"), "ж"},
		{"BOM over header", "text/html; charset=latin1", "\ufeff" + page("é"), "é"},
		{"UTF-16", "text/html; charset=utf-8", utf16, "é"},
		{"meta", "", "<meta charset=shift_jis>" + page("\x95\x5c"), "表"},
		{"late meta", "text/html", padding + page("\xe6") + "<meta charset=windows-1251>", "ж"},
		{"late http-equiv", "text/html", padding + `<META content="text/html; Charset='koi8-r'" http-equiv=Content-Type>` + page("\xd6"), "ж"},
		{"meta that is not markup", "text/html", `<!--<meta charset=koi8-r>--><script>"<meta charset=koi8-r>"</script><meta name=a content="charset=koi8-r">` + page("é"), "é"},
		{"second meta", "text/html", "<meta charset=none><meta charset=koi8-r>" + page("\xd6"), "ж"},
		{"XML declaration", "text/html", `<?xml version="1.0" encoding="koi8-r"?>` + page("\xd6"), "ж"},
		{"meta over it in HTML", "text/html", `<?xml version="1.0" encoding="utf-8"?><meta charset=koi8-r>` + page("\xd6"), "ж"},
		{"but not in XHTML", "application/xhtml+xml", `<?xml version="1.0" encoding='koi8-r'?><meta charset="utf-8"/><script src="a"/>` + page("\xd6"), "ж"},
		{"parameter with no value", "text/html; odd; charset=koi8-r;;", page("\xd6"), "ж"},
		{"repeated parameter", `text/html;CHARSET="koi8-r";charset=utf-8`, page("\xd6"), "ж"},
		{"quoted decoy", `text/html; a="b;charset=utf-8, c"; q=1/2; charset=koi8-r`, page("\xd6"), "ж"},
		{"false UTF-16", "", "<meta charset=utf-16>" + page("é"), "é"},
		{"unknown charset", "text/html; charset=none", "<meta charset=none>" + page("é"), "é"},
	} {
		if got := parse(tc.body, tc.contentType); got.Title != tc.want || linksOf(got) != "/"+url.PathEscape(tc.want) {
			t.Errorf("%s: got %q and %q", tc.name, got.Title, linksOf(got))
		}
	}
}

func TestAQueryIsSpeltInThePagesCharset(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String("<a href=/p?q=水>")
	for _, tc := range []struct{ charset, body, want string }{
		{"gbk", "<a href='/\xcb\xae?q=\xcb\xae&r=%E6#\xcb\xae'>", "/%E6%B0%B4?q=%CB%AE&r=%E6"},
		{"gbk", "<a href=/p?q=&#27700;><meta http-equiv=refresh content='0;url=/r?\xcb\xae'>", "/p?q=%CB%AE /r?%CB%AE"},
		{"shift_jis", "<a href=/p?q=\x95\x5c>", `/p?q=%95\`},
		{"iso-2022-jp", "<a href=/p?q=&#65313;>", "/p?q=%1B$B%23A%1B(B"},
		{"latin1", "<a href=/p?q=\xe9&#27700;>", "/p?q=%E9%26%2327700%3B"},
		{"utf-8", "<a href=/p?q=水>", "/p?q=%E6%B0%B4"},
		{"", padding + "<a href=/p?q=é水>", "/p?q=%C3%A9%E6%B0%B4"},
		{"", "<a href=/p?q=&#233;>", "/p?q=%C3%A9"},
		{"", "<meta charset=latin1><a href=/p?q=&#233;>", "/p?q=%E9"},
		{"", "<a href=/p?q=\xe9&#27700;>", "/p?q=%EF%BF%BD%E6%B0%B4"},
		{"utf-16le", utf16, "/p?q=%E6%B0%B4"},
	} {
		if got := linksOf(parse(tc.body, "text/html; charset="+tc.charset)); got != tc.want {
			t.Errorf("%s: got %q, want %q", tc.charset, got, tc.want)
		}
	}
}

func TestLinkLimits(t *testing.T) {
	full := repeat("<a href=%d>", MaxLinks)
	if page := parse(full+"<a href=0#again><a href=tel:1>", ""); len(page.Links) != MaxLinks || page.Truncated {
		t.Errorf("at the limit: %d links, truncated: %v", len(page.Links), page.Truncated)
	}
	if page := parse(full+"<a href=more><title>A</title>", ""); len(page.Links) != MaxLinks || !page.Truncated || page.Title != "A" {
		t.Errorf("past the limit: %d links, truncated: %v, title %q", len(page.Links), page.Truncated, page.Title)
	}
	if page := parse(strings.Repeat("<a href=a>", MaxReferences)+"<a href=b>", ""); linksOf(page) != "/d/a" || !page.Truncated {
		t.Errorf("repeats: links %q, truncated: %v", linksOf(page), page.Truncated)
	}
	page := parse("<base href=/"+strings.Repeat("x", 8000)+"/>"+full, "")
	if size := len(linksOf(page)); size > MaxLinkBytes || size < MaxLinkBytes/2 || !page.Truncated {
		t.Errorf("long base: %d bytes of links, truncated: %v", size, page.Truncated)
	}
}

func TestHugeTokensHideNoLaterLink(t *testing.T) {
	huge := strings.Repeat("x", 2<<20)
	for _, token := range []string{
		"<img src='data:" + huge + "'>", "<p" + repeat(" a%d", 1<<18) + ">", "</p " + huge + ">", huge,
		"<!--" + huge + "<a href=no>-->", "<script><b " + huge + "><a href=no></script>",
	} {
		if got := linksOf(parse("<a href=/1>"+token+"<a href=/2>", "")); got != "/1 /2" {
			t.Errorf("%.20s: links = %q", token, got)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(`<base href=/x/><title>é</title><a href="../a#b"><svg><title>s</title></svg><meta http-equiv=refresh content="0;url='//u:p@b.test'">`), "text/html")
	f.Add([]byte("<meta charset=sjis><noscript><link rel=next href=\x95\x5c></noscript>"), "text/html; charset=utf-16")
	f.Fuzz(func(t *testing.T, body []byte, contentType string) {
		before := bytes.Clone(body)
		page := Parse(body, contentType, &url.URL{Scheme: "https", Host: "a.test", Path: "/d/p"})
		if !bytes.Equal(body, before) {
			t.Error("the body was changed")
		}
		if !utf8.ValidString(page.Title) || utf8.RuneCountInString(page.Title) > MaxTitle || strings.ContainsAny(page.Title, "\n\x1b") {
			t.Errorf("title = %q", page.Title)
		}
		seen := map[string]bool{}
		for _, link := range page.Links {
			u, err := url.Parse(link.URL)
			if err != nil || link.Host != urls.Host(u) || !urls.IsWeb(u) || u.Host == "" || u.User != nil || u.Fragment != "" || seen[u.String()] {
				t.Errorf("link %q", u)
			}
			seen[u.String()] = true
		}
	})
}

func BenchmarkParse(b *testing.B) {
	const row = `<li class="item"><a class="reference" href="../library/%[1]d.html#part"><code>name %[1]d</code></a> Some words about it, as a manual has them.</li>` + "\n"
	for _, scale := range []int{1, 10} {
		for name, body := range map[string]string{
			"manual":     repeat(row, 1000*scale),
			"attributes": "<p" + repeat(" a%d", 10_000*scale) + ">" + repeat("<p id=%d>", 10_000*scale),
		} {
			b.Run(fmt.Sprintf("%s/x%d", name, scale), func(b *testing.B) {
				b.SetBytes(int64(len(body)))
				b.ReportAllocs()
				for b.Loop() {
					parse(body, "text/html; charset=utf-8")
				}
			})
		}
	}
}

// The cost of links is the difference between "links" and "anchors", which has the same tokens.
func BenchmarkPageOf20KB(b *testing.B) {
	for name, attribute := range map[string]string{"links": "href", "anchors": "name"} {
		body := repeat("<p><a "+attribute+`="/articles/%d.html">A link</a>`+strings.Repeat(" and words", 15)+"</p>\n", 100)
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				parse(body, "text/html; charset=utf-8")
			}
		})
	}
}
