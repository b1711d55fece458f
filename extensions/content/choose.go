package content

import (
	"slices"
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
	headline := find(body, func(n *html.Node) bool { return n.Data == "h1" && isHeadline(n, stated) })
	scope := s.landmark(body)
	isManual := isManual(stated) || !stated.isArticle() && scope != body && s.of(scope).code > 0
	core := s.core(scope)
	if isManual && scope != body {
		core = scope
	}
	furnisher{sizes: s, core: core, headline: headline, isManual: isManual, keepsFrame: scope != body && !stated.isArticle()}.strip(scope)
	if isManual || core == nil || scope != body && !stated.isArticle() {
		return scope
	}
	s = measure(scope)
	root := s.widen(core, scope)
	if !stated.isArticle() && s.of(root).prose*100 < s.of(scope).text*30 {
		return scope
	}
	s.dropTeasers(root, core)
	if headline != nil && !isInside(headline, root) && !isInside(root, headline) {
		return newElement("div", headline, root)
	}
	return root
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

// isHeadline reports whether a heading says what the page's title says.
func isHeadline(heading *html.Node, stated statements) bool {
	text := startOf(heading)
	title := stated.first("og:title", "<title>")
	return text != "" && strings.Contains(title, text) && (strings.HasPrefix(title, text) || 2*len(text) > len(title))
}

// A size says how much an element holds. Text is counted in bytes, without white space.
type size struct {
	text, links int
	// prose is the text in blocks that are long and are not mostly links, with code and tables of data.
	prose int
	// own is the part of prose that is in no further block.
	own int
	// These count elements.
	code, controls, fields, anchors, images int
}

// sizes has the size of each element.
type sizes map[*html.Node]*size

func (s sizes) of(n *html.Node) size {
	if z := s[n]; z != nil {
		return *z
	}
	return size{}
}

// minProse is the length from which a block counts as a sentence.
const minProse = 50

func measure(root *html.Node) sizes {
	s := sizes{}
	s.add(root, false)
	return s
}

// add measures n, and returns the text and the link text in it that no block has counted.
func (s sizes) add(n *html.Node, inLink bool) (loose, looseLinks int) {
	z := &size{}
	s[n] = z
	switch n.Data {
	case "a":
		if target := attr(n, "href"); target != "" && (target[0] != '#' || !isHeading(n.Parent)) {
			inLink = true
			z.anchors++
		}
	case "pre":
		z.code++
	case "img":
		z.images++
	case "input":
		if z.controls++; attr(n, "type") == "field" {
			z.fields++
		}
	}
	for child := range n.ChildNodes() {
		if child.Type == html.TextNode {
			length := 0
			for i := range len(child.Data) {
				if child.Data[i] > ' ' {
					length++
				}
			}
			z.text, loose = z.text+length, loose+length
			if inLink {
				z.links, looseLinks = z.links+length, looseLinks+length
			}
			continue
		}
		text, links := s.add(child, inLink)
		c := s[child]
		loose, looseLinks = loose+text, looseLinks+links
		z.text, z.links, z.prose = z.text+c.text, z.links+c.links, z.prose+c.prose
		z.code, z.controls, z.fields, z.anchors, z.images = z.code+c.code, z.controls+c.controls, z.fields+c.fields, z.anchors+c.anchors, z.images+c.images
	}
	if !isBlock(n) {
		return loose, looseLinks
	}
	if n.Data == "pre" || loose-looseLinks >= minProse && looseLinks*2 < loose {
		z.own = loose
	} else if is(n, "table", "ul", "ol", "dl") && z.links*4 < z.text {
		z.own = z.text - z.links - z.prose
	}
	z.own = max(z.own, 0)
	z.prose += z.own
	return 0, 0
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
func (s sizes) core(scope *html.Node) (best *html.Node) {
	var bestScore float64
	var score func(n *html.Node, weight float64) float64
	score = func(n *html.Node, weight float64) (passedUp float64) {
		z := s.of(n)
		if z.prose == 0 {
			return 0
		}
		if n != scope && isBlock(n) {
			if kind := kindOf(n); kind == comments {
				weight = min(weight, float64(10)/100)
			} else if kind != unnamed && !contains(n, "h1") {
				weight = min(weight, float64(30)/100)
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
		if clear := sum * float64(z.text-z.links) / float64(z.text); (!isText || n == scope) && clear > bestScore {
			best, bestScore = n, clear
		}
		if isText || holders == 0 && z.own < 600 || holders == 1 && z.own == 0 && sum < 600 {
			return sum
		}
		return sum * float64(50) / 100
	}
	score(scope, 1)
	return best
}

// widen returns the element from core up to scope that has the most prose for its clutter.
func (s sizes) widen(core, scope *html.Node) *html.Node {
	worth := func(n *html.Node) int {
		z := s.of(n)
		return z.prose*100 - (z.text-z.prose)*100
	}
	best := core
	for n := core; n != scope && n.Parent != nil; {
		if n = n.Parent; (worth(n)-worth(best)) > s.of(best).prose*5 || s.of(n).code > s.of(best).code {
			best = n
		}
	}
	return best
}

// dropTeasers removes from an article the blocks round its core that are mostly links.
func (s sizes) dropTeasers(root, core *html.Node) {
	if root == core {
		return
	}
	path := slices.Collect(core.Ancestors())
	walk(root, func(n *html.Node) bool {
		z := s.of(n)
		if n == core || z.links == 0 {
			return false
		}
		if is(n, "div", "section", "ul", "ol", "article", "aside") && z.links*100 > z.text*50 && z.code == 0 && !slices.Contains(path, n) && !contains(n, "h1") {
			remove(n)
			return false
		}
		return true
	})
}
