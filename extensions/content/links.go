package content

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/text/encoding"

	"github.com/collycrawl/collycrawl/internal/text/href"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// A resolver makes a page's links absolute.
type resolver struct {
	base         href.Base
	queryCharset encoding.Encoding
	known        map[string]string // by reference, without its fragment
	spent        int               // as href.Base.Cost counts
}

func newResolver(doc *html.Node, pageURL *url.URL, queryCharset encoding.Encoding) *resolver {
	r := &resolver{queryCharset: queryCharset, known: map[string]string{}}
	if pageURL != nil {
		r.base = href.NewBase(pageURL)
	}
	if base := find(doc, func(n *html.Node) bool { return n.Data == "base" && hasAttr(n, "href") }); base != nil {
		if u, err := r.base.Resolve(attr(base, "href")); err == nil {
			r.base = href.NewBase(u)
		}
	}
	return r
}

var schemeBreaks = strings.NewReplacer("\n", "", "\t", "", "\r", "")

// destination returns ref as the absolute destination of a Markdown link, or "" if it is no address.
func (r *resolver) destination(ref string) string {
	ref = schemeBreaks.Replace(strings.TrimFunc(ref, func(r rune) bool { return r <= ' ' }))
	if ref == "" || len(ref) > urls.MaxLength || r.spent > maxOutput {
		return ""
	}
	switch href.Scheme(ref) {
	case "", "http", "https":
	case "javascript", "vbscript", "data", "blob":
		return ""
	default:
		return escapeDestination(ref)
	}
	ref, fragment, _ := strings.Cut(ref, "#")
	address, isKnown := r.known[ref]
	if !isKnown {
		r.spent += r.base.Cost(ref)
		address, _, _ = r.base.ResolveString(href.EncodeQuery(ref, r.queryCharset)) // "" if it does not parse
		r.known[ref] = address
	}
	if address != "" && fragment != "" {
		address += "#" + fragment
	}
	return escapeDestination(address)
}

var entity = regexp.MustCompile(`&(#?\w+;)`)

func escapeDestination(address string) string {
	var out []byte
	for _, c := range []byte(address) {
		switch {
		case c <= ' ', c > '~', c == '<', c == '>', c == '\\', c == '`', c == '|', c == '"':
			out = fmt.Appendf(out, "%%%02X", c)
		case c == '(', c == ')':
			out = append(out, '\\', c)
		default:
			out = append(out, c)
		}
	}
	if strings.Contains(address, ";") {
		out = entity.ReplaceAll(out, []byte("&amp;$1"))
	}
	return string(out)
}
