package content

import (
	"cmp"
	"strings"

	"golang.org/x/net/html"
)

// imageSources are the attributes that may hold an image's address, best first. Where a script loads it late, src is a placeholder.
var imageSources = []string{"data-src", "data-original", "data-lazy-src", "data-lazy", "data-original-src", "data-actualsrc", "data-echo", "data-url", "src", "data-srcset", "data-lazy-srcset", "srcset"}

// normaliseImage reports whether an image stays.
func normaliseImage(n *html.Node) bool {
	alt := oneLine(withoutControls(attr(n, "alt")))
	if alt != "" && !strings.ContainsFunc(alt, isAlphanumeric) && strings.Contains(attr(n, "class"), "emoji") {
		become(n, "span", alt)
		return true
	}
	source := sourceOf(n)
	if source == "" && is(n.Parent, "picture") {
		if first := find(n.Parent, named("source")); first != nil {
			source = sourceOf(first)
		}
	}
	if cell := cellAround(n); alt == "" && cell != nil {
		alt = iconLabel(n, source[strings.LastIndexByte(source, '/')+1:])
	}
	isPixel := attr(n, "width") == "1" && attr(n, "height") == "1" && source == attr(n, "src")
	n.Attr = []html.Attribute{{Key: "src", Val: source}, {Key: "alt", Val: alt}}
	return !isPixel
}

func sourceOf(n *html.Node) string {
	for _, key := range imageSources {
		source := strings.TrimSpace(attr(n, key))
		if strings.HasSuffix(key, "srcset") {
			source, _, _ = strings.Cut(source, " ")
			source = strings.TrimSuffix(source, ",")
		}
		if strings.ContainsAny(source, "./") && !strings.HasPrefix(source, "data:") || key == "src" && source != "" && !strings.HasPrefix(source, "data:") {
			return source
		}
	}
	return ""
}

// normaliseDrawing keeps the words in an SVG, or what it means as an icon, and reports whether it has either.
func normaliseDrawing(svg *html.Node) bool {
	var words []string
	for _, n := range outermost(svg, named("text", "foreignObject")) {
		for d := range n.Descendants() {
			if d.Type == html.TextNode && !is(d.Parent, "style", "script") {
				words = append(words, d.Data)
			}
		}
	}
	if len(words) > 0 {
		become(svg, "span", " "+strings.Join(words, " ")+" ")
		return true
	}
	if title := find(svg, named("title")); title != nil {
		setAttr(svg, "title", textOf(title))
	}
	if use := find(svg, named("use")); use != nil {
		setAttr(svg, "class", attr(svg, "class")+" "+attr(use, "href"))
	}
	empty(svg)
	return normaliseIcon(svg)
}

// normaliseIcon turns an icon that is all that a table's cell says into text, and reports whether it did.
func normaliseIcon(n *html.Node) bool {
	if !is(n, "i", "span", "svg", "div", "td") || n.FirstChild != nil && (n.FirstChild != n.LastChild || n.FirstChild.Type != html.TextNode || !isBlank(n)) {
		return false
	}
	label := iconLabel(n, attr(n, "class")+" "+attr(n, "data-icon"))
	if cell := cellAround(n); label == "" || cell == nil || !isBare(cell) {
		return false
	}
	if n.AppendChild(newText(label)); n.Data == "i" {
		n.Data = "span"
	}
	return true
}

// isBare reports whether a cell holds a few elements and no text.
func isBare(cell *html.Node) bool {
	count := 0
	for n := range cell.Descendants() {
		if count++; count > 20 || n.Type == html.TextNode && (len(n.Data) > 200 || !isBlank(n)) {
			return false
		}
	}
	return true
}

var iconMarks = map[string]string{
	"check": "✓", "checkmark": "✓", "tick": "✓", "yes": "✓", "ok": "✓", "done": "✓",
	"times": "✗", "xmark": "✗", "cross": "✗", "close": "✗", "x": "✗", "minus": "–", "dash": "–",
}

// iconLabel returns what an icon is labelled as, or else the mark that its names stand for.
func iconLabel(n *html.Node, names string) string {
	if label := cmp.Or(attr(n, "aria-label"), attr(n, "title")); label != "" {
		return oneLine(withoutControls(label))
	}
	for name := range strings.FieldsSeq(names) {
		if name == "no" || strings.HasSuffix(name, "-no") || strings.HasPrefix(name, "no.") { // but not "no-wrap"
			return "✗"
		}
		for word := range wordsOf(name) {
			if mark := iconMarks[word]; mark != "" && (word != "x" || !strings.Contains(name, "-x-") || strings.Contains(name, "-x-circle")) && !strings.HasSuffix(name, "2x") {
				return mark
			}
		}
	}
	return ""
}

// cellAround returns the table cell that n is, or is close inside, or nil.
func cellAround(n *html.Node) *html.Node {
	for up := 0; n != nil && up < 4; up++ {
		if is(n, "td", "th") {
			return n
		}
		n = n.Parent
	}
	return nil
}
