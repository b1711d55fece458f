package href

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
)

// QueryCharset returns the charset in which a page with the named encoding spells its queries, or nil for UTF-8.
func QueryCharset(ofPage encoding.Encoding, name string) encoding.Encoding {
	if strings.HasPrefix(name, "utf-") {
		return nil
	}
	return ofPage
}

var (
	nonASCII     = regexp.MustCompile(`[^\x00-\x7f]+`)
	notInCharset = regexp.MustCompile(`&#(\d+);`)
)

// EncodeQuery spells the query of ref in the page's charset, as a browser does.
// The path stays UTF-8. whatwg-url's own override would change the path too, and
// knows only charsets of one byte a character.
func EncodeQuery(ref string, charset encoding.Encoding) string {
	before, query, hasQuery := strings.Cut(ref, "?")
	if charset == nil || !hasQuery {
		return ref
	}
	return before + "?" + nonASCII.ReplaceAllStringFunc(query, func(text string) string {
		text, _ = charset.NewEncoder().String(text) // writes "&#N;" for what the charset lacks
		return EscapeBytes(notInCharset.ReplaceAllString(text, "%26%23$1%3B"))
	})
}

// EscapeBytes percent-encodes the bytes that a URL parser would not take for data.
func EscapeBytes(s string) string {
	var out []byte
	for _, c := range []byte(s) {
		if c < ' ' || c >= utf8.RuneSelf || c == '#' {
			out = fmt.Appendf(out, "%%%02X", c)
		} else {
			out = append(out, c)
		}
	}
	return string(out)
}
