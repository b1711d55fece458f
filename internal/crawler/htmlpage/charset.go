package htmlpage

import (
	"regexp"
	"unicode/utf8"

	"golang.org/x/net/html/charset"

	"github.com/collycrawl/collycrawl/internal/base/textenc"
)

// Like a browser, look beyond the first KiB for a late declaration.
const declarationWindow = 64 << 10

var declaration = regexp.MustCompile(`(?i)<(?:meta\s[^>]*charset|\?xml\s[^>]*encoding)\s*=\s*["']?([\w:.-]+)`)

func toUTF8(body []byte, contentType string) []byte {
	encoding, name, certain := charset.DetermineEncoding(body, contentType)
	if !certain && isGuess(name) {
		if !utf8.Valid(body) {
			if m := declaration.FindSubmatch(body[:min(len(body), declarationWindow)]); m != nil {
				encoding, name = charset.Lookup(string(m[1]))
			}
		}
		if isGuess(name) {
			return []byte(textenc.Decode(body))
		}
	}
	if name == "utf-8" && utf8.Valid(body) {
		return body
	}
	decoded, err := encoding.NewDecoder().Bytes(body)
	if err != nil {
		return body
	}
	return decoded
}

// isGuess reports whether the bytes say more than this name does: it is a
// default, or a UTF-16 that a declaration readable as ASCII cannot be in.
func isGuess(name string) bool {
	return name == "" || name == "utf-8" || name == "windows-1252" || name == "utf-16le" || name == "utf-16be"
}
