package content

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html"
)

// A paragraph is the inline content that waits to be written.
type paragraph struct {
	runs []run
	// marks are in force for the next run, outermost first. They outlast the paragraph, since a link may hold several.
	marks  []*mark
	inCode bool
	// pending is the space or line break that comes before the next run, or 0.
	pending byte
}

// A run is a piece of a paragraph that is all of one kind, with no white space at its ends.
type run struct {
	kind   runKind
	gap    byte // the space or line break before it, or 0
	text   []byte
	source string // of an image
	marks  []*mark
}

type runKind int

const (
	textRun runKind = iota
	codeRun
	mathRun
	imageRun
)

// A mark is a link, an emphasis, or the element sup, sub or del.
type mark struct{ name, destination string }

// There is one mark for each emphasis, so that neighbours with the same one are joined.
var bold, italic = &mark{name: "**"}, &mark{name: "*"}

func (m *mark) isEmphasis() bool { return m == bold || m == italic }

func isInlineCode(n *html.Node) bool { return is(n, "code", "kbd", "samp", "tt") }

func (w *writer) inline(n *html.Node) {
	outer, wasCode := w.marks, w.inCode
	var added *mark
	switch n.Data {
	case "br":
		if w.pending == '\n' && w.within == inFlow {
			w.separate(blankLine)
		}
		w.addBreak()
	case "img":
		w.addImage(n)
	case "math":
		w.addFormula(n)
		return
	case "code", "kbd", "samp", "tt":
		w.inCode = true
	case "b", "strong":
		added = bold
	case "i", "em", "var", "cite", "dfn":
		added = italic
	case "sup", "sub":
		added = &mark{name: n.Data}
	case "del", "s", "strike":
		added = &mark{name: "del"}
	case "a":
		if w.isMarkdown() && !slices.ContainsFunc(outer, func(m *mark) bool { return m.name == "a" }) {
			if destination := w.links.destination(attr(n, "href")); destination != "" {
				added = &mark{"a", destination}
			}
		}
	}
	if is(n, "a", "label") && is(n.PrevSibling, "a", "label") && !wasCode && !isBlank(n) && !isBlank(n.PrevSibling) {
		w.addText(" ") // a style sheet sets such neighbours apart
	}
	if added != nil && (!added.isEmphasis() || w.isMarkdown() && !wasCode && !slices.Contains(outer, added)) {
		w.marks = append(slices.Clip(outer), added)
	}
	w.children(n)
	w.marks, w.inCode = outer, wasCode
}

func (w *writer) addText(text string) {
	kind := textRun
	if w.inCode {
		kind = codeRun
	}
	for text != "" {
		end := strings.IndexFunc(text, unicode.IsSpace)
		if end < 0 {
			end = len(text)
		}
		if end > 0 {
			w.add(kind, text[:end], "")
		}
		if end < len(text) && w.pending == 0 {
			w.pending = ' '
		}
		text = strings.TrimLeftFunc(text[end:], unicode.IsSpace)
	}
}

// addBreak starts a new line where there can be one.
func (w *writer) addBreak() {
	if w.within == inFlow || w.within == inCell && w.isMarkdown() {
		w.pending = '\n'
	} else if w.pending == 0 {
		w.pending = ' '
	}
}

func (w *writer) addImage(n *html.Node) {
	var source string
	if w.isMarkdown() {
		source = w.links.destination(attr(n, "src"))
	}
	if source != "" {
		w.add(imageRun, attr(n, "alt"), source)
	} else if w.within == inCell { // it may be the cell's value
		w.addText(" " + attr(n, "alt") + " ")
	}
}

func (w *writer) addFormula(n *html.Node) {
	if !hasAttr(n, "display") || w.within != inFlow {
		w.add(mathRun, "$"+textOf(n)+"$", "")
		return
	}
	w.separate(blankLine)
	w.add(mathRun, "$$"+textOf(n)+"$$", "")
	w.separate(blankLine)
}

func (w *writer) add(kind runKind, text, source string) {
	gap := w.pending
	w.pending = 0
	w.room -= len(source)
	if len(w.runs) == 0 {
		gap = 0
	} else if last := &w.runs[len(w.runs)-1]; last.kind == kind && gap != '\n' && kind <= codeRun {
		// Two code spans cannot touch, and an emphasis between them may not get written.
		if slices.Equal(last.marks, w.marks) || kind == codeRun && gap == 0 && slices.Equal(withoutEmphasis(last.marks), withoutEmphasis(w.marks)) {
			if gap != 0 {
				last.text = append(last.text, gap)
			}
			last.text = append(last.text, text...)
			return
		}
	} else if last.kind == mathRun && kind == mathRun && gap == 0 {
		gap = ' '
	}
	for _, m := range w.marks {
		w.room -= len(m.destination) + 1
	}
	w.runs = append(w.runs, run{kind, gap, []byte(text), source, w.marks})
}

func withoutEmphasis(marks []*mark) []*mark {
	return slices.DeleteFunc(slices.Clone(marks), (*mark).isEmphasis)
}

// takeParagraph returns the paragraph's lines, and empties it.
func (w *writer) takeParagraph() string {
	s := speller{isMarkdown: w.isMarkdown()}
	for _, r := range w.runs {
		s.dollars += bytes.Count(r.text, []byte("$"))
	}
	s.spell(w.runs, 0, ' ', ' ')
	w.runs, w.pending = w.runs[:0], 0
	return string(s.out)
}

// A speller writes out the runs of one paragraph.
type speller struct {
	out        []byte
	isMarkdown bool
	// dollars counts dollar signs. One alone cannot be taken for a formula.
	dollars int
}

// spell writes runs that share their first depth marks, and that stand between the characters left and right.
func (s *speller) spell(runs []run, depth int, left, right rune) {
	for start, end := 0, 0; start < len(runs); start = end {
		first := runs[start]
		for end++; end < len(runs) && len(first.marks) > depth && len(runs[end].marks) > depth && runs[end].marks[depth] == first.marks[depth]; {
			end++
		}
		if start > 0 {
			if left, _ = utf8.DecodeLastRune(runs[start-1].text); first.gap != 0 {
				s.out, left = append(s.out, first.gap), ' '
			}
		}
		next := right
		if end < len(runs) {
			if next, _ = utf8.DecodeRune(runs[end].text); runs[end].gap != 0 {
				next = ' '
			}
		}
		if len(first.marks) == depth {
			s.spellRun(first)
			if last := len(s.out) - 1; s.isMarkdown && s.out[last] == '!' && next != ' ' { // a link after it would be an image
				s.out = append(s.out[:last], `\!`...)
			}
			continue
		}
		from := len(s.out)
		s.spell(runs[start:end], depth+1, left, next)
		s.enclose(from, first.marks[depth], left, next)
	}
}

// enclose puts a mark round what has been written since from.
func (s *speller) enclose(from int, m *mark, left, right rune) {
	inner := s.out[from:]
	var opening, closing string
	switch {
	case !s.isMarkdown && m.name == "del":
		opening, closing = "~~", "~~"
	case !s.isMarkdown:
		s.out = append(s.out[:from], scripted(m.name, string(inner), isAlphanumeric(right))...)
	case m.name == "a":
		if from == 0 && bytes.Contains(inner, []byte("]:")) && bytes.Contains(inner, []byte("`")) {
			opening = "\u200B" // or the line would define a link, and vanish
		}
		opening, closing = opening+"[", "]("+m.destination+")"
	case !m.isEmphasis():
		opening, closing = "<"+m.name+">", "</"+m.name+">"
	case canEmphasise(inner, left, right) && (from == 0 || s.out[from-1] != '*'):
		opening, closing = m.name, m.name
	}
	s.out = append(slices.Insert(s.out, from, []byte(opening)...), closing...)
}

// scripted marks raised or lowered text as TeX does: 2^64, x_(i+1).
func scripted(name, text string, touchesWord bool) string {
	sign := "^"
	if name == "sub" {
		sign = "_"
	}
	isBracketed := strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]")
	if !isBracketed && (touchesWord || utf8.RuneCountInString(text) > 1 && strings.ContainsFunc(text, func(r rune) bool { return !isAlphanumeric(r) })) {
		return sign + "(" + text + ")"
	}
	return sign + text
}

func (s *speller) spellRun(r run) {
	switch {
	case !s.isMarkdown:
		s.out = append(s.out, r.text...)
	case r.kind == codeRun:
		s.out = appendCodeSpan(s.out, string(r.text))
	case r.kind == mathRun:
		s.out = append(s.out, texDefuser.Replace(string(r.text))...)
	case r.kind == imageRun:
		s.out = append(appendEscaped(append(s.out, "!["...), r.text, true), "]("+r.source+")"...)
	default:
		s.out = appendEscaped(s.out, r.text, s.dollars > 1)
	}
}
