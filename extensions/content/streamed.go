package content

import (
	"strings"

	"golang.org/x/net/html"
)

// placeStreamed does what React's scripts would do. A server that streams a page sends a slot
// such as <template id="B:0"> with a fallback, and later the content, hidden, with the id "S:0".
func placeStreamed(doc *html.Node) {
	slots := map[string]*html.Node{}
	var segments []*html.Node
	for n := range doc.Descendants() {
		id := attr(n, "id")
		switch kind := strings.LastIndexByte(id, ':') - 1; {
		case kind < 0:
		case n.Data == "template" && (id[kind] == 'B' || id[kind] == 'P'):
			slots[id[:kind]+"S"+id[kind+1:]] = n
		case id[kind] == 'S' && (hasAttr(n, "hidden") || hasAttr(n.Parent, "hidden")):
			segments = append(segments, n)
		}
	}
	for _, segment := range segments {
		slot := slots[attr(segment, "id")]
		if slot == nil || !canHold(slot, segment) {
			deleteAttr(segment, "hidden")
			continue
		}
		removeFallback(slot)
		for child := segment.FirstChild; child != nil; child = segment.FirstChild {
			remove(child)
			slot.Parent.InsertBefore(child, slot)
		}
		remove(slot)
	}
}

// canHold reports whether slot is in the document, within the limit on depth, and outside segment.
func canHold(slot, segment *html.Node) bool {
	for depth := 0; slot != nil && slot != segment && depth <= maxDepth; depth++ {
		if slot.Type == html.DocumentNode {
			return true
		}
		slot = slot.Parent
	}
	return false
}

// removeFallback removes what lies between slot and the comment that closes its boundary.
func removeFallback(slot *html.Node) {
	if opening := before(slot); opening == nil || opening.Type != html.CommentNode || opening.Data != "$?" {
		return
	}
	for open := 1; open > 0 && slot.NextSibling != nil; {
		n := slot.NextSibling
		if n.Type == html.CommentNode && n.Data == "/$" {
			open--
		} else if n.Type == html.CommentNode && strings.HasPrefix(n.Data, "$") {
			open++
		}
		remove(n)
	}
}
