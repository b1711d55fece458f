package content

import (
	"strings"

	"golang.org/x/net/html"
)

// mainContent returns the part of a normalised page that its author wrote, less the site's furniture.
//
// The scope is the page's main landmark, or else its body. In it, the core is the element that holds
// most prose directly. An article is its core, widened as long as that gains more prose than clutter.
// A manual, an index or any other page with no such core is the whole scope.
func mainContent(doc *html.Node, stated statements) *html.Node {
	body := find(doc, named("body"))
	if body == nil {
		return doc
	}
	dropNavigation(body)
	s := measure(body)
	scope := s.landmark(body)
	hasLandmark := scope != body
	f := furnisher{sizes: s, core: scope, keepsFrame: hasLandmark && !stated.isArticle()}
	f.isManual = isManual(stated) || f.keepsFrame && s.of(scope).code > 0
	if !f.isManual || !hasLandmark {
		f.core = s.core(scope)
	}
	f.headline = s.headline(body, f.core, stated)
	f.isThread = !stated.isArticle() && s.isThread(scope)
	f.strip(scope)
	if f.keepsFrame {
		return scope
	}
	s = measure(body)
	if !f.isManual && f.core != nil {
		if root := s.widen(f.core, scope, f.headline, stated.isArticle()); root != nil {
			if s.dropTeasers(root, f.core, stated.isArticle()); stated.isArticle() {
				s.dropTail(root, f.core)
			}
			return newElement("div", append(s.opening(f.headline, root), root)...)
		}
	}
	if f.headline != nil && !hasLandmark {
		s.dropMenusAbove(f.headline)
	}
	return scope
}

// manualGenerators write pages whose lists of links and short lines are content.
var manualGenerators = setOf(`antora asciidoc asciidoctor docbook docutils doxygen docusaurus gtk groff haddock hevea javadoc latex makeinfo mkdocs pandoc
	pod rustdoc sphinx texi vitepress`)

func isManual(stated statements) bool {
	for word := range strings.FieldsFuncSeq(strings.ToLower(stated["generator"]), func(r rune) bool { return r < 'a' || r > 'z' }) {
		if manualGenerators[word] {
			return true
		}
	}
	return false
}

// landmark returns the element that the page marks as its main content, or body if it marks none or the wrong one.
func (s sizes) landmark(body *html.Node) *html.Node {
	marked := outermost(body, func(n *html.Node) bool { return (n.Data == "main" || roleOf(n) == "main") && s.of(n).text > 0 })
	if len(marked) == 0 {
		return body
	}
	scope := marked[0]
	for !isInside(marked[len(marked)-1], scope) {
		scope = scope.Parent
	}
	if core := s.core(body); core != nil && !isInside(core, scope) && s.of(core).prose > max(200, 3*s.of(scope).text) && !isInside(scope, core) && !inFurniture(core) {
		return body
	}
	return scope
}

// core returns the element of scope with the most prose close below it, or nil if there is no prose.
// Prose counts half for each container on the way up, and less where a name calls it comments or furniture.
func (s sizes) core(scope *html.Node) (best *html.Node) {
	var bestScore float64
	var score func(n *html.Node, weight float64) float64
	score = func(n *html.Node, weight float64) (passedUp float64) {
		z := s.of(n)
		if z.prose == 0 {
			return 0
		}
		if n != scope && isBlock(n) {
			if kind, isPlain := kindOf(n); kind == comments {
				weight = min(weight, 0.1)
			} else if isPlain && !contains(n, "h1") {
				weight = min(weight, 0.6)
			}
		}
		var sum float64
		holders := 0
		for child := range n.ChildNodes() {
			if below := score(child, weight); below > 0 {
				sum, holders = sum+below, holders+1
			}
		}
		sum += float64(z.own) * weight
		isText := is(n, "p", "li", "ul", "ol", "dl", "dd", "pre", "blockquote", "table", "tbody", "tr", "td") || isHeading(n) || !isBlock(n)
		if plain := sum * float64(z.text-z.links) / float64(z.text); (!isText || n == scope) && plain > bestScore {
			best, bestScore = n, plain
		}
		if isText || holders == 0 && z.own < shortText || holders == 1 && z.own == 0 && sum < shortText {
			return sum
		}
		return sum / 2
	}
	score(scope, 1)
	return best
}

// widen returns the element from core up to scope that has the most prose for its clutter. It returns nil
// if the page is no article and that element holds little of it, as in an index.
func (s sizes) widen(core, scope, headline *html.Node, isArticle bool) *html.Node {
	worth := func(n *html.Node) int { return s.of(n).prose - (s.of(n).text-s.of(n).prose)*3/2 }
	root := core
	for n := core; n != scope && n.Parent != nil; {
		needed := s.of(root).prose / 20
		if isArticle { // its neighbours are mostly about other articles
			needed = s.of(root).prose / 5
		}
		if n = n.Parent; worth(n)-worth(root) > needed || s.of(n).code > s.of(root).code {
			root = n
		}
	}
	root = s.withPeers(root, scope, isArticle)
	if isArticle {
		return root
	}
	for root != scope && isInside(headline, scope) && !isInside(headline, root) { // a product's price is no prose
		root = root.Parent
	}
	if s.of(root).prose*3 < s.of(scope).text {
		return nil
	}
	return root
}

// withPeers returns the element that holds n and those like it, or else n. They are the other
// posts of a thread, or the other sections of an article.
func (s sizes) withPeers(n, scope *html.Node, isArticle bool) *html.Node {
	firstClass := func(n *html.Node) string {
		class, _, _ := strings.Cut(attr(n, "class"), " ")
		return class
	}
	for item, up := n, 0; item != scope && up < 4; item, up = item.Parent, up+1 {
		class := firstClass(item)
		for sibling := range item.Parent.ChildNodes() {
			z := s.of(sibling)
			isAlike := sibling != item && z.text > 0 && sibling.Data == item.Data && firstClass(sibling) == class && (class != "" || is(item, "section", "article", "li"))
			if isAlike && (!isArticle || up < 2 && (z.prose*10 > z.text*9 || item.Data == "section" && contains(sibling, "h2", "h3"))) {
				return item.Parent
			}
		}
	}
	return n
}

// isThread reports whether nearly all the prose in scope is in comments.
func (s sizes) isThread(scope *html.Node) bool {
	others := s.of(scope).prose
	for _, n := range outermost(scope, func(n *html.Node) bool { k, _ := kindOf(n); return k == comments }) {
		others -= s.of(n).prose
	}
	return others*10 <= s.of(scope).prose
}
