package content_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions/content"
)

const htmlType = "text/html; charset=utf-8"

var pageURL = &url.URL{Scheme: "https", User: url.UserPassword("user", "secret"), Host: "example.com", Path: "/docs/page.html"}

func mustParse(t testing.TB, page string, opts ...content.Option) *content.Page {
	t.Helper()
	parsed, err := content.Parse([]byte(page), htmlType, pageURL, opts...)
	if err != nil {
		t.Fatalf("%.200q: %v", page, err)
	}
	return parsed
}

func TestLinksAndImagesAreAbsolute(t *testing.T) {
	for page, want := range map[string]string{
		`<a href="../a b.html#c" title=t>x</a>`:                              "[x](https://example.com/a%20b.html#c)",
		`<a href="#c">x</a>`:                                                 "[x](https://example.com/docs/page.html#c)",
		`<a href="//other.example/">x</a>`:                                   "[x](https://other.example/)",
		`<a href=a>x</a><base href="/v2/">`:                                  "[x](https://example.com/v2/a)",
		`<a href="mailto:a@example.com">x</a>`:                               "[x](mailto:a@example.com)",
		`<a href="javascript:go()">x</a><a id=a>y`:                           "x y",
		`<img src=a.png alt=x>`:                                              "![x](https://example.com/docs/a.png)",
		`<img src="data:," data-src=a.png alt=x>`:                            "![x](https://example.com/docs/a.png)",
		`<img src=a.gif data-original="/map.png">`:                           "![](https://example.com/map.png)",
		`<picture><source srcset="a.png 1x, b.png 2x"><img alt=x></picture>`: "![x](https://example.com/docs/a.png)",
		`<img data-src=a.png><noscript><img src=a.png></noscript>`:           "![](https://example.com/docs/a.png)",
		`Look!<a href="a(1)#b) <c>">x</a>`:                                   `Look\![x](https://example.com/docs/a\(1\)#b\)%20%3Cc%3E)`,
		`<a href="java&#10;script:go()">x</a>`:                               "x",
		`<a href=a><h2>x</h2><p>y</a>`:                                       "## [x](https://example.com/docs/a)\n\n[y](https://example.com/docs/a)",
		`x<img src="data:image/png;base64,AA" alt=y>`:                        "x",
	} {
		if got := mustParse(t, page, content.Select("body")).Markdown(); got != want+"\n" {
			t.Errorf("%s: got %q, want %q", page, got, want)
		}
	}
}

var story = "<article><h1>A long day</h1>" + strings.Repeat(`<p>The story goes on, and on, with <a href="a">a link</a> and enough words to count as prose.</p>`, 12) + "</article>"

func TestTheMainContentIsChosen(t *testing.T) {
	const (
		title    = "<title>A long day</title>"
		declared = title + `<meta property="og:type" content="article">`
		teasers  = `<div class="sidebar"><a href="/b">Teaser</a></div>`
	)
	for _, c := range []struct{ name, page, kept, dropped string }{
		{"a manual keeps its whole landmark", "<p>Outside</p><main>" + story + teasers + "</main>", "Teaser", "Outside"},
		{"an article loses its teasers", declared + "<main>" + story + teasers + "</main>", "# A long day\n", "Teaser"},
		{"so does one declared in JSON-LD", `<script type="application/ld+json">{"@type": "NewsArticle"}</script><main>` + story + teasers, "prose", "Teaser"},
		{"so does a page with no landmark", title + story + teasers, "(https://example.com/docs/a)", "Teaser"},
		{"an empty landmark is passed over", "<main> </main>" + story + teasers, "prose", "Teaser"},
		{"an article keeps its code", declared + "<p>Outside</p><main>" + story + "<div class=sidebar><pre>code</pre></div>", "```\ncode", "Outside"},
		{"so does a page with no landmark, less its frame", story + "<div class=sidebar><pre>code</pre></div><footer>Outside</footer>", "```\ncode", "Outside"},
	} {
		got := mustParse(t, c.page).Markdown()
		if !strings.Contains(got, c.kept) || strings.Contains(got, c.dropped) {
			t.Errorf("%s: want %q and no %q in\n%s", c.name, c.kept, c.dropped, got)
		}
	}
}

func TestFurnitureGoesAndANameAloneRemovesNothing(t *testing.T) {
	const kept = `<h2 class="header-anchor">Kept heading</h2>
		<section id="related-work"><h2>Related work</h2><ul><li><a href=/p>Kept paper</a></ul></section>
		<div id="social-security"><p><a href=/s>Kept pension</a></p></div>
		<div class="cookie-recipe"><p>Kept butter and sugar</p></div>
		<p>Kept <a class="share" href=/s>share price</a> in a sentence.</p>`
	const furniture = `<div class="cookie-banner"><p>Gone: we use cookies to make this site better for you and for us.</p><button>OK</button></div>
		<div class="shareBar"><a href=/t>Gone tweet</a> <a href=/f>Gone post</a></div>
		<div class="related-posts"><h3>Gone too</h3><ul><li><a href=/1>Gone story</a><li><a href=/2>Gone other story</a></ul></div>
		<form><label>Gone reply</label><textarea></textarea><button>Send</button></form>`
	body := strings.Replace(story, "</article>", kept+furniture+"</article>", 1)
	for name, page := range map[string]string{
		"landmark": "<main>" + body + "</main>",
		"article":  `<meta property="og:type" content="article"><main>` + body + "</main>",
		"neither":  body + furniture,
		"manual":   `<meta name=generator content="AsciiDoc 10">` + body + `<div id=footer>Gone: last updated</div>`,
	} {
		got := mustParse(t, page).Text()
		if strings.Count(got, "Kept") != 5 || !strings.Contains(got, "share price") || strings.Contains(got, "Gone") {
			t.Errorf("%s: got\n%s", name, got)
		}
	}
}

func TestShortPartsOfAPageAreKept(t *testing.T) {
	prose := strings.Repeat("<p>These are enough words, all in one paragraph, to be taken for the prose of a page.</p>", 8)
	for name, page := range map[string]string{
		"shop":     `<div><h1>Kettle</h1><div>Kept: 20 €</div></div><div class=description>` + prose + `</div>`,
		"forum":    `<div><div class="post a"><div>` + prose + `</div></div><div class="post b"><div>Kept, thanks</div></div></div>`,
		"comments": `<h1>Why?</h1><div class=comment><div>` + prose + `</div></div><div class=comment><a href=/u>me</a> <a href=/r>reply</a> Kept</div>`,
		"paper":    `<section id=intro>` + prose + `</section><section id=related-work><h2>Prior art</h2><a href=/p>Kept</a></section>`,
		"guide":    `<meta property=og:type content=article><section>` + prose + prose + `</section><section><h2>Last</h2>Kept</section>`,
		"index":    `<h1>Index</h1><ul><li><a href=/a>Kept</a><li><a href=/b>Other</a></ul>`,
	} {
		if got := mustParse(t, `<div id=menu><a href=/>Gone</a></div>`+page+`<footer>Gone</footer>`).Text(); !strings.Contains(got, "Kept") || strings.Contains(got, "Gone") {
			t.Errorf("%s: got\n%s", name, got)
		}
	}
}

func TestNoPageComesOutWithoutItsText(t *testing.T) {
	for _, page := range []string{
		`<div class=sidebar>` + story, `<div class="comments">` + story, `<nav><a href=/>Home</a>` + story, `<form><textarea></textarea>` + story,
		`<main>Loading</main>` + story, `<div style="display: none">` + story, `<div id=app></div><noscript>` + story,
		`<footer>prose</footer>`, `<nav><a href=/a>prose</a></nav>`, `<div class=share><a href=/a>prose</a></div><div class=menu><a href=/b>b</a></div>`,
	} {
		if got := mustParse(t, page).Text(); !strings.Contains(got, "prose") {
			t.Errorf("%.50s: got %q", page, got)
		}
	}
}

func TestSelectorsShapeTheContent(t *testing.T) {
	const page = `<main>a<p class=ad>e</p></main><b class=x>b<i class=x>c</i><u class=ad>f</u></b><nav>d</nav>`
	for want, opts := range map[string][]content.Option{
		"bcf\n\nd\n": {content.Select("nav, .x")},
		"bc\n\nd\n":  {content.Select("nav"), content.Remove(".ad"), content.Select(".x")},
		"a\n":        {content.Remove(".ad")},
		"b\n":        {content.Select("main + b"), content.Remove("main"), content.Remove("i, u")},
	} {
		if got := mustParse(t, page, opts...).Text(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	_, err := content.Parse([]byte(page), htmlType, pageURL, content.Select("#none"))
	if !errors.Is(err, content.ErrNoMatch) || !strings.Contains(err.Error(), "#none") {
		t.Errorf("error %v", err)
	}
	for _, selector := range []string{"div[", " ", "//div", "p::before", "a,"} {
		option := content.Remove(selector)
		if _, err := content.Parse([]byte(page), htmlType, pageURL, option); !errors.Is(err, option.Err()) || err == nil || !strings.Contains(err.Error(), "not a CSS selector") {
			t.Errorf("%q: error %v", selector, err)
		}
	}
}

// Colly recodes some bodies and not others, and leaves their labels as they were.
func TestFromDecodesAPageOnce(t *testing.T) {
	padding := "<!--" + strings.Repeat(" ", 2000) + "-->"
	const french = "Le caf\xe9 est tr\xe8s appr\xe9ci\xe9 dans les r\xe9gions o\xf9 il fait froid."
	for _, c := range []struct {
		contentType, page, want string
		setUp                   func(*colly.Collector)
	}{
		{"text/html", "é", "é", nil},
		{"text/html", "\xe9", "\uFFFD", nil},
		{"text/html; charset=koi8-r", "<meta charset=koi8-r>\xd6", "ж", nil},
		{"TEXT/HTML", padding + "<meta charset=shift_jis>\x82\xa0", "あ", nil},
		{htmlType, "<meta charset=koi8-r>é\xff", "é\uFFFD", nil},
		{"application/xhtml+xml", "<?xml version='1.0' encoding='koi8-r'?><html><head><script src='a'/></head><body><b/>\xd6<![CDATA[<i>]]></body></html>", "ж<i>", nil},
		{"text/html", "<meta charset=latin1>" + french, "Le café est très apprécié dans les régions où il fait froid.", func(c *colly.Collector) { c.DetectCharset = true }},
		{"text/html", "<meta charset=latin1>\xd6", "ж", func(c *colly.Collector) {
			c.OnRequest(func(r *colly.Request) { r.ResponseCharacterEncoding = "koi8-r" })
		}},
	} {
		site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", c.contentType)
			_, _ = w.Write([]byte(c.page))
		}))
		collector := colly.NewCollector()
		if c.setUp != nil {
			c.setUp(collector)
		}
		var got string
		collector.OnResponse(func(r *colly.Response) {
			if page, err := content.From(r); err == nil {
				got = page.Text()
			}
		})
		if err := collector.Visit(site.URL); err != nil || got != c.want+"\n" {
			t.Errorf("%.80q: got %q, error %v", c.page, got, err)
		}
		site.Close()
	}
}

func TestPagesThatAreNotHTMLOrAreEmpty(t *testing.T) {
	for _, c := range []struct {
		contentType, page, want string
		err                     error
	}{
		{"text/plain; charset=latin1", " <b>*\xe9*\n\n\nx", " <b>*é*\n\n\nx\n", nil},
		{"text/plain", "\xff\xfea\x00", "a\n", nil},
		{"text/markdown", "<meta charset=koi8-r>é\x1b\r\n", "<meta charset=koi8-r>é\n", nil},
		{"text/plain", " \n", "", content.ErrEmpty},
		{"application/pdf", "%PDF", "", content.ErrNotText},
		{htmlType, "", "", content.ErrEmpty},
		{htmlType, "<div id=app></div><noscript>Please enable JavaScript.</noscript><script>run()</script>", "", content.ErrEmpty},
		{htmlType, "<frameset><frame src=a></frameset>", "", content.ErrEmpty},
	} {
		page, err := content.Parse([]byte(c.page), c.contentType, pageURL)
		if !errors.Is(err, c.err) || err == nil && page.Markdown() != c.want {
			t.Errorf("%q: got %+v, error %v", c.page, page, err)
		}
	}
}

func TestMetadataIsWhatThePageStates(t *testing.T) {
	const address = "https://example.com/docs/page.html"
	for head, want := range map[string]content.Metadata{
		"<svg><title>icon</title></svg><h1>No title</h1><time>2020-01-01</time>": {URL: address},
		`<html lang=de><title> A &amp;
			B</title><meta name=Description content="C&#27;"><meta name=author content=D>
			<meta property=article:published_time content=2020-01-02><time itemprop=dateModified datetime=2021-03-04></time>`: {
			URL: address, Title: "A & B", Language: "de", Description: "C", Author: "D", Published: "2020-01-02", Modified: "2021-03-04"},
		`<script type=application/ld+json>{broken</script><script type=application/ld+json>{"@graph": [{"@type": "WebSite", "description": "site"},
			{"@type": ["NewsArticle"], "inLanguage": {}, "headline": "A", "author": [{"name": "B"}, "C"], "datePublished": "2020"}]}</script>`: {
			URL: address, Title: "A", Author: "B, C", Published: "2020"},
	} {
		if got := mustParse(t, head+"<p>text").Metadata; got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestFrontMatterQuotesEveryValue(t *testing.T) {
	got := content.Metadata{URL: "https://a.test/", Title: "a: \"b\"\n--- <c> é\\", Language: "no"}.FrontMatter()
	want := "---\nurl: \"https://a.test/\"\n" + `title: "a: \"b\"\n--- \u003cc> é\\"` + "\nlanguage: \"no\"\n---\n\n"
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOnlyTheMainContentChangesTheResult(t *testing.T) {
	option := content.Remove(".ad")
	for _, page := range []string{story, "<main>" + story + "</main>"} {
		want := mustParse(t, page).Markdown()
		var group sync.WaitGroup
		for i := range 8 {
			group.Go(func() {
				noise := strings.Repeat("x", i)
				got, err := content.Parse([]byte("<nav>"+noise+"</nav>"+page+"<footer>"+noise), htmlType, pageURL, option)
				if err != nil || got.Markdown() != want {
					t.Errorf("got %+v, error %v", got, err)
				}
			})
		}
		group.Wait()
	}
}
