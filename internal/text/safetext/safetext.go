// Package safetext makes what a site sent fit for logs, errors and terminals.
package safetext

import (
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/collycrawl/collycrawl/internal/text/secret"
)

// Clean returns s as one line of valid UTF-8 with at most limit characters.
// Control and direction-changing characters become U+FFFD, so that the text
// cannot move a cursor or forge a log line.
func Clean(s string, limit int) string {
	var out strings.Builder
	count, tooLong := 0, utf8.RuneCountInString(s) > limit
	for _, r := range s {
		if count++; tooLong && count >= limit {
			out.WriteRune('…')
			break
		}
		switch {
		case unicode.IsSpace(r):
			r = ' '
		case unicode.IsControl(r), unicode.Is(unicode.Bidi_Control, r):
			r = unicode.ReplacementChar
		}
		out.WriteRune(r)
	}
	return out.String()
}

// URL returns u without its user name and password, with secrets such as an api_key masked, and cleaned like Clean.
func URL(u *url.URL) string {
	bare := *u
	bare.User = nil
	return Clean(secret.Hide(bare.String()), 2048)
}
