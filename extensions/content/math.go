package content

import (
	"cmp"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html"
)

var (
	// typesetClasses mark a formula as a library drew it, mostly beside its MathML or its source.
	typesetClasses = setOf(`katex katex-display mwe-math-element MathJax MathJax_Preview MathJax_Display MathJax_SVG MathJax_SVG_Display
		MathJax_CHTML MathJax_MathML MJXc-display`)
	formulaImages = setOf("math latex tex formulaInl formulaDsp")
)

// normaliseMath reports whether n is a formula, and if so whether it stays or is a copy of another.
func normaliseMath(n *html.Node) (isMath, keep bool) {
	switch {
	case n.Data == "math":
		setFormula(n, texOf(n), attr(n, "display") == "block")
	case isTeXScript(n):
		setFormula(n, withoutControls(textOf(n)), strings.Contains(attr(n, "type"), "display"))
	case n.Data == "img" && attr(n, "alt") != "" && (hasClass(n, formulaImages) || hasClass(n.Parent, formulaImages)):
		setFormula(n, strings.Trim(withoutControls(attr(n, "alt")), "$"), false)
	case n.Data == "mjx-container" || hasClass(n, typesetClasses):
		source := after(n)
		if source != nil && hasClass(source, typesetClasses) {
			source = after(source)
		}
		if isTeXScript(source) {
			return true, false
		}
		inner := find(n, named("math"))
		if inner == nil {
			return false, false
		}
		setFormula(n, texOf(inner), attr(inner, "display") == "block" || strings.HasSuffix(strings.ToLower(attr(n, "class")), "display"))
	default:
		return false, false
	}
	return true, !isBlank(n)
}

func isTeXScript(n *html.Node) bool {
	return is(n, "script") && strings.HasPrefix(attr(n, "type"), "math/tex")
}

func setFormula(n *html.Node, tex string, standsAlone bool) {
	become(n, "math", oneLine(texComment.ReplaceAllString(tex, "$1")))
	if standsAlone {
		setAttr(n, "display", "block")
	}
}

var (
	// texComment would swallow the rest of a formula once that is one line.
	texComment = regexp.MustCompile(`(^|[^\\])%.*\n`)
	// A formula holds no second opening, so the search for one that is never closed ends there.
	rawFormula = regexp.MustCompile(`\\\((?:[^\\]|\\[^()])+\\\)|\\\[(?:[^\\]|\\[^\[\]])+\\\]|\$\$[^$]+\$\$`)
)

// splitFormulas makes elements of the formulas that a text leaves for a script to typeset. It returns the last piece.
func splitFormulas(n *html.Node) *html.Node {
	text := n.Data
	if !strings.Contains(text, `\)`) && !strings.Contains(text, `\]`) && !strings.Contains(text, "$$") {
		return n
	}
	for around := range n.Ancestors() {
		if isInlineCode(around) {
			return n
		}
	}
	done := 0
	for _, at := range rawFormula.FindAllStringIndex(text, -1) {
		tex := text[at[0]+2 : at[1]-2]
		if strings.TrimSpace(tex) == "" || text[at[0]] == '$' && !strings.ContainsAny(tex, `\^_=`) { // "$$" is also a price class
			continue
		}
		formula := newElement("math")
		setFormula(formula, tex, text[at[0]+1] != '(')
		n.Parent.InsertBefore(newText(text[done:at[0]]), n)
		n.Parent.InsertBefore(formula, n)
		done = at[1]
	}
	n.Data = text[done:]
	return n
}

// texOf returns the TeX that MathML carries, or else writes some.
func texOf(math *html.Node) string {
	source := find(math, func(n *html.Node) bool {
		return n.Data == "annotation" && strings.HasSuffix(strings.ToLower(attr(n, "encoding")), "tex")
	})
	if source != nil {
		return textOf(source)
	}
	if tex := attr(math, "alttext"); tex != "" {
		return withoutControls(tex)
	}
	var tex strings.Builder
	writeTeX(&tex, math)
	return tex.String()
}

// texForms spells the MathML elements whose meaning lies in their layout. A digit stands for that child.
var texForms = map[string]string{
	"mfrac": `\frac{0}{1}`, "mroot": `\sqrt[1]{0}`, "msup": `0^1`, "msub": `0_1`, "msubsup": `0_1^2`,
	"mover": `\overset{1}{0}`, "munder": `\underset{1}{0}`, "munderover": `0_1^2`,
}

// texLists gives what comes before, between and after the children of an element.
var texLists = map[string][3]string{
	"msqrt": {`\sqrt{`, "", "}"}, "mtext": {`\text{`, "", "}"},
	"mtable": {`\begin{matrix}`, ` \\ `, `\end{matrix}`}, "mtr": {"", " & ", ""}, "mspace": {" ", "", ""},
}

var texEscaper = strings.NewReplacer(`\`, `\backslash `, "{", `\{`, "}", `\}`, "%", `\%`, "$", `\$`, "#", `\#`, "&", `\&`, "_", `\_`, "\u2061", " ", "\u2062", "")

func writeTeX(tex *strings.Builder, n *html.Node) {
	if is(n, "annotation", "annotation-xml", "mphantom") {
		return
	}
	parts := children(n)
	if form := texForms[n.Data]; form != "" && len(parts) == 2+strings.Count(form, "2") {
		for i, c := range form {
			if c < '0' || c > '2' {
				tex.WriteRune(c)
				continue
			}
			part := parts[c-'0']
			isToken := is(part, "mi", "mn", "mo") && (i == 0 || utf8.RuneCountInString(startOf(part)) == 1)
			if isToken || i > 0 && form[i-1] != '^' && form[i-1] != '_' {
				writeTeX(tex, part)
			} else {
				tex.WriteByte('{')
				writeTeX(tex, part)
				tex.WriteByte('}')
			}
		}
		return
	}
	list := texLists[n.Data]
	switch {
	case n.Data == "mfenced":
		list = [3]string{texEscaper.Replace(withoutControls(cmp.Or(attr(n, "open"), "("))), ",", texEscaper.Replace(withoutControls(cmp.Or(attr(n, "close"), ")")))}
	case n.Data == "mn" && texForms[n.Parent.Data] == "" && is(before(n), "mn", "msub", "msup", "msubsup"):
		list[0] = " " // or two numbers would read as one
	}
	tex.WriteString(list[0])
	for child := range n.ChildNodes() {
		if child.Type == html.ElementNode {
			if child != parts[0] {
				tex.WriteString(list[1])
			}
			writeTeX(tex, child)
		} else if !isBlank(child) {
			tex.WriteString(texEscaper.Replace(child.Data))
		}
	}
	tex.WriteString(list[2])
}
