package content

import (
	"slices"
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
		return !dom.NameIsHeading(n.Parent.Data)
	}
	if isPermalink(n) {
		return true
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

var permalinkMarks = []string{"¶", "#", "§", "🔗", "\u200B", "\uF0C1"}

// isPermalink reports whether n is the link that manuals put beside a heading.
func isPermalink(n *html.Node) bool {
	return n.Data == "a" && strings.HasPrefix(attr(n, "href"), "#") &&
		slices.Contains(permalinkMarks, strings.TrimSpace(dom.CollectText(n)))
}

// removePageFrame removes the header, footer and sidebars of a page that has no landmark.
func removePageFrame(doc *html.Node) {
	isFrame, isSection := named("header", "footer", "aside"), named("article", "section")
	walk(doc, func(n *html.Node) bool {
		if role := roleOf(n); isFrame(n) || role == "banner" || role == "contentinfo" || role == "complementary" {
			n.Parent.RemoveChild(n)
			return false
		}
		return !isSection(n) // the header of a section is content
	})
}

func roleOf(n *html.Node) string { return strings.ToLower(strings.TrimSpace(attr(n, "role"))) }
