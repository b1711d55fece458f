package robots

import (
	"bytes"
	"iter"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/unicode/norm"

	"github.com/collycrawl/collycrawl/internal/base/pathpattern"
	"github.com/collycrawl/collycrawl/internal/base/textenc"
)

// source is a robots.txt with only the lines that mean something, tidied and
// numbered: "1 User-agent: *\n4 Disallow: /x\n". It is the small form in which a
// file is cached.
type source struct {
	text      string
	truncated bool
}

// directive is one line of a source.
type directive struct {
	line         int
	field, value string
	text         string // field and value together
}

func newSource(data []byte) source {
	truncated := len(data) > MaxSize
	data = data[:min(len(data), MaxSize)]
	text := decode(data)
	if truncated {
		text = text[:strings.LastIndexAny(text, "\r\n")+1]
	}
	inPage := strings.HasPrefix(trim(text), "<")
	legacy := hasLegacyBytes(data, truncated)

	out := make([]byte, 0, 512)
	for number, line := range numberedLines(text) {
		for part := range strings.SplitSeq(unwrapHTML(line, inPage), "\n") {
			field, value, ok := readField(part)
			if !ok {
				continue
			}
			out = appendDirective(out, number, field, value)
			if field == fieldAllow || field == fieldDisallow {
				if spelling, ok := otherSpelling(value, legacy); ok {
					out = appendDirective(out, number, field, spelling)
				}
			}
		}
	}
	return source{string(out), truncated}
}

func decode(data []byte) string {
	text := textenc.Decode(data)
	// Google's robots.txt checks require that a mark which is cut short be dropped too.
	return strings.TrimLeft(text, "\uFEFFï»¿")
}

// hasLegacyBytes reports whether data is 8-bit text that is not UTF-8.
func hasLegacyBytes(data []byte, truncated bool) bool {
	if truncated { // the cut may have split a character
		data = data[:bytes.LastIndexAny(data, "\r\n")+1]
	}
	return !utf8.Valid(data) && bytes.IndexByte(data, 0) < 0
}

// otherSpelling returns a second way in which URLs may spell a pattern. A site
// that saves "/café" as Latin-1 may use "/caf%E9" as well as "/caf%C3%A9", and a
// name pasted from macOS has its accents apart, which its URL seldom has.
func otherSpelling(pattern string, legacy bool) (string, bool) {
	if isASCII(pattern) {
		return "", false
	}
	if composed := norm.NFC.String(pattern); composed != pattern || !legacy {
		return composed, composed != pattern
	}
	original, err := charmap.Windows1252.NewEncoder().String(pattern)
	return string(pathpattern.NewPattern(original)), err == nil
}

func numberedLines(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		data := []byte(text)
		for number, start := 1, 0; start < len(data); number++ {
			advance, line, _ := textenc.ScanLines(data[start:], true)
			if !yield(number, text[start:start+len(line)]) {
				return
			}
			start += advance
		}
	}
}

func appendDirective(out []byte, line int, field, value string) []byte {
	out = strconv.AppendInt(out, int64(line), 10)
	for _, s := range [...]string{" ", field, ": ", value, "\n"} {
		out = append(out, s...)
	}
	return out
}

func (s source) directives() iter.Seq[directive] {
	return func(yield func(directive) bool) {
		for line := range strings.Lines(s.text) {
			number, text, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
			d := directive{text: text}
			d.line, _ = strconv.Atoi(number)
			d.field, d.value, _ = strings.Cut(text, ": ")
			if !yield(d) {
				return
			}
		}
	}
}
