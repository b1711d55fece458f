// Package challenge recognises a bot check that a site sends in place of a page.
// A challenge is a refusal, whatever its status: it is never solved, delivered or saved.
package challenge

import (
	"bytes"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/collycrawl/collycrawl/internal/text/inflate"
)

// BodySize is how much of an HTML body is searched. Anubis' whole page is about a quarter of it.
const BodySize = 16 << 10

const (
	anubisID    = "anubis_challenge"
	akamaiParam = "bm-verify="
)

// InHeader reports whether a response says of itself that it is a challenge.
func InHeader(h http.Header) bool {
	is := func(name string, values ...string) bool {
		return slices.Contains(values, strings.ToLower(strings.TrimSpace(h.Get(name))))
	}
	return is("Cf-Mitigated", "challenge") || is("X-Amzn-Waf-Action", "challenge", "captcha") ||
		is("X-Vercel-Mitigated", "challenge", "deny") || is("X-Dd-B", "1", "2", "3") || is("Sg-Captcha", "challenge")
}

// MayBeInBody reports whether InBody needs to see the body.
func MayBeInBody(h http.Header) bool {
	return strings.Contains(strings.ToLower(h.Get("Content-Type")), "html")
}

// InBody reports whether the start of a body, as it was sent, has Anubis' script element or Akamai's refresh.
func InBody(h http.Header, start []byte) bool {
	start = inflate.Start(h, start[:min(len(start), BodySize)], BodySize)
	// This runs for every page, and a search is fastest when its first byte, here "_" or "-", is rare in text.
	if !bytes.Contains(start, []byte(anubisID[len("anubis"):])) && !bytes.Contains(start, []byte(akamaiParam[len("bm"):])) {
		return false
	}
	for tokens := html.NewTokenizer(bytes.NewReader(start)); tokens.Next() != html.ErrorToken; {
		if tag := tokens.Token(); isAnubis(tag) || isAkamai(tag) {
			return true
		}
	}
	return false
}

func isAnubis(tag html.Token) bool { return tag.DataAtom == atom.Script && attr(tag, "id") == anubisID }

func isAkamai(tag html.Token) bool {
	return tag.DataAtom == atom.Meta && strings.EqualFold(attr(tag, "http-equiv"), "refresh") && strings.Contains(attr(tag, "content"), akamaiParam)
}

func attr(tag html.Token, name string) string {
	for _, a := range tag.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}
