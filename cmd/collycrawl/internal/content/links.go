package content

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"github.com/JohannesKaufmann/dom"
	"golang.org/x/net/html"

	"github.com/collycrawl/collycrawl/internal/text/href"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// baseOf returns what the page's links are relative to.
func baseOf(doc *html.Node, pageURL *url.URL) href.Base {
	page := href.NewBase(pageURL)
	for _, n := range outermost(doc, named("base")) {
		if ref, found := dom.GetAttribute(n, "href"); found {
			if u, err := page.Resolve(ref); err == nil {
				return href.NewBase(u)
			}
			break
		}
	}
	return page
}

// resolveLinks makes links and images absolute. A link that leads nowhere becomes
// its text, and such an image is left out.
func resolveLinks(root *html.Node, base href.Base) error {
	spent := 0
	for _, n := range dom.FindAllNodes(root, named("a", "img")) {
		key, ref := "href", attr(n, "href")
		if n.Data == "img" { // one that is loaded late has only a placeholder in src
			key, ref = "src", cmp.Or(attr(n, "data-src"), attr(n, "src"))
		}
		ref = strings.TrimSpace(ref)
		if spent += base.Cost(ref); spent > maxLinkBytes {
			return fmt.Errorf("%w: its links take over %d MiB", ErrTooComplex, maxLinkBytes>>20)
		}
		setAttr(n, key, absolute(ref, base))
		deleteAttr(n, "title")
		if n.Data == "a" && attr(n, key) == "" {
			rename(n, "span")
		}
	}
	return nil
}

// absolute returns ref as an absolute URL with its fragment, or "" if it is no address.
func absolute(ref string, base href.Base) string {
	if ref == "" || len(ref) > urls.MaxLength {
		return ""
	}
	switch href.Scheme(ref) {
	case "", "http", "https":
	case "javascript", "vbscript", "data", "blob":
		return ""
	default:
		return ref
	}
	ref, fragment, _ := strings.Cut(ref, "#")
	address, _, err := base.ResolveString(ref)
	switch {
	case err != nil:
		return ""
	case fragment != "":
		return address + "#" + fragment
	}
	return address
}
