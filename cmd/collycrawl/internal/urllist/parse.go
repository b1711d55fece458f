// Package urllist reads URLs as people type them and save them in lists.
package urllist

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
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

// Parse reads one URL, with or without quotes around it, and spells it as
// urls.Resolve does. Without a scheme it means https. User info is kept.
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
	if err := checkCharacters(text); err != nil {
		return nil, err
	}
	scheme, rest, err := cutScheme(text)
	if err != nil {
		return nil, err
	}
	host, err := checkAuthority(rest, scheme != "")
	if err != nil {
		return nil, err
	}
	if scheme == "" {
		text = "https://" + rest
	}
	u, err := href.Base{}.Resolve(text)
	if err != nil {
		return nil, err
	}
	name := strings.TrimSuffix(u.Hostname(), ".")
	if _, err := netip.ParseAddr(name); err == nil {
		if scheme == "" && host != name && !strings.HasPrefix(host, "[") {
			return nil, errBareWord // a browser would read "1.5" as 1.0.0.5
		}
	} else if !isHostName(name) {
		return nil, errBadHost
	}
	return u, nil
}

func checkCharacters(text string) error {
	if text == "" {
		return errEmpty
	}
	first, _ := utf8.DecodeRuneInString(text)
	if strings.ContainsRune(openingQuotes, first) || strings.HasSuffix(text, `"`) && strings.Count(text, `"`) == 1 {
		return errQuote
	}
	for _, r := range text {
		switch {
		case ' ' < r && r <= '~':
		case unicode.IsSpace(r):
			return errWords
		case unicode.IsControl(r), r == utf8.RuneError:
			return errBytes
		}
	}
	return nil
}

// cutScheme returns the web scheme, if text has one, and what follows its slashes.
func cutScheme(text string) (scheme, rest string, err error) {
	scheme = href.Scheme(text)
	if scheme == "" {
		return "", strings.TrimPrefix(text, "//"), nil
	}
	rest = text[len(scheme)+1:]
	switch {
	case href.IsAbsolute(text) && href.IsAbsolute(rest[2:]):
		return "", "", errors.New("has two schemes")
	case href.IsAbsolute(text):
		return scheme, rest[2:], nil
	case scheme == "http" || scheme == "https":
		return "", "", errSlashes
	case strings.HasPrefix(rest, "/") || strings.HasPrefix(rest, `\`) || hasNoSlashes(scheme):
		return "", "", urls.ErrNotWeb
	}
	return "", text, nil // a host with a port
}

// hasNoSlashes knows the schemes that could pass for a host or a user name.
func hasNoSlashes(scheme string) bool {
	switch scheme {
	case "mailto", "tel", "sms", "fax", "javascript", "data", "about", "urn", "doi", "magnet", "news", "view-source":
		return true
	}
	return false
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

func isHostName(name string) bool {
	for label := range strings.SplitSeq(name, ".") {
		if label == "" || strings.ContainsFunc(label, func(r rune) bool {
			return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '-' && r != '_'
		}) {
			return false
		}
	}
	return true
}

func errorWithText(text string, cause error) error {
	return fmt.Errorf(`"%s": %w`, printable(text), cause)
}
