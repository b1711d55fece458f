package crawler_test

import (
	"path"
	"strings"
	"testing"
	"time"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/crawler"
	"github.com/collycrawl/collycrawl/extensions/content"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

func (r *rig) convertTo(format, selector string) {
	var err error
	r.Format, err = crawler.ParseFormat(format, crawler.Shape{Select: []string{selector}})
	must(r.t, err)
}

func withMenu(menu, main string) string { return "<nav>" + menu + "</nav><main>" + main + "</main>" }

func TestTheMainContentGoesInTheRecordOrItsFile(t *testing.T) {
	site := testsite.Routes{
		"/":      testsite.Reply(200, withMenu(linksTo("/late", "/zip", "/notes"), "<h1>Caf\xe9</h1><p><a href=late>more</a>"), "Content-Type", "text/html; charset=latin1"),
		"/late":  testsite.Reply(200, withMenu(strings.Repeat("menu ", 300), "<p>naïve"), "Content-Type", "text/html"),
		"/zip":   testsite.Reply(200, "PK\xff", "Content-Type", "application/zip"),
		"/notes": testsite.Reply(200, "\xa3 *5*", "Content-Type", "text/plain; charset=windows-1252"),
	}
	for format, want := range map[string]struct{ text, extension string }{
		"markdown": {"# Café\n\n[more](http://a.test/late)\n", ".md"},
		"text":     {"Café\n\nmore\n", ".txt"},
	} {
		onSite(t, site, func(t *testing.T, r *rig) {
			r.convertTo(format, "")
			r.Accept = crawler.Accept{"application/zip"}
			inline := r.crawl(home)
			r.OutDir = t.TempDir()
			filed := r.crawl(home)
			for page, text := range map[string]string{"/": want.text, "/late": "naïve\n", "/notes": "£ *5*\n"} {
				equal(t, "text of "+page, inline.record(page).Text, text)
				equal(t, "file of "+page, filed.record(page).Text+r.saved(filed.record(page).File), text)
			}
			equal(t, "extension", path.Ext(filed.record("/").File), want.extension)
			equal(t, "charsets", inline.record("/").Charset+" "+inline.record("/late").Charset, "windows-1252 utf-8")
			equal(t, "an archive", inline.record("/zip").Text+r.saved(filed.record("/zip").File), "PK\xff")
		})
	}
}

// A proxy may join two Content-Type headers into one.
func TestARepeatedContentTypeIsReadAsItsFirst(t *testing.T) {
	site := testsite.Routes{
		"/":       testsite.Reply(200, withMenu(linksTo("/twice", "/quoted"), "home"), "Content-Type", "text/html, text/html"),
		"/twice":  testsite.Reply(200, withMenu("", "\xc4\xc1"), "Content-Type", "text/html; charset=koi8-r, text/html; charset=koi8-r"),
		"/quoted": testsite.Reply(200, withMenu("", "\xc4\xc1"), "Content-Type", `text/html; note="a, b"; charset=koi8-r`),
	}
	onSite(t, site, func(t *testing.T, r *rig) {
		r.OutDir = t.TempDir()
		equal(t, "extension", path.Ext(r.crawl(home).record("/").File), ".html")
		r.OutDir = ""
		r.convertTo("text", "")
		res := r.crawl(home)
		for page, text := range map[string]string{"/": "home\n", "/twice": "да\n", "/quoted": "да\n"} {
			equal(t, "text of "+page, res.record(page).Text, text)
		}
	})
}

func TestAPageWithoutContentGetsAClearRecordAndStillLeadsOn(t *testing.T) {
	site := testsite.Routes{
		"/":     testsite.HTML(linksTo("/deep", "/noai")),
		"/deep": testsite.HTML(linksTo("/good") + strings.Repeat("<div>", 256) + "<p class=x>lost"),
		"/noai": testsite.HTML(`<meta name=robots content=noai><p class=x>private`),
		"/good": testsite.HTML(`<p>other<p class=x>wanted`),
	}
	onSite(t, site, func(t *testing.T, r *rig) {
		r.convertTo("text", "p.x")
		res := r.crawl(home)
		res.want(ends{"/": "no-content", "/deep": "not-converted", "/noai": "noai", "/good": "read"})
		equal(t, "evidence", res.record("/").Evidence, "the selector matches nothing on the page: p.x")
		equal(t, "error", res.record("/deep").Error, content.ErrTooComplex.Error()+": its elements are nested more than 256 deep")
		equal(t, "text", res.record("/noai").Text+res.record("/good").Text, "wanted\n")
	})
}

func TestAChangeOutsideTheMainContentIsNoChange(t *testing.T) {
	site := testsite.Routes{"/": testsite.Tagged(withMenu(linksTo("/a"), "home")), "/a": testsite.Tagged(withMenu("", "old"))}
	onSite(t, site, func(t *testing.T, r *rig) {
		r.convertTo("markdown", "")
		r.crawlToKeep()
		site["/"], site["/a"] = testsite.Tagged(withMenu(linksTo("/a", "/b"), "home")), testsite.Tagged(withMenu("", "new"))
		site["/b"] = testsite.Tagged(withMenu("", "added"))
		res, _ := r.refresh()
		res.wantChanges(3, changes{"/a": "changed", "/b": "new"})
		equal(t, "files", r.saved(res.record("/").File)+r.saved(res.record("/a").File), "home\nnew\n")

		res, asked := r.refresh()
		equal(t, "answers of 304", len(asked.Status(304)), 3)
		equal(t, "what a 304 keeps", res.record("/a").Charset+" "+res.record("/a").FoundOn, "utf-8 "+home)
	})
}

func TestARefreshInAnotherFormatConvertsEveryPageAgain(t *testing.T) {
	onSite(t, testsite.Routes{"/": testsite.Tagged(withMenu("menu", "home"))}, func(t *testing.T, r *rig) {
		r.crawlToKeep()
		for _, next := range []struct{ format, selector, extension, text string }{
			{"markdown", "", ".md", "home\n"}, {"text", "", ".txt", "home\n"}, {"text", "nav", ".txt", "menu\n"},
		} {
			r.convertTo(next.format, next.selector)
			res, _ := r.refresh()
			equal(t, "the file", path.Ext(res.record("/").File)+r.saved(res.record("/").File), next.extension+next.text)
		}
		r.convertTo("text", ".mistyped")
		r.Prune = true
		res, _ := r.refresh()
		res.want(ends{"/": "no-content"})
		equal(t, "files", len(filesIn(t, r.OutDir)), 3)
	})
}

func TestSelectorsAndFrontMatterShapeAFileThatStaysTheSame(t *testing.T) {
	site := testsite.Routes{"/": testsite.HTML(`<html lang=en><title>A: b</title><p class=x>one<i>ad</i><p>other<p class=y>two`)}
	onSite(t, site, func(t *testing.T, r *rig) {
		var err error
		r.Format, err = crawler.ParseFormat("markdown", crawler.Shape{Select: []string{".y", ".x"}, Remove: []string{"i"}, FrontMatter: true})
		must(t, err)
		r.crawlToKeep()
		time.Sleep(48 * time.Hour)
		res, _ := r.refresh()
		res.wantChanges(1, changes{})
		equal(t, "the file", r.saved(res.record("/").File), "---\nurl: \"http://a.test/\"\ntitle: \"A: b\"\nlanguage: \"en\"\n---\n\none\n\ntwo\n")
	})
}

func TestTheLinksOfAMarkdownPageAreFollowed(t *testing.T) {
	site := testsite.Routes{
		"/llms.txt": testsite.Reply(200, "# Docs\n\n- [Guide](/guide): how to", "Content-Type", "text/plain"),
		"/guide":    testsite.Reply(200, "See [more](more).", "Content-Type", "text/markdown"),
		"/more":     testsite.HTML("more"),
	}
	onSite(t, site, func(t *testing.T, r *rig) {
		res := r.crawl(home + "llms.txt")
		res.want(ends{"/llms.txt": "read", "/guide": "read", "/more": "read"})
		equal(t, "title", res.record("/llms.txt").Title, "Docs")
	})
}
