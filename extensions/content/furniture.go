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
			remove(n)
		}
	}
}

var navigationRoles = setOf("navigation search menu menubar dialog alertdialog")

// A kind is what an element's tag, role, class or id suggests that it is.
type kind int

const (
	unnamed kind = iota
	// frame is what a site puts round every page.
	frame
	// widget is what a site also puts between an author's paragraphs.
	widget
	comments
)

var kindOfWord = func() map[string]kind {
	kinds := map[string]kind{}
	for k, words := range map[kind]string{
		frame: `footer foot masthead sidebar sidebars aside menu nav navbar navi navigation navheader navfooter navpath topbar toolbar header widget widgets
			copyright meta metadata postmeta postmetadata byline author bio tags tag categories search login banner`,
		widget: `share shares sharing sharedaddy shariff addthis social socials related relatedposts recommended recommendations yarpp outbrain taboola teaser teasers popular trending
			cookie cookies consent gdpr newsletter subscribe subscription signup ad ads advert advertisement sponsored promo popup modal
			breadcrumb breadcrumbs pagination pager skip respond commentform`,
		comments: "comment comments commentlist disqus kommentare",
	} {
		for word := range strings.FieldsSeq(words) {
			kinds[word] = k
		}
	}
	return kinds
}()

// statePrefixes start a class that says what an element has or is about, not what it is: "has-sidebar", "tag-cookies".
var statePrefixes = setOf("has no with without is category tag author format type js show")

func kindOf(n *html.Node) (k kind) {
	if role := roleOf(n); is(n, "header", "footer", "aside") || role == "banner" || role == "contentinfo" || role == "complementary" {
		k = frame
	}
	for _, key := range []string{"class", "id"} {
		if key == "id" && attr(n, "id") != "" && isNamedAfterHeading(n) {
			break
		}
		for name := range strings.FieldsSeq(attr(n, key)) {
			if prefix, _, found := strings.Cut(name, "-"); found && statePrefixes[prefix] && (prefix != "author" || is(n, "article")) {
				continue
			}
			for word := range wordsOf(name) {
				k = max(k, kindOfWord[word])
			}
		}
	}
	return k
}

// isNamedAfterHeading reports whether n's id was made from its heading, as "related-work" is from "Related work".
func isNamedAfterHeading(n *html.Node) bool {
	heading := n.FirstChild
	for passed := 0; heading != nil && !isHeading(heading) && passed < 5; passed++ {
		heading = heading.NextSibling
	}
	if !isHeading(heading) {
		return false
	}
	id := strings.ToLower(attr(n, "id"))
	letters := func(text string) string {
		return strings.Map(func(r rune) rune {
			if r < 'a' || r > 'z' {
				return -1
			}
			return r
		}, text)
	}
	return kindOfWord[id] != comments && letters(id) == letters(strings.ToLower(startOf(heading)))
}

func inFurniture(n *html.Node) bool {
	for ; n != nil && !is(n, "body"); n = n.Parent {
		if kindOf(n) != unnamed {
			return true
		}
	}
	return false
}

// A furnisher removes a site's furniture from round and inside the core of a page.
type furnisher struct {
	sizes
	core, headline       *html.Node
	isManual, keepsFrame bool
}

func (f furnisher) strip(scope *html.Node) {
	spared := map[*html.Node]bool{}
	for _, n := range []*html.Node{f.core, f.headline} {
		for ; n != nil; n = n.Parent {
			spared[n] = true
		}
	}
	isForum := f.core != nil && kindOf(f.core) == comments
	var furniture []*html.Node
	var visit func(parent *html.Node, inside bool)
	visit = func(parent *html.Node, inside bool) {
		walk(parent, func(n *html.Node) bool {
			if n.Type != html.ElementNode || isHeading(n) || is(n, "pre", "table", "blockquote") && inside {
				return false
			}
			k := kindOf(n)
			if k == comments && isForum {
				k = unnamed
			}
			if !spared[n] && f.isFurniture(n, k, inside, f.of(scope)) {
				furniture = append(furniture, n)
			} else {
				visit(n, inside || n == f.core)
			}
			return false
		})
	}
	visit(scope, scope == f.core)
	removeUnlessAll(scope, furniture)
}

// isFurniture decides on one element. Outside the core a name is enough. Inside, the element must also look the part.
func (f furnisher) isFurniture(n *html.Node, k kind, inside bool, whole size) bool {
	z := f.of(n)
	switch {
	case n.Data == "form" && z.fields > 0 && z.prose < 600 && z.text < whole.text:
		return true
	case k == unnamed, z.code > 0 && k != comments, z.text == whole.text, !isBlock(n) && isInSentence(n):
		return false
	case k == frame && f.keepsFrame:
		return false
	case !inside && !f.isManual:
		return k != frame || !isHeaderOfContent(n) || z.links*2 > z.text
	case k == frame && f.isManual:
		return is(n.Parent, "body") && !isHeaderOfContent(n) || z.links*2 > z.text && isBlock(n) && isNearTop(n)
	case k == comments:
		return !f.isManual && isBlock(n) && (z.fields > 0 || z.anchors > 1) || z.fields > 0
	}
	if !isBlock(n) && z.anchors == 0 {
		return false
	}
	return z.fields > 0 || z.controls > 0 && z.prose < 600 || z.links*100 > z.text*40 || z.prose == 0 && z.anchors > 0 && k == widget
}

func isNearTop(n *html.Node) bool {
	for range 3 {
		if n = n.Parent; n == nil || n.Data == "body" {
			return true
		}
	}
	return false
}

// isHeaderOfContent reports whether n may hold the page's own heading or summary, not the site's.
func isHeaderOfContent(n *html.Node) bool {
	if n.Data != "header" && !strings.Contains(strings.ToLower(attr(n, "class")+attr(n, "id")), "header") {
		return false
	}
	return !strings.Contains(attr(n, "class"), "nav")
}

func isInSentence(n *html.Node) bool {
	isWords := func(n *html.Node) bool { return n != nil && n.Type == html.TextNode && !isBlank(n) }
	return isWords(n.PrevSibling) || isWords(n.NextSibling)
}
