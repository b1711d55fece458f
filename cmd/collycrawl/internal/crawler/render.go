package crawler

import (
	"bytes"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"

	"golang.org/x/net/html"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/htmlpage"
	"github.com/collycrawl/collycrawl/extensions/render"
	"github.com/collycrawl/collycrawl/internal/text/mediatype"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// A page with more links than this is not checked for being a shell, which spares most pages a second reading.
const maxShellLinks = 30

// shells counts the pages that look as if scripts build them, in a crawl that does not render.
type shells struct {
	count atomic.Int64
	first atomic.Pointer[url.URL]
}

func (c *Crawler) noteShell(p *page, links int) {
	if c.cfg.For(p.at).Renderer != nil || links > maxShellLinks || !mediatype.IsHTML(p.media) || !bytes.Contains(p.body, []byte("<script")) || !render.IsShell(p.body) {
		return
	}
	c.shells.count.Add(1)
	c.shells.first.CompareAndSwap(nil, p.at)
	c.warn("shell", p.at, "").Msg("the page looks like an empty shell that scripts fill; --render auto runs them")
}

func (s *shells) hints() []string {
	first := s.first.Load()
	if first == nil {
		return nil
	}
	return []string{fmt.Sprintf("Pages that look like empty shells: %d, such as %s. --render auto runs the scripts that fill them.", s.count.Load(), safetext.URL(first))}
}

// routed returns u with the hash route of ref if pages are rendered, and otherwise with no fragment.
func (cfg *Config) routed(u *url.URL, ref string) *url.URL {
	if cfg.For(u).Renderer == nil {
		ref = ""
	}
	return urls.WithRoute(u, ref)
}

// Docsify links to a heading as "#/guide?id=setup". Other routers may name a page that way.
var docsifyHeading = regexp.MustCompile(`\?id=[^&]*$`)

// routeLinks returns a rendered page's links to hash routes, which htmlpage takes for places within a page.
func routeLinks(p *page) (links []htmlpage.Link) {
	base, hasBase, isDocsify := p.at.String(), false, bytes.Contains(p.body, []byte("docsify"))
	for tokens := html.NewTokenizer(bytes.NewReader(p.body)); tokens.Next() != html.ErrorToken && len(links) < htmlpage.MaxLinks; {
		tag := tokens.Token()
		href := strings.TrimSpace(attribute(tag, "href"))
		if isDocsify {
			href = docsifyHeading.ReplaceAllString(href, "")
		}
		isBase := tag.Data == "base" && href != "" && !hasBase
		if _, route := urls.CutRoute(href); !isBase && (tag.Data != "a" || route == "") {
			continue
		}
		switch u, err := urls.Resolve(base, href); {
		case err != nil:
		case isBase:
			base, hasBase = u.String(), true
		default:
			u.User = nil
			noFollow := strings.Contains(strings.ToLower(attribute(tag, "rel")), "nofollow")
			links = append(links, htmlpage.Link{URL: urls.WithRoute(u, href).String(), Host: urls.Host(u), NoFollow: noFollow})
		}
	}
	return links
}

func attribute(tag html.Token, name string) string {
	for _, a := range tag.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}
