// Package href resolves many references quickly. It gives what urls.Resolve gives, but
// spares the slow WHATWG parser the commonest kind: a plain path at the page's own origin.
package href

import (
	"net/url"
	"regexp"
	"strings"

	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// A Base resolves references against one URL. The zero Base resolves only
// absolute ones.
type Base struct {
	text         string
	origin, host string // as the parser spells them
}

// NewBase returns the Base for the page at u, less its user info.
func NewBase(u *url.URL) Base {
	page := *u
	page.User = nil
	b := Base{text: page.String()}
	if origin := u.Scheme + "://" + u.Host; plainOrigin.MatchString(origin) && origin == urls.Origin(u) && !strings.Contains(origin, "xn--") {
		b.origin, b.host = origin, u.Hostname()
	}
	return b
}

// plainOrigin matches a name or an IPv4 address, and a port, that the parser would leave as they are.
var plainOrigin = regexp.MustCompile(`^https?://(?:(?:[a-z\d-]+\.)*[a-z][a-z\d-]*|(?:(?:2[0-4]\d|1\d\d|[1-9]?\d)\.){3}(?:2[0-4]\d|1\d\d|[1-9]?\d))(?::(?:[1-9]\d{0,3}|[1-5]\d{4}|6[0-4]\d{3}))?$`)

// Resolve returns what urls.Resolve returns for b and ref.
func (b Base) Resolve(ref string) (*url.URL, error) {
	if text, ok := b.plain(ref); ok {
		return url.Parse(text)
	}
	if IsAbsolute(ref) {
		return urls.Resolve("", ref) // parsing the base would be wasted
	}
	return urls.Resolve(b.text, ref)
}

// ResolveString returns the String and the urls.Host of what Resolve returns,
// less its user info. A plain ref is never parsed.
func (b Base) ResolveString(ref string) (text, host string, err error) {
	if text, ok := b.plain(ref); ok {
		return text, b.host, nil
	}
	u, err := b.Resolve(ref)
	if err != nil {
		return "", "", err
	}
	u.User = nil
	return u.String(), urls.Host(u), nil
}

// Cost bounds the work and the memory of resolving ref, in bytes. Summing it
// keeps short references to a long base from multiplying a document's size.
func (b Base) Cost(ref string) int {
	// The WHATWG parser's time grows with the square of the user info's length.
	cost := len(ref)
	if strings.Contains(ref, "@") {
		user := urls.UserInfoLength(ref[:min(len(ref), urls.MaxLength)])
		cost += user * user / 8
	}
	for i := range len(ref) {
		if !plainBytes[ref[i]] {
			cost += len("%00") - 1
		}
	}
	if IsAbsolute(ref) {
		return cost
	}
	return cost + len(b.text)
}

// IsAbsolute reports whether ref starts with http:// or https://, in any case.
func IsAbsolute(ref string) bool {
	scheme := Scheme(ref)
	return (scheme == "http" || scheme == "https") && strings.HasPrefix(ref[len(scheme):], "://")
}

// Scheme returns the scheme that ref starts with, in lower case, or "".
func Scheme(ref string) string {
	for i := range len(ref) {
		switch c := ref[i]; {
		case c == ':':
			return strings.ToLower(ref[:i])
		case isLetter(c):
		case i == 0 || !isDigit(c) && c != '+' && c != '-' && c != '.':
			return ""
		}
	}
	return ""
}

// plain spells out ref if it is a path, alone or after b's origin, of which the
// WHATWG parser would change no byte.
func (b Base) plain(ref string) (text string, ok bool) {
	path := strings.TrimPrefix(ref, b.origin)
	if b.origin == "" || !strings.HasPrefix(path, "/") || strings.HasPrefix(path, "//") {
		return "", false
	}
	return b.origin + path, isPlain(path) && len(b.origin)+len(path) <= urls.MaxLength && !strings.Contains(path, "@")
}

// isPlain reports whether a path and query need no escaping and hold no
// segment that could be "." or "..".
func isPlain(s string) bool {
	for i := range len(s) {
		c := s[i]
		if !plainBytes[c] || c == '%' && (i+2 >= len(s) || !isHex(s[i+1]) || !isHex(s[i+2])) {
			return false
		}
		if i > 0 && s[i-1] == '/' && (c == '.' || c == '%' && strings.EqualFold(s[i:i+3], "%2e")) {
			return false
		}
	}
	return true
}

// plainBytes marks the bytes that need no escaping in a path or a query.
var plainBytes = func() (table [256]bool) {
	for i := range table {
		c := byte(i)
		table[c] = isLetter(c) || isDigit(c) || strings.IndexByte("/.-_?=&%~+,;:@!$()*", c) >= 0
	}
	return table
}()

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isHex(c byte) bool    { return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'f' }
