package content

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// appendEscaped appends text so that CommonMark shows it as it is. It escapes no more than
// it must, since Markdown is read and searched as source too.
func appendEscaped(out, text []byte, escapesDollars bool) []byte {
	for i, c := range text {
		var escapes bool
		switch c {
		case '\\', '`', '[', ']', '~':
			escapes = true
		case '$':
			escapes = escapesDollars
		case '*':
			escapes = i == 0 || text[i-1] != ' ' || i+1 == len(text) || text[i+1] != ' '
		case '<', '&':
			escapes = i+1 == len(text) || text[i+1] != ' '
		case '_':
			left, _ := utf8.DecodeLastRune(text[:i])
			right, _ := utf8.DecodeRune(text[i+1:])
			escapes = !isAlphanumeric(left) || !isAlphanumeric(right)
		}
		if escapes {
			out = append(out, '\\')
		}
		out = append(out, c)
	}
	return out
}

// escapeLineStart keeps a line of a paragraph from starting a heading, a quote, a list or a table.
func escapeLineStart(line string) string {
	rest := strings.TrimLeft(line, "0123456789")
	switch {
	case rest == "":
	case rest == line && strings.IndexByte("#>-+=|:", line[0]) >= 0:
		return `\` + line
	case rest != line && (rest[0] == '.' || rest[0] == ')') && (len(rest) == 1 || rest[1] == ' '):
		return line[:len(line)-len(rest)] + `\` + rest
	}
	return line
}

// canEmphasise reports whether CommonMark takes asterisks round inner for emphasis, between the
// characters left and right. Where it would show them instead, the emphasis is left out.
func canEmphasise(inner []byte, left, right rune) bool {
	first, _ := utf8.DecodeRune(inner)
	last, _ := utf8.DecodeLastRune(inner)
	fits := func(inside, outside rune) bool {
		return inside != '*' && (isAlphanumeric(inside) || outside == ' ' || unicode.IsPunct(outside))
	}
	return fits(first, left) && fits(last, right)
}

func appendCodeSpan(out []byte, code string) []byte {
	ticks := strings.Repeat("`", longestTicks(code)+1)
	if code[0] == '`' || code[len(code)-1] == '`' {
		code = " " + code + " "
	}
	return append(out, ticks+code+ticks...)
}

func longestTicks(code string) (longest int) {
	length := 0
	for i := range len(code) {
		if length++; code[i] != '`' {
			length = 0
		}
		longest = max(longest, length)
	}
	return longest
}

// texDefuser keeps a formula from holding HTML, a link or code for a reader that knows
// no formulas. A formula cannot be escaped, but TeX sets these spellings alike.
var texDefuser = strings.NewReplacer("< ", "< ", "<", "< ", "](", "] (", "`", "‘")
