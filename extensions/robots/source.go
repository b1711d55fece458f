package robots

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/unicode/norm"

	"github.com/collycrawl/collycrawl/internal/text/pathpattern"
	"github.com/collycrawl/collycrawl/internal/text/textenc"
)

// source is the lines of a robots.txt that mean something.
type source struct {
	directives []directive
	truncated  bool
}

// directive is one such line, tidied.
type directive struct {
	line         int
	field, value string
}

func newSource(data []byte) source {
	src := source{truncated: len(data) > MaxSize}
	data = data[:min(len(data), MaxSize)]
	// Google's robots.txt checks require that a byte order mark which is cut short be dropped too.
	text := strings.TrimLeft(textenc.ToLF(textenc.Decode(data)), "\uFEFFï»¿")
	if src.truncated {
		text = text[:strings.LastIndexByte(text, '\n')+1]
	}
	inPage := strings.HasPrefix(trim(text), "<")
	legacy := hasLegacyBytes(data, src.truncated)

	number := 0
	for line := range strings.SplitSeq(text, "\n") {
		number++
		for part := range strings.SplitSeq(unwrapHTML(line, inPage), "\n") {
			field, value, ok := readField(part)
			if !ok {
				continue
			}
			src.directives = append(src.directives, directive{number, field, value})
			if field == fieldAllow || field == fieldDisallow {
				if spelling, ok := otherSpelling(value, legacy); ok {
					src.directives = append(src.directives, directive{number, field, spelling})
				}
			}
		}
	}
	return src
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
