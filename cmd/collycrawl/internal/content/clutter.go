package content

import (
	"strings"

	"github.com/JohannesKaufmann/dom"
	"golang.org/x/net/html"
)

// removeClutter removes navigation, controls and whatever a reader does not see.
func removeClutter(root *html.Node) {
	walk(root, func(n *html.Node) bool {
		if n.Type == html.CommentNode || n.Type == html.ElementNode && isClutter(n) {
			n.Parent.RemoveChild(n)
			return false
		}
		return true
	})
}

func isClutter(n *html.Node) bool {
	switch n.Data {
	case "html", "body": // some pages hide these until a script has run
		return false
	case "script", "style", "noscript", "template", "iframe", "noembed", "noframes", "svg", "canvas",
		"nav", "search", "dialog", "input", "select", "textarea":
		return true
	case "button": // the headings of an accordion are buttons
		return !isHeading(n.Parent)
	case "a":
		if isPermalink(n) {
			return true
		}
	}
	switch roleOf(n) {
	case "navigation", "search", "menu", "menubar", "dialog":
		return true
	case "tabpanel": // manuals put one example in each tab
		return false
	}
	value, isHidden := dom.GetAttribute(n, "hidden")
	return isHidden && value != "until-found"
}

// isPermalink reports whether a link is the mark that manuals put beside a heading.
func isPermalink(link *html.Node) bool {
	if !strings.HasPrefix(attr(link, "href"), "#") {
		return false
	}
	switch strings.TrimSpace(dom.CollectText(link)) {
	case "¶", "#", "§", "🔗", "\u200B", "\uF0C1":
		return true
	}
	return false
}

// removePageFrame removes the header, footer and sidebars of a page that has no landmark.
func removePageFrame(doc *html.Node) {
	walk(doc, func(n *html.Node) bool {
		role := roleOf(n)
		if isFrame(n) || role == "banner" || role == "contentinfo" || role == "complementary" {
			n.Parent.RemoveChild(n)
			return false
		}
		return !isSection(n) // the header of a section is content
	})
}

func roleOf(n *html.Node) string { return strings.ToLower(strings.TrimSpace(attr(n, "role"))) }

var (
	isFrame   = named("header", "footer", "aside")
	isSection = named("article", "section")
	isHeading = named("h1", "h2", "h3", "h4", "h5", "h6")
)
