package htmlpage

import (
	"slices"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
)

// toUTF8 decodes body by the HTML standard's rules.
func toUTF8(body []byte, contentType string) []byte {
	encoding, name, _ := charset.DetermineEncoding(body, contentType)
	// Decoding would change nothing, and take a quarter of the time of Parse.
	if name == "utf-8" && utf8.Valid(body) || name == "windows-1252" && isASCII(body) {
		return body
	}
	text, _ := encoding.NewDecoder().Bytes(body) // replaces what it cannot read, and never fails
	return text
}

func isASCII(text []byte) bool {
	return !slices.ContainsFunc(text, func(c byte) bool { return c >= utf8.RuneSelf })
}
