package content

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html"
)

// The classes by which highlighters and generators mark the parts of code.
var (
	gutterClasses = setOf(`lineno linenos linenodiv linenum linenumber line-number line-numbers line-numbers-rows lineNumber ln lnt gutter rouge-gutter
		blob-num hljs-ln-numbers hljs-ln-n crayon-nums react-syntax-highlighter-line-number src-line-numbers source-line-no CodeMirror-linenumber`)
	lineClasses      = setOf("line code-line token-line cm-line ec-line view-line crayon-line CodeMirror-line")
	listingWords     = setOf("fragment code codeblock highlight syntaxhighlighter cm listing sourcecode")
	signatureClasses = setOf("sig sig-object memproto member-signature method-signature function-signature code-header methodsynopsis funcprototype def-line")
	// notCode is what generators put in a signature or a listing for the reader to click.
	notCode = setOf("headerlink viewcode-link copiable-link copybtn")
)

// normaliseCode turns a listing or a signature into a plain pre, and reports whether n was one.
func normaliseCode(n *html.Node) bool {
	var code listing
	holder := n
	switch {
	case is(n, "pre", "xmp", "listing", "plaintext"):
		code.add(n)
	case n.Data == "table":
		cells := numberedCode(n)
		if cells == nil {
			return false
		}
		for _, cell := range cells {
			code.addLine(cmp.Or(find(cell, named("pre")), cell))
		}
		holder = cmp.Or(find(cells[0], named("pre")), n)
	case is(n, "div", "code") && holdsLines(n):
		code.add(n)
	case isBlock(n) && isSignature(n):
		code.isSignature = true
		code.add(n)
		code.text = []byte(oneLine(string(code.text)))
	default:
		return false
	}
	for _, tip := range slices.Backward(code.tips) {
		remove(tip)
		n.Parent.InsertBefore(tip, n.NextSibling)
	}
	language := languageOf(holder)
	become(n, "pre", strings.ReplaceAll(string(code.text), "\u00A0", " "))
	setAttr(n, "language", language)
	return true
}

func isSignature(n *html.Node) bool {
	return hasClass(n, signatureClasses) && (n.Data == "dt" || !contains(n, "p", "pre", "dd")) ||
		n.Data == "dt" && find(n, func(n *html.Node) bool { return strings.Contains(attr(n, "class"), "descname") }) != nil
}

// holdsLines reports whether n is a listing that has an element for each line, and no pre.
func holdsLines(n *html.Node) bool {
	first := n.FirstChild
	if first != nil && first.Type == html.TextNode {
		first = after(first)
	}
	return first != nil && (hasClass(first, lineClasses) && (n.Data == "code" || hasWord(n, listingWords)) || n.Data == "code" && is(first, "div") && !contains(n, "pre"))
}

// numberedCode returns the cells with the code of a table that has line numbers in its first column, or nil.
func numberedCode(table *html.Node) (code []*html.Node) {
	for _, row := range outermost(table, named("tr")) {
		cells := children(row)
		if len(cells) != 2 || !isNumbers(cells[0]) {
			return nil
		}
		isMarked := hasClass(cells[0], gutterClasses) || find(cells[0], isGutter) != nil
		if !isMarked && (!contains(cells[0], "pre") || !contains(cells[1], "pre") || !strings.HasPrefix(startOf(cells[0]), "1 2")) {
			return nil
		}
		code = append(code, cells[1])
	}
	return code
}

func isGutter(n *html.Node) bool { return hasClass(n, gutterClasses) && isNumbers(n) }

func isNumbers(n *html.Node) bool { return strings.Trim(startOf(n), "0123456789 :.|") == "" }

// A listing gathers the text of code, line for line.
type listing struct {
	text        []byte
	isSignature bool
	// tips are what Doxygen shows when the pointer rests on a name in the code.
	tips []*html.Node
	// lineEnded is set where an element has ended the line, so that a line break after it adds no other.
	lineEnded bool
	// afterGutter is set after a line's number, from which Doxygen parts the code with a no-break space.
	afterGutter bool
}

func (l *listing) add(parent *html.Node) {
	for n := range parent.ChildNodes() {
		switch {
		case n.Type == html.TextNode:
			l.addText(n)
		case isGutter(n) && n.Data != "code":
			l.afterGutter = true
		case is(n, "script", "style", "button", "svg"), hasClass(n, notCode), isHidden(n), l.isSignature && n.Data == "a" && isPermalink(n):
		case attr(n, "class") == "ttc":
			l.tips = append(l.tips, n)
		case n.Data == "br":
			l.text, l.lineEnded = append(l.text, '\n'), false
		case is(n, "td", "th"), attr(n, "class") == "mlabel":
			l.add(n)
			if l.isSignature {
				l.text = append(l.text, ' ')
			}
		case isBlock(n) || hasClass(n, lineClasses):
			l.addLine(n)
		case is(n, "sup", "sub"):
			l.text = append(l.text, scripted(n.Data, textOf(n), false)...)
		default:
			l.add(n)
		}
	}
}

func (l *listing) addText(n *html.Node) {
	text := n.Data
	if isBetweenBlocks := is(n.NextSibling, "div", "tr", "li") || is(n.PrevSibling, "div", "tr", "li"); isBetweenBlocks && isBlank(n) && strings.Contains(text, "\n") {
		return
	}
	if l.lineEnded {
		text = strings.TrimPrefix(text, "\n")
	}
	if l.afterGutter {
		text = strings.TrimPrefix(text, "\u00A0")
	}
	l.text, l.lineEnded, l.afterGutter = append(l.text, text...), false, false
}

func (l *listing) addLine(n *html.Node) {
	endsLine := func() bool { return len(l.text) == 0 || l.text[len(l.text)-1] == '\n' }
	if !endsLine() && isBlock(n) {
		l.text = append(l.text, '\n')
	}
	start := len(l.text)
	l.add(n)
	if len(l.text) == start || !endsLine() {
		l.text, l.lineEnded = append(l.text, '\n'), true
	}
}

var (
	languageClass = regexp.MustCompile(`(?:^|\s)(?:language-|lang-|lang:|highlight-source-|highlight-|src-|brush:\s*|sourceCode\s+)([\w+#.-]+)`)
	languageName  = regexp.MustCompile(`^[\w+#.-]{1,32}$`)
	notLanguages  = setOf("default none nohighlight auto undefined wrapper container wrap block line lines code numberSource")
	// bareLanguages are taken for a language even as a class with no prefix.
	bareLanguages = setOf(`bash c console cpp csharp css diff erlang go haskell html ini java javascript js json kotlin lisp lua makefile ocaml perl
		php python r ruby rust scala sh shell sql swift toml typescript xml yaml`)
)

// languageOf returns the language that pre, the code in it or a wrapper round it names, or "".
func languageOf(pre *html.Node) string {
	marked := []*html.Node{cmp.Or(find(pre, named("code")), pre), pre}
	for n := pre.Parent; n != nil && len(marked) < 9 && is(n, "div", "figure", "td", "tr", "tbody", "table"); n = n.Parent {
		if is(n.FirstChild, "p") || is(n.FirstChild.NextSibling, "p") { // the language of prose is a human one
			break
		}
		marked = append(marked, n)
	}
	for i, n := range marked {
		names := []string{attr(n, "data-lang"), attr(n, "data-language"), attr(n, "data-code-language")}
		class := attr(n, "class")
		for _, match := range languageClass.FindAllStringSubmatch(class, -1) {
			names = append(names, match[1])
		}
		for _, name := range append(strings.Fields(class), attr(n, "lang")) {
			if bareLanguages[name] && (i < 2 || hasWord(n, listingWords)) {
				names = append(names, name)
			}
		}
		if at := slices.IndexFunc(names, func(name string) bool { return name != "" && !notLanguages[name] && languageName.MatchString(name) }); at >= 0 {
			return names[at]
		}
	}
	return ""
}
