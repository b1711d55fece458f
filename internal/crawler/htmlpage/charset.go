package htmlpage

import "golang.org/x/net/html/charset"

// toUTF8 decodes body by the HTML standard's rules.
func toUTF8(body []byte, contentType string) []byte {
	encoding, _, _ := charset.DetermineEncoding(body, contentType)
	// These decoders replace what they cannot read, and never fail.
	text, _ := encoding.NewDecoder().Bytes(body)
	return text
}
