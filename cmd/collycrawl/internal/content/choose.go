package content

import (
	"context"
	"log/slog"
	"regexp"
	"slices"
	"strings"

	readability "codeberg.org/readeck/go-readability/v2"
	"github.com/JohannesKaufmann/dom"
	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"
)

// selected returns what selector matches, or nil. A match is kept even if it is
// navigation, since the user asked for it.
func selected(ctx context.Context, doc *html.Node, selector cascadia.Selector) *html.Node {
	matches := outermost(doc, func(n *html.Node) bool {
		stopIfDone(ctx)
		return selector.Match(n)
	})
	if len(matches) == 0 {
		return nil
	}
	for _, match := range matches {
		removeClutter(match)
	}
	return gather(matches...)
}

// mainContent chooses between the page's landmark, Readability and the whole body.
func mainContent(ctx context.Context, doc *html.Node) *html.Node {
	isArticle := slices.ContainsFunc(outermost(doc, named("meta", "script")), declaresArticle)
	removeClutter(doc)
	whole := slices.DeleteFunc(outermost(doc, isLandmark), isBlank)
	if len(whole) > 0 && !isArticle {
		return gather(whole...)
	}
	article := readArticle(ctx, doc)
	if len(whole) == 0 {
		removePageFrame(doc)
		whole = outermost(doc, named("body"))
	}
	root := gather(whole...)
	if article == nil || countCodeBlocks(article) < countCodeBlocks(root) {
		return root
	}
	return article
}

func isLandmark(n *html.Node) bool { return n.Data == "main" || roleOf(n) == "main" }

func isBlank(n *html.Node) bool { return strings.TrimSpace(dom.CollectText(n)) == "" }

func countCodeBlocks(n *html.Node) int {
	return len(slices.DeleteFunc(outermost(n, named("pre")), isBlank))
}

var articleType = regexp.MustCompile(`"@type"\s*:\s*\[?\s*"(Article|\w*NewsArticle|\w*BlogPosting)"`)

// declaresArticle reads Open Graph and schema.org metadata. On such a page the
// landmark also holds teasers and comments.
func declaresArticle(n *html.Node) bool {
	if n.Data == "script" {
		return attr(n, "type") == "application/ld+json" && articleType.MatchString(dom.CollectText(n))
	}
	switch attr(n, "property") + attr(n, "name") {
	case "og:type":
		return strings.EqualFold(attr(n, "content"), "article")
	case "article:published_time":
		return true
	}
	return attr(n, "itemprop") == "datePublished"
}

// Readability reads each subtree again and again, so it gets only pages of an article's size.
const (
	maxArticleNodes  = 50_000
	maxArticleWeight = 50_000_000
)

// readArticle returns what Readability finds, or nil. doc is not changed.
func readArticle(ctx context.Context, doc *html.Node) *html.Node {
	if countNodes(doc) > maxArticleNodes || weigh(doc, 0) > maxArticleWeight {
		return nil
	}
	parser := readability.NewParser()
	parser.KeepClasses = true // they name the language of a code block
	parser.Logger = slog.New(stoppingHandler{slog.DiscardHandler, ctx})
	article, err := parser.ParseDocument(doc, nil) // without a URL, links are left for resolveLinks
	if err != nil || article.Node == nil || isBlank(article.Node) {
		return nil
	}
	root := gather(article.Node)
	if headline := lostHeadline(doc, article); headline != "" {
		h1 := newElement("h1")
		h1.AppendChild(newText(headline))
		root.InsertBefore(h1, root.FirstChild)
	}
	return root
}

// weigh counts each byte of text once for every element around it, and a node as 20 bytes.
func weigh(n *html.Node, depth int) int64 {
	weight := int64(depth) * int64(20+len(n.Data))
	for child := range n.ChildNodes() {
		weight += weigh(child, depth+1)
	}
	return weight
}

// lostHeadline returns the h1 that Readability dropped for repeating the title, or "".
func lostHeadline(doc *html.Node, article readability.Article) string {
	var headline string
	title := oneLine(article.Title())
	for _, h1 := range outermost(doc, named("h1")) {
		text := oneLine(dom.CollectText(h1))
		if len(text) > len(headline) && strings.HasPrefix(title, text) {
			headline = text
		}
	}
	for _, kept := range outermost(article.Node, named("h1", "h2")) {
		if oneLine(dom.CollectText(kept)) == headline {
			return ""
		}
	}
	return headline
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// stoppingHandler logs nothing, and stops Readability once ctx has ended. The logger is
// the only code of ours that Readability calls, and it does so at every step.
type stoppingHandler struct {
	slog.Handler
	ctx context.Context
}

func (h stoppingHandler) Enabled(context.Context, slog.Level) bool {
	stopIfDone(h.ctx)
	return false
}
