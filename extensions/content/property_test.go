package content_test

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	renderer "github.com/yuin/goldmark/renderer/html"
	"golang.org/x/net/html"

	"github.com/collycrawl/collycrawl/extensions/content"
)

var seeds = flag.Uint64("seeds", 500, "how many random pages to convert and render")

var commonMark = goldmark.New(goldmark.WithExtensions(extension.Table, extension.Strikethrough), goldmark.WithRendererOptions(renderer.WithUnsafe()))

func render(t *testing.T, markdown string) string {
	var out bytes.Buffer
	if err := commonMark.Convert([]byte(markdown), &out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

var (
	anyTag = regexp.MustCompile(`<[^>]*>`)
	ourTag = regexp.MustCompile(`^<(/?(p|h\d|ul|ol|li|blockquote|pre|code|table|thead|tbody|tr|th|td|em|strong|a|sup|sub|del|br|hr)|` +
		`ol start="\d+"|code class="language-[^"]*"|a href="[^"]*"|img src="[^"]*" alt="[^"]*")>$`)
)

func checkNoLiveHTML(t *testing.T, page, markdown string) {
	t.Helper()
	for _, tag := range anyTag.FindAllString(render(t, markdown), -1) {
		if !ourTag.MatchString(tag) {
			t.Fatalf("%s is live in\n%s\nfrom %q", tag, markdown, page)
		}
	}
}

// An author writes random pages, whose text is full of what Markdown could take for markup.
type author struct{ *rand.Rand }

var pieces = strings.Fields("word naïve 水 42 3.14 1. 2) - + * ** _ __ a_b ` `` ``` ~ ~~ ~~~ # ## > | \\ [ ] ( ! [a](b) [a]: ]: = === --- : :-: $ © “ " +
	"& &copy; &#65; < <b> <script>x</script> <!-- <http://a.test> <img/src=x/onerror=y> . , \"")

func (a author) pick(from ...string) string { return from[a.IntN(len(from))] }

func (a author) several(most int, write func() string) (all string) {
	for range 1 + a.IntN(most) {
		all += write()
	}
	return all
}

func (a author) text() string {
	text := a.several(3, func() string { return a.pick("", "", " ", "\n") + a.pick(pieces...) }) + a.pick("", " ")
	return html.EscapeString(text)
}

func (a author) inline(depth int) string {
	return a.several(3, func() string {
		switch tag := a.pick("", "", "", "b", "i", "code", "sup", "sub", "del", "span", "a", "br"); {
		case tag == "" || depth == 0:
			return a.text()
		case tag == "br":
			return "<br>"
		case tag == "a":
			return `<span><a href="/` + a.text() + `">` + a.pick(a.text(), "<code>"+a.text()+"</code>", "<b>"+a.text()+"</b>") + "</a></span>"
		default:
			return fmt.Sprintf("<%s>%s</%[1]s>", tag, a.inline(depth-1))
		}
	})
}

func (a author) blocks(depth int) string {
	return a.several(3, func() string {
		switch tag := a.pick("p", "p", "", "h2", "pre", "table", "ul", "ol", "blockquote", "div", "hr"); {
		case tag == "":
			return a.inline(2)
		case tag == "hr":
			return "<hr>"
		case tag == "pre":
			return "<pre>" + a.several(3, func() string { return a.pick("\n", "\n\n", "\n  ", "\n\t") + a.text() }) + "</pre>"
		case tag == "table":
			row := func(cell string) string { return "<tr>" + cell + "x" + a.inline(1) + cell + a.inline(2) }
			return "<table>" + row("<th>") + a.several(2, func() string { return row("<td>") }) + "</table>"
		case tag == "p" || tag == "h2" || depth == 0:
			return fmt.Sprintf("<%s>%s</%[1]s>", a.pick("p", "p", "h2"), a.inline(3))
		case tag == "ul" || tag == "ol":
			items := a.several(3, func() string { return "<li>" + a.pick(a.inline(1), a.blocks(depth-1)) + "</li>" })
			return fmt.Sprintf("<%s%s>%s</%[1]s>", tag, a.pick("", "", " start=7"), items)
		default:
			return fmt.Sprintf("<%s>%s</%[1]s>", tag, a.blocks(depth-1))
		}
	})
}

// said returns what a page says, in order: its words, each block of code whole, and the edges of its rows and cells.
func said(t *testing.T, page string) []string {
	doc, err := html.Parse(strings.NewReader("<body>" + page))
	if err != nil {
		t.Fatal(err)
	}
	var all strings.Builder
	var visit func(*html.Node)
	visit = func(n *html.Node) {
		edge := " "
		switch {
		case n.Type == html.TextNode:
			all.WriteString(strings.ReplaceAll(n.Data, "\u200B", ""))
			return
		case n.Data == "pre":
			code := regexp.MustCompile(`(?m)^[ \t]+$`).ReplaceAllString(innerText(n), "")
			fmt.Fprintf(&all, " code:%x ", strings.TrimLeft(strings.TrimRight(code, "\n"), "\n"))
			return
		case slices.Contains([]string{"tr", "td", "th"}, n.Data):
			edge = " <" + n.Data + "> "
		case slices.Contains([]string{"b", "strong", "i", "em", "code", "sup", "sub", "del", "span", "a"}, n.Data):
			edge = ""
		}
		all.WriteString(edge)
		for child := range n.ChildNodes() {
			visit(child)
		}
		all.WriteString(edge)
	}
	visit(doc)
	return strings.Fields(all.String())
}

func TestRenderedMarkdownSaysWhatThePageSays(t *testing.T) {
	for seed := range *seeds {
		page := "<p>start</p>" + author{rand.New(rand.NewPCG(seed, 0))}.blocks(3)
		if strings.Contains(page, `\]`) || strings.Contains(page, "$$") { // it may end a formula
			continue
		}
		markdown := mustParse(t, page, content.Select("body")).Markdown()
		checkNoLiveHTML(t, page, markdown)
		if got, want := said(t, render(t, markdown)), said(t, page); !slices.Equal(got, want) {
			t.Fatalf("seed %d: %q\n%s\n got %q\nwant %q", seed, page, markdown, got, want)
		}
	}
}
