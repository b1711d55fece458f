// Package urls holds the project's one reading of a URL's host, origin and spelling.
package urls

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"unicode"

	whatwg "github.com/nlnwa/whatwg-url/url"
	"golang.org/x/net/idna"
)

// MaxLength is the longest URL, in bytes, that is crawled.
const MaxLength = 8192

// ErrNotWeb reports a URL whose scheme is neither http nor https.
var ErrNotWeb = errors.New("only http and https URLs can be crawled")

// The same parser and setting as Colly's, so that both spell a URL alike.
var parser = whatwg.NewParser(whatwg.WithPercentEncodeSinglePercentSign())

// HostName returns the name that a host's pace is kept under: lower case,
// ASCII, with no trailing dot.
func HostName(name string) string {
	name = strings.TrimSuffix(strings.ToLower(name), ".")
	if strings.ContainsFunc(name, func(r rune) bool { return r > unicode.MaxASCII }) {
		if ascii, err := idna.Lookup.ToASCII(name); err == nil {
			return ascii
		}
	}
	return name
}

// Host returns the HostName of u, whatever its scheme or port.
func Host(u *url.URL) string { return HostName(u.Hostname()) }

// Origin returns u's scheme, host and port, leaving out a default port.
func Origin(u *url.URL) string {
	scheme, host, port := strings.ToLower(u.Scheme), Host(u), u.Port()
	switch {
	case port != "" && (scheme != "http" || port != "80") && (scheme != "https" || port != "443"):
		host = net.JoinHostPort(host, port)
	case strings.Contains(host, ":"):
		host = "[" + host + "]"
	}
	return scheme + "://" + host
}

// IsWeb reports whether u is an http or https URL.
func IsWeb(u *url.URL) bool { return u.Scheme == "http" || u.Scheme == "https" }

// Resolve reads ref as a browser would on the page at base, which may be empty
// if ref is absolute. The result is an http or https URL with no fragment.
// Errors never quote ref, which may hold a password.
func Resolve(base, ref string) (*url.URL, error) {
	if len(ref) > MaxLength {
		return nil, fmt.Errorf("longer than %d bytes", MaxLength)
	}
	parsed, err := parser.ParseRef(base, ref)
	if err != nil {
		return nil, errors.New("not a valid URL")
	}
	if scheme := parsed.Scheme(); scheme != "http" && scheme != "https" {
		return nil, ErrNotWeb
	}
	href := parsed.Href(true)
	if len(href) > MaxLength {
		return nil, fmt.Errorf("longer than %d bytes", MaxLength)
	}
	u, err := url.Parse(href)
	if err != nil {
		return nil, errors.New("not a valid URL")
	}
	return u, nil
}
