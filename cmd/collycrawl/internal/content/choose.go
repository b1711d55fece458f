package content

import (
	"context"
	"regexp"
	"slices"
	"strings"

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
