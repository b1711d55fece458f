// Package urllist reads URLs as people type them and save them in lists.
package urllist

import (
	"errors"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/collycrawl/collycrawl/internal/text/href"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

var (
	errEmpty    = errors.New("the URL is empty")
	errWords    = errors.New("several words or columns, not one URL (write a space in a URL as %20)")
	errColumns  = errors.New("several columns, not one URL (if it is one, put it in quotes)")
	errBytes    = errors.New("holds control characters or bytes that are not text")
	errQuote    = errors.New("has a stray quote or angle bracket")
	errSlashes  = errors.New("a URL must start with http:// or https://")
	errNoHost   = errors.New("the host name is missing")
	errBadHost  = errors.New("not a valid host name")
	errBareWord = errors.New("not a URL (if it is a host name, put http:// or https:// before it)")
	errBareUser = errors.New("not a URL (if it has a user name, put http:// or https:// before it)")
	errPort     = errors.New("the port must be a number from 1 to 65535")
)

// otherScheme matches any scheme before a slash, and by name those that have none and could pass for a host or a user name.
var otherScheme = regexp.MustCompile(`(?i)^([a-z][a-z\d+.-]*:[/\\]|(mailto|tel|sms|fax|javascript|data|about|urn|doi|magnet|news|view-source):)`)

const hostCharacters = "abcdefghijklmnopqrstuvwxyz0123456789-_."

// Parse reads one URL, with or without quotes around it, and spells it as
// urls.Resolve does. Without a scheme it means https. User info and a hash route are kept.
// An error names the text, with any password masked.
func Parse(text string) (*url.URL, error) {
	bare, _ := unquote(trim(text))
	u, err := parse(bare)
	if err != nil {
		return nil, errorWithText(text, err)
	}
	return u, nil
}

func parse(text string) (*url.URL, error) {
	scheme, hasScheme := href.Scheme(text), href.IsAbsolute(text)
	rest := strings.TrimPrefix(text, "//")
	if hasScheme {
		_, rest, _ = strings.Cut(text, "//")
	}
	first, _ := utf8.DecodeRuneInString(text)
	switch {
	case text == "":
		return nil, errEmpty
	case strings.ContainsRune(openingQuotes, first), strings.HasSuffix(text, `"`) && strings.Count(text, `"`) == 1:
		return nil, errQuote
	case strings.ContainsFunc(text, unicode.IsControl), strings.ContainsRune(text, utf8.RuneError):
		return nil, errBytes
	case strings.Contains(text, " "): // trim has made every blank a space
		return nil, errWords
	case hasScheme && href.IsAbsolute(rest):
		return nil, errors.New("has two schemes")
	case hasScheme:
	case scheme == "http" || scheme == "https":
		return nil, errSlashes
	case otherScheme.MatchString(text):
		return nil, urls.ErrNotWeb
	default:
		text = "https://" + rest
	}
	typedHost, err := checkAuthority(rest, hasScheme)
	if err != nil {
		return nil, err
	}
	u, err := href.Base{}.Resolve(text)
	if err != nil {
		return nil, err
	}
	switch host := urls.Host(u); {
	case strings.HasPrefix(typedHost, "["): // an IPv6 address, which Resolve has checked
	case strings.Trim(host, hostCharacters) != "", strings.Contains("."+host+".", ".."):
		return nil, errBadHost
	case !hasScheme && host != typedHost && net.ParseIP(host) != nil:
		return nil, errBareWord // a browser would read "1.5" as 1.0.0.5
	}
	return urls.WithRoute(u, text), nil
}

// checkAuthority finds the faults that the URL parser would not name or would
// guess at. It returns the host as typed.
func checkAuthority(rest string, hasScheme bool) (string, error) {
	if end := strings.IndexAny(rest, `/?#\`); end >= 0 {
		rest = rest[:end]
	}
	at := strings.LastIndexByte(rest, '@')
	host, hasPort := rest[at+1:], false
	if strings.ContainsAny(host, ",;|") {
		return "", errColumns
	}
	if at >= 0 && !hasScheme {
		return "", errBareUser
	}
	if colon := strings.LastIndexByte(host, ':'); colon > strings.LastIndexByte(host, ']') {
		if port, err := strconv.ParseUint(host[colon+1:], 10, 16); err != nil || port == 0 {
			return "", errPort
		}
		host, hasPort = host[:colon], true
	}
	switch {
	case host == "":
		return "", errNoHost
	case !hasScheme && !hasPort && !strings.ContainsAny(strings.TrimSuffix(host, "."), ".。[") && !strings.EqualFold(host, "localhost"):
		return "", errBareWord
	}
	return host, nil
}
