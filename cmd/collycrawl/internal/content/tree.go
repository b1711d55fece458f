package content

import (
	"slices"

	"github.com/JohannesKaufmann/dom"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// walk calls visit on each node below n, in order, and goes below those for which
// it returns true. visit may remove the node that it is given.
func walk(n *html.Node, visit func(*html.Node) bool) {
	for child := n.FirstChild; child != nil; {
		next := child.NextSibling
		if visit(child) {
			walk(child, visit)
		}
		child = next
	}
}

// outermost returns the matches below n that are not inside another match.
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

// named goes by Data, because Readability renames elements without their DataAtom.
func named(names ...string) func(*html.Node) bool {
	return func(n *html.Node) bool { return n.Type == html.ElementNode && slices.Contains(names, n.Data) }
}

func contains(n *html.Node, names ...string) bool { return len(outermost(n, named(names...))) > 0 }

func countNodes(root *html.Node) (count int) {
	for range root.Descendants() {
		count++
	}
	return count
}

func newElement(name string) *html.Node {
	n := &html.Node{Type: html.ElementNode}
	rename(n, name)
	return n
}

func newText(text string) *html.Node { return &html.Node{Type: html.TextNode, Data: text} }

func rename(n *html.Node, name string) { n.Data, n.DataAtom = name, atom.Lookup([]byte(name)) }

// gather moves nodes into a new element, each in a block of its own.
func gather(nodes ...*html.Node) *html.Node {
	root := newElement("div")
	for _, n := range nodes {
		dom.RemoveNode(n)
		block := newElement("div")
		block.AppendChild(n)
		root.AppendChild(block)
	}
	return root
}

func attr(n *html.Node, key string) string { return dom.GetAttributeOr(n, key, "") }

func deleteAttr(n *html.Node, key string) {
	n.Attr = slices.DeleteFunc(n.Attr, func(a html.Attribute) bool { return a.Key == key })
}

func setAttr(n *html.Node, key, value string) {
	deleteAttr(n, key)
	n.Attr = append(n.Attr, html.Attribute{Key: key, Val: value})
}
