package content_test

import (
	"errors"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/content"
	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/htmlpage"
)

const htmlType = "text/html; charset=utf-8"

var pageURL = &url.URL{Scheme: "https", User: url.UserPassword("user", "secret"), Host: "example.com", Path: "/docs/page.html"}

func newConverter(t testing.TB, format content.Format, selector string) *content.Converter {
	t.Helper()
	converter, err := content.New(format, selector)
	if err != nil {
		t.Fatal(err)
	}
	return converter
}

func mustConvert(t testing.TB, format content.Format, selector, page string) string {
	t.Helper()
	text, err := newConverter(t, format, selector).Convert(t.Context(), []byte(page), htmlType, pageURL)
	if err != nil {
		t.Fatalf("%.200q: %v", page, err)
	}
	return text
}

func TestStructureIsKept(t *testing.T) {
	for _, c := range []struct{ name, page, markdown, text string }{
		{"heading", ` <h2>Use<a href="#use">¶</a></h2><p>It <b>works</b>.`, "## Use\n\nIt **works**.", "Use\n\nIt works."},
		{"lists", `<ol><li>a<ul><li>b</ul><li>c</ol>`, "1. a\n   \n   - b\n2. c", "a\n\nb\nc"},
		{"definitions", `<dl><dt>a<dt>b<dd>c<dd>d</dl>`, "a\n\nb\n\nc\n\nd", "a\nb\nc\nd"},
		{"code", "<span><pre class=language-go>if a &lt; b {\n\n\n\t<span>c</span>\n}</pre></span>",
			"```go\nif a < b {\n\n\n\tc\n}\n```", "if a < b {\n\n\n\tc\n}"},
		{"code in a quote", "<blockquote><pre>a\n b</pre></blockquote>", "> ```\n> a\n>  b\n> ```", "a\n b"},
		{"code in a table", "<table><tr><th>a<td><pre>b\nc</pre></table>", "a\n\n```\nb\nc\n```", "a\n\nb\nc"},
		{"code in a hidden tab", `<div role=tabpanel hidden><pre>a</pre></div><p hidden>b`, "```\na\n```", "a"},
		{"table", "<table><tr><th>a <th>b<tr><td><p><code>c|d</code><td><ul><li>e<li>f</ul></table>",
			"| a | b |\n|---|---|\n| `c\\|d` | e  <br />f |", "a | b\nc|d | e f"},
		{"spans", "<table><tr><th colspan=99999999999>a<tr><td rowspan=99999999999>b<td>c<tr><td>d</table>",
			"| a |  |\n|---|---|\n| b | c |\n|  | d |", "a\nb | c\nd"},
		{"table in bold", "<b><table><tr><td>a<td>b</table></b>", "**a**\n\n**b**", "a | b"},
		{"clutter", `<nav>a</nav><div role=navigation>b</div><script>c</script><!--d--><button>e</button><p>f`, "f", "f"},
	} {
		t.Run(c.name, func(t *testing.T) {
			for format, want := range map[content.Format]string{content.Markdown: c.markdown, content.Text: c.text} {
				if got := mustConvert(t, format, "", "<p>outside</p><main>"+c.page+"</main>"); got != want+"\n" {
					t.Errorf("got %q, want %q", got, want+"\n")
				}
			}
		})
	}
}

func TestLinksAndImagesAreAbsolute(t *testing.T) {
	for page, want := range map[string]string{
		`<a href="../a b.html#c" title=t>x</a>`:       "[x](https://example.com/a%20b.html#c)",
		`<a href="#c">x</a>`:                          "[x](https://example.com/docs/page.html#c)",
		`<a href="//other.example/">x</a>`:            "[x](https://other.example/)",
		`<a href=a>x</a><base href="/v2/">`:           "[x](https://example.com/v2/a)",
		`<a href="mailto:a@example.com">x</a>`:        "[x](mailto:a@example.com)",
		`<a href="javascript:go()">x</a><a id=a>y`:    "xy",
		`<img src=a.png alt=x>`:                       "![x](https://example.com/docs/a.png)",
		`<img src="data:," data-src=a.png alt=x>`:     "![x](https://example.com/docs/a.png)",
		`x<img src="data:image/png;base64,AA" alt=y>`: "x",
	} {
		if got := mustConvert(t, content.Markdown, "body", page); got != want+"\n" {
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
		got := mustConvert(t, content.Markdown, "", c.page)
		if !strings.Contains(got, c.kept) || strings.Contains(got, c.dropped) {
			t.Errorf("%s: want %q and no %q in\n%s", c.name, c.kept, c.dropped, got)
		}
	}
}

func TestASelectorNamesTheContent(t *testing.T) {
	const page = `<main>a</main><b class=x>b<i class=x>c</i></b><nav>d</nav>`
	if got := mustConvert(t, content.Text, "nav, .x", page); got != "bc\nd\n" {
		t.Errorf("got %q", got)
	}
	_, err := newConverter(t, content.Text, "#none").Convert(t.Context(), []byte(page), htmlType, pageURL)
	if !errors.Is(err, content.ErrNoMatch) || !strings.Contains(err.Error(), "#none") {
		t.Errorf("error %v", err)
	}
	for _, selector := range []string{"div[", " ", "//div", "p::before", "a,"} {
		if _, err := content.New(content.Text, selector); err == nil || !strings.Contains(err.Error(), "not a CSS selector") {
			t.Errorf("%q: error %v", selector, err)
		}
	}
}

func TestDecodingAgreesWithTheTitle(t *testing.T) {
	for _, c := range []struct{ contentType, page, want string }{
		{"text/html", "<title>é</title>é", "é"},
		{"text/html", "<title>\xe9</title>\xe9", "é"},
		{"text/html; charset=latin1", "\xef\xbb\xbf<title>é</title>é", "é"},
		{"text/html; charset=koi8-r", "<meta charset=utf-8><title>\xd6</title>\xd6", "ж"},
		{"TEXT/HTML", "<meta charset=shift_jis><title>\x82\xa0</title>\x82\xa0", "あ"},
		{htmlType, "<title>a\xff</title>a\xff", "a\uFFFD"},
	} {
		got, err := newConverter(t, content.Text, "body").Convert(t.Context(), []byte(c.page), c.contentType, pageURL)
		title := htmlpage.Parse([]byte(c.page), c.contentType, pageURL).Title
		if err != nil || got != c.want+"\n" || title != c.want {
			t.Errorf("%q: got %q, title %q, error %v", c.page, got, title, err)
		}
	}
}

func TestPagesThatAreNotHTMLOrAreEmpty(t *testing.T) {
	for _, c := range []struct {
		contentType, page, want string
		err                     error
	}{
		{"text/plain; charset=latin1", " <b>*\xe9*\n\n\nx", " <b>*é*\n\n\nx\n", nil},
		{"text/plain", "\xff\xfea\x00", "a\n", nil},
		{"text/plain", " \n", "", content.ErrEmpty},
		{"application/pdf", "%PDF", "", content.ErrNotText},
		{htmlType, "", "", content.ErrEmpty},
		{htmlType, "<div id=app></div><script>run()</script>", "", content.ErrEmpty},
		{htmlType, "<frameset><frame src=a></frameset>", "", content.ErrEmpty},
	} {
		got, err := newConverter(t, content.Markdown, "").Convert(t.Context(), []byte(c.page), c.contentType, pageURL)
		if got != c.want || !errors.Is(err, c.err) {
			t.Errorf("%q: got %q, error %v", c.page, got, err)
		}
	}
}

func TestOnlyTheMainContentChangesTheResult(t *testing.T) {
	converter := newConverter(t, content.Markdown, "")
	for _, page := range []string{story, "<main>" + story + "</main>"} {
		want := mustConvert(t, content.Markdown, "", page)
		var group sync.WaitGroup
		for i := range 8 {
			group.Go(func() {
				noise := strings.Repeat("x", i)
				got, err := converter.Convert(t.Context(), []byte("<nav>"+noise+"</nav>"+page+"<footer>"+noise), htmlType, pageURL)
				if got != want {
					t.Errorf("got %q, error %v", got, err)
				}
			})
		}
		group.Wait()
	}
}
