package content

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"
)

// write returns a normalised tree as Markdown or, if links is nil, as text.
func write(root *html.Node, links *resolver) (string, error) {
	w := writer{links: links, room: maxOutput}
	w.node(root)
	w.separate(blankLine)
	if w.room < 0 || links != nil && links.spent > maxOutput {
		return "", fmt.Errorf("%w: its text, tables and links take over %d MiB", ErrTooComplex, maxOutput>>20)
	}
	return w.out.String(), nil
}

// A writer gathers inline content into a paragraph, and writes that out at the edge of each block.
type writer struct {
	links *resolver
	out   strings.Builder
	// room is how many more bytes may be written. Nothing is written once it is negative.
	room int

	margins []margin
	// gap is what must come before the next line. ruled asks for a horizontal rule there.
	gap   separation
	ruled bool
	// lastList is the list that was written last, if nothing has followed it.
	lastList struct {
		depth, end int
		delimiter  string
	}

	paragraph
	within place
}

// A margin is what a quote or a list item puts before its first line, and before the others.
type margin struct {
	first, rest string
	started     bool
}

type separation int

const (
	newLine separation = iota
	blankLine
)

// A place says whether blocks can be written as blocks, or must share a line.
type place int

const (
	inFlow place = iota
	inHeading
	inCell
)

func (w *writer) isMarkdown() bool { return w.links != nil }

func (w *writer) children(n *html.Node) {
	for child := n.FirstChild; child != nil && w.room >= 0; child = child.NextSibling {
		w.node(child)
	}
}

func (w *writer) node(n *html.Node) {
	switch {
	case n.Type == html.TextNode:
		w.addText(n.Data)
	case !isBlock(n):
		w.inline(n)
	case w.within != inFlow:
		w.flattened(n)
	case n.Data == "pre":
		w.code(n)
	case n.Data == "table":
		w.table(n)
	case is(n, "ul", "ol", "menu", "dir"):
		w.list(n)
	case n.Data == "hr":
		w.separate(blankLine)
		w.ruled = w.isMarkdown() && len(w.margins) == 0
	case isHeading(n) && !contains(n, "pre", "table", "ul", "ol", "blockquote"):
		w.heading(n)
	case n.Data == "blockquote" && w.isMarkdown():
		w.separate(blankLine)
		w.indented(n, "> ", "> ")
		w.separate(blankLine)
	default:
		w.separate(blankLine)
		w.children(n)
		w.separate(blankLine)
	}
}

// separate ends the paragraph, and asks for at least gap before the next line.
func (w *writer) separate(gap separation) {
	if len(w.runs) > 0 {
		text := w.takeParagraph()
		for line := range strings.Lines(text) {
			line, continues := strings.CutSuffix(line, "\n")
			if w.isMarkdown() {
				if line = escapeLineStart(line); continues {
					line += "  "
				}
			}
			w.line(line)
		}
	}
	w.gap, w.pending = max(w.gap, gap), 0
}

func (w *writer) line(text string) {
	if w.room < 0 {
		return
	}
	start := w.out.Len()
	if start > 0 && w.gap == blankLine {
		var edge []byte
		for _, m := range w.margins {
			if m.started {
				edge = append(edge, m.rest...)
			}
		}
		w.out.WriteString(strings.TrimRight(string(edge), " ") + "\n")
		if w.ruled {
			w.out.WriteString("---\n\n")
		}
	}
	for i := range w.margins {
		m := &w.margins[i]
		if m.started {
			w.out.WriteString(m.rest)
		} else {
			w.out.WriteString(m.first)
		}
		m.started = true
	}
	w.out.WriteString(text)
	w.out.WriteByte('\n')
	w.gap, w.ruled = newLine, false
	w.room -= w.out.Len() - start
}

func (w *writer) indented(n *html.Node, first, rest string) {
	w.margins = append(w.margins, margin{first: first, rest: rest})
	w.children(n)
	w.separate(newLine)
	w.margins = w.margins[:len(w.margins)-1]
}

func (w *writer) heading(n *html.Node) {
	w.separate(blankLine)
	text := w.inOneLine(n, inHeading)
	if text == "" {
		return
	}
	if w.isMarkdown() {
		if bare := strings.TrimRight(text, "#"); bare != text && (bare == "" || strings.HasSuffix(bare, " ")) { // it would close the heading
			text = bare + `\` + text[len(bare):]
		}
		text = strings.Repeat("#", int(n.Data[1]-'0')) + " " + text
	}
	w.line(text)
	w.separate(blankLine)
}

// inOneLine returns what n holds, for a place where Markdown allows no blocks.
func (w *writer) inOneLine(n *html.Node, within place) string {
	w.within = within
	w.children(n)
	text := w.takeParagraph()
	w.within = inFlow
	if within == inCell && w.isMarkdown() {
		return cellEscaper.Replace(text)
	}
	return text
}

var cellEscaper = strings.NewReplacer("|", `\|`, "\n", " <br>")

// flattened writes a block inside a heading or a cell.
func (w *writer) flattened(n *html.Node) {
	if is(n, "td", "th") { // of a table inside a cell
		if before(n) != nil {
			w.addText("; ")
		}
		w.children(n)
		return
	}
	w.addBreak()
	if n.Data == "pre" {
		for line := range strings.Lines(codeOf(n)) {
			if line = strings.TrimRight(line, " \t\n"); line != "" {
				w.add(codeRun, line, "")
				w.pending = '\n'
			}
		}
	} else {
		w.children(n)
	}
	w.addBreak()
}

// codeOf returns the text of a pre without the empty lines round it.
func codeOf(pre *html.Node) string {
	code := textOf(pre)
	first, last := len(code)-len(strings.TrimLeft(code, " \t\n")), len(strings.TrimRight(code, " \t\n"))
	if last == 0 {
		return ""
	}
	trailing, _, _ := strings.Cut(code[last:], "\n")
	return code[strings.LastIndexByte(code[:first], '\n')+1 : last+len(trailing)]
}

func (w *writer) code(pre *html.Node) {
	w.separate(blankLine)
	code := codeOf(pre)
	if code == "" {
		return
	}
	fence := strings.Repeat("`", max(3, longestTicks(code)+1))
	if w.isMarkdown() {
		w.line(fence + attr(pre, "language"))
	}
	for line := range strings.SplitSeq(code, "\n") {
		w.line(line)
	}
	if w.isMarkdown() {
		w.line(fence)
	}
	w.separate(blankLine)
}

func (w *writer) list(list *html.Node) {
	items := slices.DeleteFunc(children(list), func(n *html.Node) bool { return n.Data != "li" })
	number, step := 1, 1
	if hasAttr(list, "reversed") {
		number, step = len(items), -1
	}
	number = numberIn(list, "start", number)
	// Only a list that starts at 1 can follow a line of its parent item directly.
	followsText := is(list.Parent, "li") && len(w.runs) > 0 && number == 1 && len(items) > 0 && !hasAttr(items[0], "value") && !isBlank(items[0])
	if followsText {
		w.separate(newLine)
	} else {
		w.separate(blankLine)
	}
	delimiter, other := "-", "*"
	if list.Data == "ol" {
		delimiter, other = ".", ")"
	}
	if last := w.lastList; w.isMarkdown() && last.end == w.out.Len() && last.depth == len(w.margins) && last.delimiter == delimiter {
		delimiter = other // or the two lists would be one
	}
	start := w.out.Len()
	for n := range list.ChildNodes() {
		if !is(n, "li") {
			if w.node(n); len(w.runs) > 0 {
				w.gap = blankLine
				w.separate(blankLine)
			}
			continue
		}
		var marker string
		if list.Data == "ol" {
			number = numberIn(n, "value", number)
			marker = strconv.Itoa(max(number, 0)) + delimiter + " "
			number += step
		} else if w.isMarkdown() {
			marker = delimiter + " "
		}
		itemStart := w.out.Len()
		if w.isMarkdown() {
			w.indented(n, marker, strings.Repeat(" ", len(marker)))
		} else {
			w.indented(n, marker, "") // an indent would change the code in an item
		}
		if w.out.Len() > itemStart && !slices.ContainsFunc(children(n), named("p", "pre", "table")) {
			w.gap = newLine
		}
	}
	if w.out.Len() > start {
		w.lastList.depth, w.lastList.end, w.lastList.delimiter = len(w.margins), w.out.Len(), delimiter
	}
	w.separate(blankLine)
}

// numberIn returns an attribute's number if Markdown can number an item with it.
func numberIn(n *html.Node, key string, otherwise int) int {
	if number, err := strconv.Atoi(attr(n, key)); err == nil && 0 <= number && number < 1e8 {
		return number
	}
	return otherwise
}
