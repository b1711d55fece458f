package content

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/JohannesKaufmann/dom"
	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/marker"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/strikethrough"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"golang.org/x/net/html"

	"github.com/collycrawl/collycrawl/internal/text/href"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

func toMarkdown(ctx context.Context, root *html.Node, linkBase href.Base) (string, error) {
	for _, n := range outermost(root, named("head", "meta", "link")) {
		dom.RemoveNode(n)
	}
	if err := resolveLinks(root, linkBase); err != nil {
		return "", err
	}
	if err := prepareTables(root); err != nil {
		return "", err
	}
	if countIndents(root, 0) > maxIndents {
		return "", fmt.Errorf("%w: too much text in nested lists or quotes", ErrTooComplex)
	}
	// Spans are most of a manual's nodes, and the converter makes a code block inside one inline.
	for _, span := range dom.FindAllNodes(root, named("span")) {
		dom.UnwrapNode(span)
	}
	joinTexts(root)
	text, err := newMarkdownConverter(ctx).ConvertNode(root)
	if err != nil {
		return "", fmt.Errorf("%w: %w", ErrFailed, err)
	}
	return string(text), nil
}

func newMarkdownConverter(ctx context.Context) *converter.Converter {
	conv := converter.NewConverter(converter.WithPlugins(
		base.NewBasePlugin(),
		commonmark.NewCommonmarkPlugin(
			commonmark.WithLinkEmptyContentBehavior(commonmark.LinkBehaviorSkip),
			commonmark.WithListEndComment(false),
		),
		strikethrough.NewStrikethroughPlugin(),
		table.NewTablePlugin(
			table.WithNewlineBehavior(table.NewlineBehaviorPreserve),
			table.WithCellPaddingBehavior(table.CellPaddingBehaviorMinimal), // alignment would pad each cell to the longest
		),
	))
	// The table plugin passes over a table in a link or in bold. Its cells must not run together.
	conv.Register.TagType("td", converter.TagTypeBlock, converter.PriorityStandard)
	conv.Register.TagType("th", converter.TagTypeBlock, converter.PriorityStandard)
	conv.Register.RendererFor("blockquote", converter.TagTypeBlock, renderQuote, converter.PriorityEarly+1)
	conv.Register.Renderer(func(converter.Context, converter.Writer, *html.Node) converter.RenderStatus {
		stopIfDone(ctx)
		return converter.RenderTryNext
	}, converter.PriorityEarly)
	conv.Register.UnEscaper(func([]byte, int) int {
		stopIfDone(ctx)
		return -1
	}, converter.PriorityEarly)
	return conv
}

func prepareTables(root *html.Node) error {
	room := MaxCells
	for _, t := range dataTables(root) {
		used, err := fitSpans(t, room)
		if err != nil {
			return err
		}
		room -= used
		for _, cell := range outermost(t, isCell) {
			flattenCell(cell, func() *html.Node { return newElement("br") })
			escapePipesInCode(cell)
		}
	}
	return nil
}

// escapePipesInCode does what the table plugin does only outside code: a bare pipe ends the cell.
func escapePipesInCode(cell *html.Node) {
	for _, code := range outermost(cell, isInlineCode) {
		for n := range code.Descendants() {
			if n.Type == html.TextNode {
				n.Data = strings.ReplaceAll(n.Data, "|", `\|`)
			}
		}
	}
}

var (
	isInlineCode = named("code", "kbd", "samp", "tt", "var")
	isIndented   = named("ul", "ol", "blockquote")
)

// countIndents estimates how many indents are written, as lines times their nesting.
func countIndents(n *html.Node, nesting int64) int64 {
	count := nesting * int64(1+strings.Count(n.Data, "\n")+len(n.Data)/40)
	if isIndented(n) {
		nesting += 1 + int64(min(len(attr(n, "start")), 20)) // a long number widens the indent
	}
	for child := range n.ChildNodes() {
		count += countIndents(child, nesting)
	}
	return count
}

// joinTexts merges neighbouring texts, which the converter would do in quadratic time.
func joinTexts(parent *html.Node) {
	for n := parent.FirstChild; n != nil; n = n.NextSibling {
		if n.Type != html.TextNode {
			joinTexts(n)
			continue
		}
		texts := []string{n.Data}
		for next := n.NextSibling; next != nil && next.Type == html.TextNode; next = n.NextSibling {
			texts = append(texts, next.Data)
			parent.RemoveChild(next)
		}
		n.Data = strings.Join(texts, "")
	}
}

var blankLines = regexp.MustCompile(`\n\s*\n`)

// renderQuote writes a quote that holds a code block. The converter's own
// renderer marks only the first line of the code, which breaks the block.
func renderQuote(ctx converter.Context, w converter.Writer, quote *html.Node) converter.RenderStatus {
	if !contains(quote, "pre") {
		return converter.RenderTryNext
	}
	var inner bytes.Buffer
	ctx.RenderChildNodes(ctx, &inner, quote)
	text := ctx.UnEscapeContent(blankLines.ReplaceAll(bytes.TrimSpace(inner.Bytes()), []byte("\n\n")))
	for _, newline := range []string{"\n", string(marker.MarkerCodeBlockNewline)} {
		text = bytes.ReplaceAll(text, []byte(newline), []byte(newline+"> "))
	}
	_, _ = w.WriteString("\n\n> " + string(text) + "\n\n") // w is a buffer
	return converter.RenderSuccess
}

// baseOf returns what the page's links are relative to.
func baseOf(doc *html.Node, pageURL *url.URL) href.Base {
	page := href.NewBase(pageURL)
	for _, n := range outermost(doc, named("base")) {
		if ref, found := dom.GetAttribute(n, "href"); found {
			if u, err := page.Resolve(ref); err == nil {
				return href.NewBase(u)
			}
			break
		}
	}
	return page
}

// resolveLinks makes links and images absolute. A link that leads nowhere becomes
// its text, and such an image is left out.
func resolveLinks(root *html.Node, base href.Base) error {
	spent := 0
	for _, n := range dom.FindAllNodes(root, named("a", "img")) {
		key, ref := "href", attr(n, "href")
		if n.Data == "img" { // one that is loaded late has only a placeholder in src
			key, ref = "src", cmp.Or(attr(n, "data-src"), attr(n, "src"))
		}
		ref = strings.TrimSpace(ref)
		if spent += base.Cost(ref); spent > maxLinkBytes {
			return fmt.Errorf("%w: its links take over %d MiB", ErrTooComplex, maxLinkBytes>>20)
		}
		setAttr(n, key, absolute(ref, base))
		deleteAttr(n, "title")
		if n.Data == "a" && attr(n, key) == "" {
			rename(n, "span")
		}
	}
	return nil
}

// absolute returns ref as an absolute URL with its fragment, or "" if it is no address.
func absolute(ref string, base href.Base) string {
	if ref == "" || len(ref) > urls.MaxLength {
		return ""
	}
	switch href.Scheme(ref) {
	case "", "http", "https":
	case "javascript", "vbscript", "data", "blob":
		return ""
	default:
		return ref
	}
	ref, fragment, _ := strings.Cut(ref, "#")
	address, _, err := base.ResolveString(ref)
	switch {
	case err != nil:
		return ""
	case fragment != "":
		return address + "#" + fragment
	}
	return address
}
