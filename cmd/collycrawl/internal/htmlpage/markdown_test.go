package htmlpage

import (
	"net/url"
	"testing"
)

func TestMarkdownLinks(t *testing.T) {
	for body, want := range map[string]string{
		"- [A](a.md): about [`b`](/b \"title\")\n- [C](<c d.md>)":    "/d/a.md /b /d/c%20d.md",
		"[a](f_(x).md) [b](g\\).md) [c](?x=1&amp;y=2&copy=3)":        "/d/f_(x).md /d/g).md /d/p?x=1&y=2&copy=3",
		"[a][1]\r\n\r\n[1]: /one 'One'\r\n[^2]: note\n[3]: not one":  "/one",
		"<https://b.test/a>, https://b.test/b. (https://b.test/c)":   "https://b.test/a https://b.test/b https://b.test/c",
		`[![badge](i.png)](a) ![b](j.png) <a class=x href="b">b</a>`: "/d/a /d/b",
		"`[a](a)` \\[b\\](b)\n````md\n```\n[c](c)\n````\n[d](d)":     "/d/d",
		"[a](#top) [b](mailto:a@a.test) [c](javascript:x())":         "",
	} {
		if got := linksOf(ParseMarkdown([]byte(body), "text/markdown", &url.URL{Scheme: "https", Host: "a.test", Path: "/d/p"})); got != want {
			t.Errorf("%s\n got %q\nwant %q", body, got, want)
		}
	}
}

func TestMarkdownIsKnownByItsTypeOrName(t *testing.T) {
	for page, want := range map[[2]string]bool{
		{"text/markdown", "/a"}: true, {"text/plain", "/llms.txt"}: true, {"text/plain", "/d/llms-full.txt"}: true, {"text/plain", "/README.MD"}: true,
		{"text/plain", "/notes.txt"}: false, {"text/html", "/a.md"}: false,
	} {
		if got := IsMarkdown(page[0], &url.URL{Path: page[1]}); got != want {
			t.Errorf("%v: got %v", page, got)
		}
	}
}
