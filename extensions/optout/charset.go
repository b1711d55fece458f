package optout

import (
	"bytes"
	"strings"

	"golang.org/x/net/html/charset"

	"github.com/collycrawl/collycrawl/internal/base/textenc"
)

// withASCIIMarkup returns page in a charset in which markup is plain ASCII.
// That holds for all charsets of the web but UTF-16, where markup has zero
// bytes, and ISO-2022-JP, which shifts with an escape. Only such pages are decoded.
func withASCIIMarkup(page []byte, contentType string) []byte {
	hasZero := bytes.IndexByte(page, 0) >= 0
	if !hasZero && bytes.IndexByte(page, '\x1b') < 0 {
		return page
	}
	if hasZero { // UTF-16 often has no label, or a wrong one
		if text := []byte(textenc.Decode(page)); indexMeta(text, 0) < len(text) {
			return text
		}
	}
	declared, name, _ := charset.DetermineEncoding(page, contentType)
	if name == "iso-2022-jp" || hasZero && strings.HasPrefix(name, "utf-16") {
		if text, err := declared.NewDecoder().Bytes(page); err == nil {
			return text
		}
	}
	return page
}
