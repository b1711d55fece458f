// Package href resolves many references quickly. It gives what urls.Resolve
// gives, but resolves plain references itself, without the slower WHATWG parser.
package href

import (
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// A Base resolves references against one URL. The zero Base resolves only
// absolute ones.
type Base struct {
	text   string
	scheme string // this and the rest are empty unless text is plain
	origin string
	host   string
	path   string
}

// NewBase returns the Base for the page at u, less its user info.
func NewBase(u *url.URL) Base {
	page := *u
	page.User = nil
	b := Base{text: page.String()}
	if origin, host, rest, ok := cutPlainOrigin(b.text); ok && isPlain(rest) {
		b.scheme, _, _ = strings.Cut(origin, "//")
		b.origin, b.host = origin, host
		b.path, _, _ = strings.Cut(rest, "?")
	}
	return b
}

// Resolve returns what urls.Resolve returns for b and ref.
func (b Base) Resolve(ref string) (*url.URL, error) {
	if text, _, ok := b.plain(ref); ok {
		if u, err := url.Parse(text); err == nil {
			return u, nil
		}
	}
	if IsAbsolute(ref) {
		return urls.Resolve("", ref) // parsing the base would be wasted
	}
	return urls.Resolve(b.text, ref)
}

// ResolveString returns the String and the urls.Host of what Resolve returns,
// less its user info. A plain ref is never parsed.
func (b Base) ResolveString(ref string) (text, host string, err error) {
	if text, host, ok := b.plain(ref); ok {
		return text, host, nil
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
		case isLower(c | 0x20):
		case i == 0 || !isDigit(c) && c != '+' && c != '-' && c != '.':
			return ""
		}
	}
	return ""
}

// plain spells out ref if the WHATWG parser would change none of its bytes.
func (b Base) plain(ref string) (text, host string, ok bool) {
	if b.scheme != "" && strings.HasPrefix(ref, "//") {
		ref = b.scheme + ref
	}
	origin, host, rest, ok := cutPlainOrigin(ref)
	switch {
	case ok:
		text, ok = origin+rest, isPlain(rest)
	case b.origin != "" && ref != "" && Scheme(ref) == "":
		text, ok = b.join(ref)
		host = b.host
	}
	return text, host, ok && max(len(text), len(ref)) <= urls.MaxLength && !strings.Contains(ref, "@")
}

// join resolves a relative ref, and reports whether it was plain.
func (b Base) join(ref string) (string, bool) {
	switch ref[0] {
	case '/':
		return b.origin + ref, isPlain(ref)
	case '?':
		return b.origin + b.path + ref, isPlain(ref)
	}
	dir := folder(b.path)
	ref = strings.TrimPrefix(ref, "./")
	for strings.HasPrefix(ref, "../") {
		ref = ref[len("../"):]
		if dir != "/" {
			dir = folder(dir[:len(dir)-1])
		}
	}
	return b.origin + dir + ref, isPlain(ref)
}

func folder(path string) string { return path[:strings.LastIndexByte(path, '/')+1] }

// cutPlainOrigin splits text after an origin that is already in its final
// spelling. The rest starts with a slash.
func cutPlainOrigin(text string) (origin, host, rest string, ok bool) {
	defaultPort := "443"
	authority, ok := strings.CutPrefix(text, "https://")
	if !ok {
		defaultPort = "80"
		if authority, ok = strings.CutPrefix(text, "http://"); !ok {
			return "", "", "", false
		}
	}
	origin, rest = text, "/"
	if slash := strings.IndexByte(authority, '/'); slash >= 0 {
		authority, rest = authority[:slash], authority[slash:]
		origin = text[:len(text)-len(rest)]
	}
	host, port, hasPort := strings.Cut(authority, ":")
	if hasPort {
		if _, err := strconv.ParseUint(port, 10, 16); err != nil || port[0] == '0' || port == defaultPort {
			return "", "", "", false
		}
	}
	return origin, host, rest, isPlainHost(host)
}

func isPlainHost(host string) bool {
	var last string
	for last = range strings.SplitSeq(host, ".") {
		if last == "" || strings.HasPrefix(last, "xn--") {
			return false
		}
		for i := range len(last) {
			if c := last[i]; !isLower(c) && !isDigit(c) && c != '-' {
				return false
			}
		}
	}
	if isDigit(last[0]) { // may be an IPv4 address in one of many spellings
		_, err := netip.ParseAddr(host)
		return err == nil
	}
	return true
}

// isPlain reports whether a path and query need no escaping and hold no
// segment that could be "." or "..".
func isPlain(s string) bool {
	for i := range len(s) {
		c := s[i]
		if !plainBytes[c] || c == '%' && (i+2 >= len(s) || !isHex(s[i+1]) || !isHex(s[i+2])) {
			return false
		}
		if (i == 0 || s[i-1] == '/') && (c == '.' || c == '%' && strings.EqualFold(s[i:i+3], "%2e")) {
			return false
		}
	}
	return true
}

// plainBytes marks the bytes that need no escaping in a path or a query.
var plainBytes = func() (table [256]bool) {
	for i := range table {
		c := byte(i)
		table[c] = isLower(c|0x20) || isDigit(c) || strings.IndexByte("/.-_?=&%~+,;:@!$()*", c) >= 0
	}
	return table
}()

func isLower(c byte) bool { return 'a' <= c && c <= 'z' }
func isDigit(c byte) bool { return '0' <= c && c <= '9' }
func isHex(c byte) bool   { return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'f' }
