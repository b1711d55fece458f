package content

import (
	"strings"

	"golang.org/x/net/html"
)

// dropNavigation removes what a page itself marks as navigation or as a dialog.
func dropNavigation(root *html.Node) {
	removeUnlessAll(root, outermost(root, func(n *html.Node) bool {
		if !is(n, "nav", "search", "dialog") && !navigationRoles[roleOf(n)] {
			return false
		}
		lacksEndTag := contains(n, "main") || contains(n, "h1") && len(outermost(n, named("p"))) > 2
		return !lacksEndTag
	}))
}

// removeUnlessAll removes elements, unless they hold all the text that root has.
func removeUnlessAll(root *html.Node, elements []*html.Node) {
	doomed := map[*html.Node]bool{}
	for _, n := range elements {
		doomed[n] = true
	}
	var hasOther bool
	walk(root, func(n *html.Node) bool {
		hasOther = hasOther || n.Type == html.TextNode && !isBlank(n)
		return !hasOther && !doomed[n]
	})
	for _, n := range elements {
		if hasOther {
			removeWithHeading(n)
		}
	}
}

// removeWithHeading removes n, and the heading before it if that is left with nothing to head.
func removeWithHeading(n *html.Node) {
	if heading := before(n); is(heading, "h2", "h3", "h4", "h5", "h6") && after(n) == nil && !is(n, "nav", "form") {
		remove(heading)
	}
	remove(n)
}

var navigationRoles = setOf("navigation search menu menubar dialog alertdialog")

// A furnisher removes a site's furniture from round and inside the core of a page.
type furnisher struct {
	sizes
	// core and headline may be nil. They and their ancestors always stay.
	core, headline *html.Node
	// keepsFrame is set in the landmark of a page that is no article, where a sidebar may be content.
	isManual, keepsFrame bool
	// isThread is set where the comments are what the page is for.
	isThread bool
}

func (f furnisher) strip(scope *html.Node) {
	spared, opening := map[*html.Node]bool{}, map[*html.Node]bool{}
	for _, n := range []*html.Node{f.core, f.headline} {
		for ; n != nil; n = n.Parent {
			spared[n] = true
		}
	}
	if f.core != nil && f.headline != nil && !isInside(f.headline, f.core) {
		for _, n := range between(f.headline, f.core) {
			opening[n] = true
		}
	}
	proseToCome := f.of(f.core).prose
	var furniture []*html.Node
	var visit func(parent *html.Node, where position)
	visit = func(parent *html.Node, where position) {
		for _, n := range children(parent) {
			where, z := where, f.of(n)
			switch {
			case n == f.core, where == outside && is(f.core, "section") && n.Data == "section" && n.Parent == f.core.Parent:
				where = inside
			case opening[n]:
				where = inOpening
			case where == inside && proseToCome <= z.prose && z.prose*3 < f.of(f.core).prose:
				where = atEnd
			}
			counted := z.prose
			switch {
			case isHeading(n), is(n, "pre", "table", "blockquote") && where != outside:
			case !spared[n] && f.isFurniture(n, where):
				furniture = append(furniture, n)
			default:
				visit(n, where)
				counted = z.own
			}
			if where == inside {
				proseToCome -= counted
			}
		}
	}
	if scope == f.core {
		visit(scope, inside)
	} else {
		visit(scope, outside)
	}
	removeUnlessAll(scope, furniture)
}

// A position says where an element stands with regard to the core.
type position int

const (
	outside position = iota
	// inOpening is between the headline and the core.
	inOpening
	inside
	// atEnd is inside, after the author's last paragraph.
	atEnd
)

// isFurniture decides on one element. Outside the core a plain name is enough. Elsewhere the element must also look the part.
func (f furnisher) isFurniture(n *html.Node, where position) bool {
	z := f.of(n)
	if n.Data == "form" && z.fields > 0 && z.prose < shortText || !f.isManual && f.isAdvertLabel(n) {
		return true
	}
	k, isPlain := kindOf(n)
	isMenu := z.links*2 > z.text
	asksSomething := z.fields > 0 || z.controls > 0 && z.prose < shortText && !isSection(n)
	switch {
	case k == unnamed, k == comments && f.isThread, z.code > 0 && k != comments, !isBlock(n) && isInSentence(n) && z.anchors < 3:
		return false
	case k == frame && f.keepsFrame:
		return where == outside && isPlain && (isMenu && z.anchors > 2 || n.Data == "footer")
	case k == frame && f.isManual:
		return is(n.Parent, "body") && !isHeader(n) || isMenu && isBlock(n) && isNearTop(n)
	case f.isManual:
		return asksSomething || isPlain && k == widget && isMenu && !isSection(n)
	case where == outside && (isPlain || f.core != nil && !isSection(n) && (isMenu || !contains(n, "h2", "h3"))):
		return true
	case z.prose == 0 && hasWord(n, services):
		return true
	case !isPlain:
		return asksSomething
	case k == comments:
		return z.fields > 0 || isBlock(n) && (z.anchors > 1 || where == atEnd && z.prose == 0)
	case !isBlock(n) && z.anchors == 0, isSection(n) && z.prose > 0 && !isMenu:
		return false
	}
	leadsAway := z.links*10 > z.text*3 || z.anchors > 0 && z.prose == 0 || k == widget && z.anchors > 2 && z.links*6 > z.text
	isFooting := where == atEnd && z.prose < shortText && (z.anchors > 0 || z.prose == 0 && !f.keepsFrame && !isSection(n))
	return asksSomething || leadsAway || isFooting
}

// isAdvertLabel reports whether n is a line that says only "Advertisement".
func (f furnisher) isAdvertLabel(n *html.Node) bool {
	if length := f.of(n).text; length == 0 || length > 20 || is(n, "li", "dt", "dd", "td", "th") || isHeading(n) {
		return false
	}
	isLine := isBlock(n) || is(n.Parent, "div") && f.of(n.Parent).own == 0 && !isInSentence(n)
	return isLine && advertLabels[strings.ToLower(strings.Trim(startOf(n), "-– "))]
}

var advertLabels = setOf("ad advert advertisement advertisements anzeige werbung publicité publicidad publicidade pubblicità reklama iklan реклама 广告")

// services are the makers of widgets, whose names are no topic's. Their scripts add the links.
var services = setOf("addthis outbrain sharedaddy shariff taboola yarpp")

// shortText is the most prose in a notice or in a form's explanation, in bytes.
const shortText = 600

// isSection reports whether n looks like a part of the author's text, with an id to link to.
func isSection(n *html.Node) bool {
	return hasAttr(n, "id") && (n.Data == "section" || strings.HasPrefix(attr(n, "class"), "sect"))
}

func isNearTop(n *html.Node) bool {
	for range 3 {
		if n = n.Parent; n == nil || n.Data == "body" {
			return true
		}
	}
	return false
}

// isHeader reports whether n may hold a manual's own heading or summary.
func isHeader(n *html.Node) bool {
	names := strings.ToLower(n.Data + attr(n, "class") + attr(n, "id"))
	return strings.Contains(names, "header") && !strings.Contains(names, "nav")
}

func isInSentence(n *html.Node) bool {
	isWords := func(n *html.Node) bool { return n != nil && n.Type == html.TextNode && !isBlank(n) }
	return isWords(n.PrevSibling) || isWords(n.NextSibling)
}
