package content

import (
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html"
)

// This file finds where a page's content starts and ends, once its core is known.

// headline returns the heading of the page, or nil. That is the last before the core's first paragraph which says
// what the title says, or else the last h1 there.
func (s sizes) headline(body, core *html.Node, stated statements) *html.Node {
	title := stated.first("og:title") + " " + stated.first("<title>")
	var titled, last *html.Node
	var titledText string
	inCore := core == nil
	for n := range body.Descendants() {
		inCore = inCore || n == core
		if (is(n, "h1", "h2") || is(n, "div") && attr(n, "class") == "title") && find(n, leadsHome) == nil {
			text := startOf(n)
			if text != "" && strings.Contains(title, text) && (titled == nil || len(text) >= len(titledText) && n.Data <= titled.Data) && (n.Data == "h1" || 4*len(text) > len(title)) {
				titled, titledText = n, text
			}
			if n.Data == "h1" && s.of(n).links < s.of(n).text {
				last = n
			}
		} else if inCore && n != core && n.Type == html.ElementNode && s.of(n).own > 0 {
			break
		}
	}
	if titled != nil && s.of(titled).links == 0 || last == nil {
		return titled
	}
	return last
}

var homeURL = regexp.MustCompile(`^(?:(?:https?:)?//[^/]+/?|/)$`)

// leadsHome reports whether n is a link to the site's front page, as the site's name is.
func leadsHome(n *html.Node) bool { return n.Data == "a" && homeURL.MatchString(attr(n, "href")) }

// opening returns the headline, if it is outside root, and the paragraphs between the two, such as a summary.
func (s sizes) opening(headline, root *html.Node) []*html.Node {
	if headline == nil || isInside(headline, root) || isInside(root, headline) {
		return nil
	}
	opening := []*html.Node{headline}
	for _, n := range between(headline, root) {
		opening = append(opening, s.paragraphs(n)...)
	}
	return opening
}

// paragraphs returns the blocks of prose and code in n, but not those that go with a picture.
func (s sizes) paragraphs(n *html.Node) (found []*html.Node) {
	switch z := s.of(n); {
	case z.prose == 0, z.code == 0 && (n.Data == "figure" || hasWord(n, captionWords)):
		return nil
	case z.own > 0 && !is(n, "ul", "ol"):
		return []*html.Node{n}
	}
	for child := range n.ChildNodes() {
		found = append(found, s.paragraphs(child)...)
	}
	return found
}

var captionWords = setOf("caption credit gallery slideshow carousel")

// dropMenusAbove removes what comes before the headline and has only links.
func (s sizes) dropMenusAbove(headline *html.Node) {
	for n := headline; n != nil && !is(n, "body"); n = n.Parent {
		for above := n.PrevSibling; above != nil; {
			next := above.PrevSibling
			if z := s.of(above); isBlock(above) && z.anchors > 1 && z.prose == 0 && z.links*4 > z.text*3 {
				remove(above)
			}
			above = next
		}
	}
}

// dropTeasers removes the blocks round the core that mostly lead to other pages.
func (s sizes) dropTeasers(root, core *html.Node, isArticle bool) {
	if root == core {
		return
	}
	path := slices.Collect(core.Ancestors())
	isLinkedHeading := func(n *html.Node) bool { return isHeading(n) && s.of(n).links > 0 && s.of(n).links == s.of(n).text }
	walk(root, func(n *html.Node) bool {
		z := s.of(n)
		if n == core || z.links == 0 {
			return false
		}
		if !is(n, "div", "section", "ul", "ol", "li", "article", "aside") || z.code > 0 || slices.Contains(path, n) || contains(n, "h1") {
			return true
		}
		if z.links*100 > z.text*40 && (isArticle || z.anchors > 2) || isArticle && z.prose < shortText && find(n, isLinkedHeading) != nil {
			removeWithHeading(n)
			return false
		}
		return true
	})
}

// dropTail removes the short lines, such as dates and counts, that follow both the core and the last of the prose.
func (s sizes) dropTail(n, core *html.Node) {
	for n != nil && n != core && s.of(n).own == 0 && (n.Data != "section" || isInside(core, n)) {
		last := n.LastChild
		if last != nil && s.of(last).prose == 0 && last.Data != "section" && !isInside(core, last) {
			remove(last)
		} else {
			n = last
		}
	}
}
