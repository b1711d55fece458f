package pdf

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Text returns the text in reading order, line for line, with a blank line between paragraphs.
func (d *Document) Text() string { return strings.Join(d.paragraphs, "\n\n") + "\n" }

var (
	inlineMarks = strings.NewReplacer(`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "<", `\<`, "&", `\&`, "|", `\|`, "~", `\~`, "$", `\$`)
	// blockMark finds what would make a line a heading, a quote, a list item, a rule or a table's second row.
	blockMark = regexp.MustCompile(`(?m)^[#>+=:-]|^\d+[.)]( |$)`)
)

// Markdown returns what Text does, escaped so that it reads the same when it is shown.
// The title, if the PDF states one, is its heading.
func (d *Document) Markdown() string {
	text, heading := d.Text(), ""
	if d.Title != "" {
		heading = "# " + strings.ReplaceAll(inlineMarks.Replace(d.Title), "#", `\#`) + "\n\n"
		text = strings.TrimPrefix(text, d.Title+"\n\n")
	}
	return heading + blockMark.ReplaceAllStringFunc(inlineMarks.Replace(text), func(mark string) string {
		sign := strings.TrimLeft(mark, "0123456789")
		return strings.TrimSuffix(mark, sign) + `\` + sign
	})
}

// paragraphsOf joins the lines of each block, and mends the words that were broken between them.
func paragraphsOf(blocks []block) (paragraphs []string) {
	words := map[string]bool{}
	for _, b := range blocks {
		for _, l := range b.lines {
			for word := range strings.FieldsFuncSeq(strings.ToLower(l.text), endsWord) {
				words[word] = true
			}
		}
	}
	for _, b := range blocks {
		var text strings.Builder
		for i, l := range b.lines {
			switch {
			case i == len(b.lines)-1:
				text.WriteString(l.text)
			case !l.hyphenated:
				text.WriteString(l.text + "\n")
			case ownsHyphen(l.text, b.lines[i+1].text, words):
				text.WriteString(l.text)
			default:
				text.WriteString(strings.TrimSuffix(l.text, "-"))
			}
		}
		paragraphs = append(paragraphs, text.String())
	}
	return paragraphs
}

func endsWord(r rune) bool { return r != '-' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }

// ownsHyphen tells the author's hyphen, as in "UTF-8" or "read-only", from the typesetter's.
// words holds all that the document spells out within a line.
func ownsHyphen(before, after string, words map[string]bool) bool {
	heads, tails := strings.FieldsFunc(before, endsWord), strings.FieldsFunc(after, endsWord)
	if len(tails) == 0 {
		return true
	}
	head, tail := strings.TrimSuffix(heads[len(heads)-1], "-"), tails[0]
	last, _ := utf8.DecodeLastRuneInString(head)
	first, _ := utf8.DecodeRuneInString(tail)
	return !words[strings.ToLower(head+tail)] && (words[strings.ToLower(head+"-"+tail)] || strings.Contains(head+tail, "-") ||
		!unicode.IsLetter(last) || !unicode.IsLetter(first) || unicode.IsUpper(first) != unicode.IsUpper(last))
}
