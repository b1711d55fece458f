package htmlpage

import (
	"fmt"
	"regexp"
	"slices"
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
	// The library judges by the first KiB. It gives this very value only as its
	// default: a declared charset comes in a wrapper, whose encoder encodeQuery needs.
	if ofPage != charmap.Windows1252 {
		return ofPage, name
	}
	if utf8.Valid(body) {
		name = "utf-8"
	}
	return charset.Lookup(name)
}

// toUTF8 decodes body from its Charset. It also returns the encoding of the queries
// in its links, or nil for UTF-8.
func toUTF8(body []byte, ofPage encoding.Encoding, name string) ([]byte, encoding.Encoding) {
	ofQueries := ofPage
	if strings.HasPrefix(name, "utf-") {
		ofQueries = nil
	}
	// Decoding would change nothing, and take a quarter of the time of Parse.
	if name == "utf-8" && utf8.Valid(body) || name == "windows-1252" && isASCII(body) {
		return body, ofQueries
	}
	text, _ := ofPage.NewDecoder().Bytes(body) // replaces what it cannot read, and never fails
	return text, ofQueries
}

func isASCII(text []byte) bool {
	return !slices.ContainsFunc(text, func(c byte) bool { return c >= utf8.RuneSelf })
}

var (
	nonASCII     = regexp.MustCompile(`[^\x00-\x7f]+`)
	notInCharset = regexp.MustCompile(`&#(\d+);`)
)

// encodeQuery spells the query of ref in the page's charset, as a browser does.
// The path stays UTF-8. whatwg-url's own override would change the path too, and
// knows only charsets of one byte a character.
func encodeQuery(ref string, charset encoding.Encoding) string {
	before, query, _ := strings.Cut(ref, "?")
	if charset == nil || isASCII([]byte(query)) {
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
