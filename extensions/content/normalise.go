package content

import (
	"cmp"
	"strings"
	"unicode"

	"golang.org/x/net/html"
)

// normalise rewrites the tree below root in one pass, so that the later steps meet each thing in one form:
//
//   - code is a pre that holds one text, and its language in the attribute "language";
//   - a formula is a math that holds its TeX, with the attribute "display" if it stands alone;
//   - a note is a blockquote that starts with its label;
//   - a table holds data, and a layout is made of divs;
//   - an image has its address in src;
//   - what a reader can never see is gone, and a control is an empty input.
func normalise(root *html.Node, c controls) {
	for n := root.FirstChild; n != nil; {
		if n.Type == html.TextNode {
			n = splitFormulas(n).NextSibling
			continue
		}
		keep := n.Type == html.ElementNode && normaliseElement(n, c)
		next := n.NextSibling
		if !keep {
			remove(n)
		}
		n = next
	}
}

// normaliseElement reports whether n stays.
func normaliseElement(n *html.Node, c controls) bool {
	if isMath, keep := normaliseMath(n); isMath {
		return keep
	}
	if isHidden(n) && !is(n, "html", "body", "main") && !c.reveals(n) && !wrapsPage(n) {
		return false
	}
	switch n.Data {
	case "head", "title", "script", "style", "iframe", "noembed", "noframes", "canvas", "audio", "video", "datalist", "rp":
		return false
	case "template":
		if !hasAttr(n, "shadowrootmode") {
			return false
		}
	case "noscript":
		if !isAlternative(n) {
			return false
		}
	case "input", "select", "textarea", "button":
		if !normaliseControl(n) {
			return attr(n, "type") != "hidden"
		}
	case "img":
		return normaliseImage(n)
	case "svg":
		return normaliseDrawing(n)
	case "a":
		if isPermalink(n) {
			return false
		}
	case "q":
		surround(n, "“", "”")
	case "rt":
		surround(n, "(", ")")
	case "summary":
		embolden(n)
	}
	if normaliseCode(n) || normaliseIcon(n) {
		return true
	}
	if (roleOf(n) == "tablist" || hasClass(n, tabListClasses)) && c.labelPanels(n) {
		return false
	}
	normalise(n, c)
	if n.Data == "table" && !holdsData(n) {
		undoLayout(n)
	}
	normaliseNote(n)
	return true
}

// wrapsPage reports whether n is a page that is kept from view until its script has run.
func wrapsPage(n *html.Node) bool {
	return !hasAttr(n, "hidden") && contains(n, "main", "h1") && contains(n, "p")
}

// isAlternative reports whether a noscript holds content, rather than a request to turn
// scripts on or a second copy of the image beside it.
func isAlternative(noscript *html.Node) bool {
	if text := startOf(noscript); text != "" {
		return len(text) > 280 && len(oneLine(textOf(noscript))) > 600 || !strings.Contains(strings.ToLower(text), "javascript")
	}
	return !is(before(noscript), "img", "picture") && !is(after(noscript), "img", "picture")
}

// normaliseControl reports whether a control has become ordinary text. If not, it becomes an empty input.
func normaliseControl(n *html.Node) bool {
	kind := attr(n, "type")
	switch {
	case n.Data == "button" && isLabel(n):
		n.Data = "label"
		return true
	case n.Data == "textarea" && hasAttr(n, "readonly") && !isBlank(n):
		n.Data = "pre"
		return true
	case n.Data == "input" && (kind == "checkbox" || kind == "radio") && (hasAttr(n, "disabled") || cellAround(n) != nil || is(n.Parent, "li") && attr(n, "id") == ""):
		box := "☐ "
		if hasAttr(n, "checked") {
			box = "☑ "
		}
		become(n, "span", box)
		return true
	}
	isField := n.Data == "textarea" || n.Data == "input" && (kind == "email" || kind == "password")
	n.Data = "input"
	empty(n)
	if isField {
		setAttr(n, "type", "field")
	}
	return false
}

var permalinkClasses = setOf("headerlink hash-link anchor anchorjs-link permalink header-anchor heading-anchor copiable-link")

// isPermalink reports whether n is the symbol that manuals put beside a heading.
func isPermalink(n *html.Node) bool {
	if !strings.Contains(attr(n, "href"), "#") {
		return false
	}
	switch text := startOf(n); text {
	case "¶", "§", "🔗", "◆", "\u200B", "\uF0C1":
		return true
	case "#":
		return strings.HasPrefix(attr(n, "href"), "#") && (isHeading(n.Parent) || is(n.Parent, "dt")) || hasClass(n, permalinkClasses)
	default:
		return hasClass(n, permalinkClasses) && text != "" && !strings.ContainsFunc(text, isAlphanumeric)
	}
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }

func surround(n *html.Node, opening, closing string) {
	n.InsertBefore(newText(opening), n.FirstChild)
	n.AppendChild(newText(closing))
}

func embolden(n *html.Node) {
	strong := newElement("strong")
	for n.FirstChild != nil {
		child := n.FirstChild
		remove(child)
		strong.AppendChild(child)
	}
	n.AppendChild(strong)
}

var (
	noteKinds   = setOf("note warning tip caution important danger hint attention seealso")
	noteClasses = setOf("admonition admonitionblock theme-admonition callout alert markdown-alert notecard custom-block notice starlight-aside")
	labelWords  = setOf("title heading header label icon")
)

// normaliseNote makes a quote of a note or warning box. If only a style sheet shows its kind, that becomes its label.
func normaliseNote(n *html.Node) {
	if !is(n, "div", "aside", "section", "p", "dl", "details", "blockquote") ||
		!hasClass(n, noteKinds) && !hasClass(n, noteClasses) && roleOf(n) != "note" ||
		isBlank(n) || strings.HasPrefix(attr(n, "class"), "footnote") {
		return
	}
	n.Data = "blockquote"
	var kind string
	for word := range wordsOf(attr(n, "class")) {
		if noteKinds[word] {
			kind = word
		}
	}
	start := startOf(n)
	label := find(n, func(n *html.Node) bool {
		return (hasWord(n, labelWords) || isHeading(n) || is(n, "dt", "summary", "strong", "b", "th")) && !isBlank(n)
	})
	switch {
	case label != nil && strings.HasPrefix(start, startOf(label)):
		embolden(label)
	case kind != "" && !strings.HasPrefix(strings.ToLower(strings.ReplaceAll(start, " ", "")), kind):
		text := cmp.Or(attr(n, "data-title"), strings.ToUpper(kind[:1])+kind[1:])
		n.InsertBefore(newElement("p", newElement("strong", newText(withoutControls(text)))), n.FirstChild)
	}
}
