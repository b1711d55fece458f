package content

import (
	"iter"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/html"
)

// walk calls visit on each node below n, in order, and goes below those for which
// it returns true. visit may remove or replace the node that it is given.
func walk(n *html.Node, visit func(*html.Node) bool) {
	for child := n.FirstChild; child != nil; {
		next := child.NextSibling
		if visit(child) {
			walk(child, visit)
		}
		child = next
	}
}

// outermost returns the matching elements below n that are not inside another match.
func outermost(n *html.Node, match func(*html.Node) bool) (found []*html.Node) {
	walk(n, func(n *html.Node) bool {
		if n.Type == html.ElementNode && match(n) {
			found = append(found, n)
			return false
		}
		return true
	})
	return found
}

// find returns the first matching element below n, or nil.
func find(n *html.Node, match func(*html.Node) bool) *html.Node {
	for child := n.FirstChild; child != nil; child = child.NextSibling {
		if child.Type != html.ElementNode {
			continue
		}
		if match(child) {
			return child
		}
		if found := find(child, match); found != nil {
			return found
		}
	}
	return nil
}

// is reports whether n, which may be nil, is an element with one of the names.
func is(n *html.Node, names ...string) bool {
	return n != nil && n.Type == html.ElementNode && slices.Contains(names, n.Data)
}

func named(names ...string) func(*html.Node) bool {
	return func(n *html.Node) bool { return is(n, names...) }
}

func contains(n *html.Node, names ...string) bool { return find(n, named(names...)) != nil }

func isHeading(n *html.Node) bool { return is(n, "h1", "h2", "h3", "h4", "h5", "h6") }

var blocks = setOf(`address article aside blockquote body caption center dd details dialog dir div dl dt fieldset figcaption figure
	footer form h1 h2 h3 h4 h5 h6 header hgroup hr html legend li main menu nav ol p pre search section summary table tbody td tfoot th thead tr ul`)

func isBlock(n *html.Node) bool { return n.Type == html.ElementNode && blocks[n.Data] }

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

func isInside(n, ancestor *html.Node) bool {
	for n != nil && n != ancestor {
		n = n.Parent
	}
	return n != nil
}

// children returns the elements directly below n.
func children(n *html.Node) (elements []*html.Node) {
	for child := range n.ChildNodes() {
		if child.Type == html.ElementNode {
			elements = append(elements, child)
		}
	}
	return elements
}

// before returns the sibling before n, passing over white space. after does the same the other way.
func before(n *html.Node) *html.Node {
	if n = n.PrevSibling; n != nil && n.Type == html.TextNode && isBlank(n) {
		return n.PrevSibling
	}
	return n
}

func after(n *html.Node) *html.Node {
	if n = n.NextSibling; n != nil && n.Type == html.TextNode && isBlank(n) {
		return n.NextSibling
	}
	return n
}

func newElement(name string, children ...*html.Node) *html.Node {
	n := &html.Node{Type: html.ElementNode, Data: name}
	for _, child := range children {
		remove(child)
		n.AppendChild(child)
	}
	return n
}

func newText(text string) *html.Node { return &html.Node{Type: html.TextNode, Data: text} }

func remove(n *html.Node) {
	if n.Parent != nil {
		n.Parent.RemoveChild(n)
	}
}

// become turns n into an element with nothing in it but text.
func become(n *html.Node, name, text string) {
	n.Data, n.Namespace, n.Attr = name, "", nil
	empty(n)
	n.AppendChild(newText(text))
}

func empty(n *html.Node) {
	for n.FirstChild != nil {
		remove(n.FirstChild)
	}
}

func attr(n *html.Node, key string) string {
	for i := range n.Attr {
		if n.Attr[i].Key == key {
			return n.Attr[i].Val
		}
	}
	return ""
}

func hasAttr(n *html.Node, key string) bool {
	return slices.ContainsFunc(n.Attr, func(a html.Attribute) bool { return a.Key == key })
}

func deleteAttr(n *html.Node, keys ...string) {
	n.Attr = slices.DeleteFunc(n.Attr, func(a html.Attribute) bool { return slices.Contains(keys, a.Key) })
}

func setAttr(n *html.Node, key, value string) {
	deleteAttr(n, key)
	n.Attr = append(n.Attr, html.Attribute{Key: key, Val: value})
}

func roleOf(n *html.Node) string { return strings.ToLower(strings.TrimSpace(attr(n, "role"))) }

// hasClass reports whether n has one of the classes.
func hasClass(n *html.Node, classes map[string]bool) bool {
	for class := range strings.FieldsSeq(attr(n, "class")) {
		if classes[class] {
			return true
		}
	}
	return false
}

// wordsOf splits names such as "shareBar post_meta-2" into words, in lower case.
func wordsOf(names string) iter.Seq[string] {
	return func(yield func(string) bool) {
		start, wasLower := 0, false
		for i, r := range names {
			isLower, isUpper := 'a' <= r && r <= 'z' || '0' <= r && r <= '9', 'A' <= r && r <= 'Z'
			if !isLower && (!isUpper || wasLower) {
				if start < i && !yield(strings.ToLower(names[start:i])) {
					return
				}
				if start = i; !isUpper {
					start++
				}
			}
			wasLower = isLower
		}
		if start < len(names) {
			yield(strings.ToLower(names[start:]))
		}
	}
}

// hasWord reports whether one of the words is part of n's classes.
func hasWord(n *html.Node, words map[string]bool) bool {
	for word := range wordsOf(attr(n, "class")) {
		if words[word] {
			return true
		}
	}
	return false
}

func textOf(n *html.Node) string {
	var text strings.Builder
	for d := range n.Descendants() {
		if d.Type == html.TextNode {
			text.WriteString(d.Data)
		}
	}
	return text.String()
}

// startOf returns the start of n's text as one line, without reading all of a large element.
func startOf(n *html.Node) string {
	const enough = 300
	var text []byte
	for d := range n.Descendants() {
		if d.Type != html.TextNode {
			continue
		}
		piece := strings.TrimLeftFunc(d.Data, unicode.IsSpace)
		if len(piece) < len(d.Data) && len(text) > 0 && text[len(text)-1] != ' ' {
			text = append(text, ' ')
		}
		if text = append(text, piece[:min(len(piece), enough)]...); len(text) >= enough {
			break
		}
	}
	return oneLine(string(text))
}

func isBlank(n *html.Node) bool {
	if n.Type == html.TextNode {
		return strings.TrimSpace(n.Data) == ""
	}
	for child := n.FirstChild; child != nil; child = child.NextSibling {
		if !isBlank(child) {
			return false
		}
	}
	return true
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// withoutControls drops the characters that could steer a terminal or reorder what a reader
// sees, and soft hyphens, which split a word for a search.
func withoutControls(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case ' ' <= r && r <= '~', r == '\n', r == '\t':
			return r
		case r == '\r', r == '\f', r == '\v', r == '\u0085':
			return '\n'
		case unicode.IsControl(r), r == '\u00AD', r == '\uFEFF', r >= '\u061C' && unicode.Is(unicode.Bidi_Control, r):
			return -1
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}

// between returns the largest elements that lie wholly after first and before last, in order. It returns none if last comes first.
func between(first, last *html.Node) []*html.Node {
	holdsLast := map[*html.Node]bool{}
	for n := last; n != nil; n = n.Parent {
		holdsLast[n] = true
	}
	var found []*html.Node
	for n := first; n != last; {
		for n != nil && n.NextSibling == nil {
			n = n.Parent
		}
		if n == nil {
			return nil
		}
		for n = n.NextSibling; holdsLast[n] && n != last; {
			n = n.FirstChild
		}
		if n != last && n.Type == html.ElementNode {
			found = append(found, n)
		}
	}
	return found
}
