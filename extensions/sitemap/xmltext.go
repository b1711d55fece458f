package sitemap

import (
	"bytes"
	"regexp"
	"strings"

	"golang.org/x/net/html"
)

// reference matches only what ends in a semicolon. HTML's rules for text would
// turn the "&copy=1" of a query into "©=1".
var reference = regexp.MustCompile(`&#?\w+;`)

// unescape returns the text that a raw text token stands for.
func unescape(raw string) string {
	if data, ok := strings.CutPrefix(raw, "<![CDATA["); ok {
		return strings.TrimSuffix(data, "]]>")
	}
	if strings.Count(raw, "&") == strings.Count(raw, "&amp;") { // nearly always, and far quicker
		return strings.ReplaceAll(raw, "&amp;", "&")
	}
	return reference.ReplaceAllStringFunc(raw, func(ref string) string {
		// A semicolon is left over when only the start of the name is known.
		if text := html.UnescapeString(ref); text == ";" || !strings.HasSuffix(text, ";") {
			return text
		}
		return ref
	})
}

// splitName splits a tag's name at its colon, if it has one.
func splitName(name []byte) (prefix, local string) {
	prefix, local, found := strings.Cut(string(name[:min(len(name), maxName)]), ":")
	if !found {
		return "", prefix
	}
	return prefix, local
}

func countLineBreaks(text []byte) int {
	if n := bytes.Count(text, []byte("\n")); n > 0 {
		return n
	}
	return bytes.Count(text, []byte("\r"))
}
