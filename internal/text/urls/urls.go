// Package urls holds the project's one reading of a URL's host, origin and spelling.
package urls

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"unicode"

	whatwg "github.com/nlnwa/whatwg-url/url"
	"golang.org/x/net/idna"
	"golang.org/x/net/publicsuffix"
)

// MaxLength is the longest URL, in bytes, that is crawled.
const MaxLength = 8192

// ErrNotWeb reports a URL whose scheme is neither http nor https.
var ErrNotWeb = errors.New("only http and https URLs can be crawled")

// The parser's time grows with the square of the user info's length.
const maxUserInfo = 1024

var (
	errInvalid  = errors.New("not a valid URL")
	errTooLong  = fmt.Errorf("longer than %d bytes", MaxLength)
	pathEscaper = strings.NewReplacer("|", "%7C", "^", "%5E")
)

// The same parser and setting as Colly's, so that both spell a URL alike.
var parser = whatwg.NewParser(whatwg.WithPercentEncodeSinglePercentSign())

// HostName returns the name that a host's pace is kept under: lower case,
// ASCII, with no trailing dot.
func HostName(name string) string {
	if strings.ContainsFunc(name, func(r rune) bool { return r > unicode.MaxASCII }) {
		if ascii, err := idna.Lookup.ToASCII(name); err == nil {
			name = ascii
		}
	}
	return strings.TrimSuffix(strings.ToLower(name), ".")
}

// Host returns the HostName of u, whatever its scheme or port.
func Host(u *url.URL) string { return HostName(u.Hostname()) }

// Origin returns u's scheme, host and port, leaving out a default port.
func Origin(u *url.URL) string {
	scheme, host, port := strings.ToLower(u.Scheme), Host(u), u.Port()
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	if port != "" && (scheme != "http" || port != "80") && (scheme != "https" || port != "443") {
		host += ":" + port
	}
	return scheme + "://" + host
}

// Domain returns the registrable domain of a HostName, or "" where there is none, as with
// IP addresses and localhost. Private suffixes such as github.io count as suffixes.
func Domain(host string) string {
	// No domain ends in a number, so this finds the IP addresses.
	if strings.Contains(host, ":") || strings.Trim(host[strings.LastIndexByte(host, '.')+1:], "0123456789") == "" {
		return ""
	}
	domain, _ := publicsuffix.EffectiveTLDPlusOne(host)
	return domain
}

// IsWeb reports whether u is an http or https URL.
func IsWeb(u *url.URL) bool { return u.Scheme == "http" || u.Scheme == "https" }

// Resolve reads ref as a browser would on the page at base, which may be empty
// if ref is absolute. The result is an http or https URL with no fragment.
// Errors never quote ref, which may hold a password.
func Resolve(base, ref string) (*url.URL, error) {
	if len(ref) > MaxLength {
		return nil, errTooLong
	}
	if UserInfoLength(ref) > maxUserInfo {
		return nil, fmt.Errorf("more than %d bytes stand before an @", maxUserInfo)
	}
	parsed, err := parser.ParseRef(base, ref)
	if err != nil {
		return nil, errInvalid
	}
	if scheme := parsed.Scheme(); scheme != "http" && scheme != "https" {
		return nil, ErrNotWeb
	}
	href := parsed.Href(true)
	if strings.ContainsAny(href, "|^") {
		// With one of these in a path, net/url would spell it anew and turn %2F into a slash.
		beforeQuery, _, _ := strings.Cut(href, "?")
		href = pathEscaper.Replace(beforeQuery) + href[len(beforeQuery):]
	}
	if len(href) > MaxLength {
		return nil, errTooLong
	}
	u, err := url.Parse(href)
	if err != nil || Host(u) == "" {
		return nil, errInvalid
	}
	return u, nil
}

// UserInfoLength returns the length of ref's user name and password. It errs on
// the long side, whatever the form of ref.
func UserInfoLength(ref string) int {
	ref, _, _ = strings.Cut(ref, "?")
	longest := 0
	for segment := range strings.SplitSeq(ref, "/") {
		longest = max(longest, strings.LastIndexByte(segment, '@'))
	}
	return longest
}
