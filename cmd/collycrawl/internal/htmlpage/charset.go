package htmlpage

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
)

// Charset returns the encoding of a page and its standard name. It goes by the HTML
// standard's rules, but a page that is valid UTF-8 and declares no charset is UTF-8.
func Charset(body []byte, contentType string) (encoding.Encoding, string) {
	ofPage, name, _ := charset.DetermineEncoding(body, contentType)
	// The library returns charmap.Windows1252 itself only as a guess from the first KiB.
	// A declared charset, like one from Lookup, has an encoder that encodeQuery can use.
	if ofPage != charmap.Windows1252 {
		return ofPage, name
	}
	if utf8.Valid(body) {
		name = "utf-8"
	}
	return charset.Lookup(name)
}

var (
	nonASCII     = regexp.MustCompile(`[^\x00-\x7f]+`)
	notInCharset = regexp.MustCompile(`&#(\d+);`)
)

// encodeQuery spells the query of ref in the page's charset, as a browser does.
// The path stays UTF-8. whatwg-url's own override would change the path too, and
// knows only charsets of one byte a character.
func encodeQuery(ref string, charset encoding.Encoding) string {
	before, query, hasQuery := strings.Cut(ref, "?")
	if charset == nil || !hasQuery {
		return ref
	}
	return before + "?" + nonASCII.ReplaceAllStringFunc(query, func(text string) string {
		text, _ = charset.NewEncoder().String(text) // writes "&#N;" for what the charset lacks
		return escapeBytes(notInCharset.ReplaceAllString(text, "%26%23$1%3B"))
	})
}

// escapeBytes percent-encodes the bytes that a URL parser would not take for data.
func escapeBytes(s string) string {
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
