package extensions

import (
	"strings"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// With a Renderer, a hash route such as "#/guide" is a page of its own. Without one it is a fragment like any other.

func (q *Queue) renders() bool { return q.crawl.settings.Load().Rendering != nil }

// pageName returns what the key of the page at address is made from.
func (q *Queue) pageName(address string) string {
	if q.renders() {
		return urls.RoutedName(address)
	}
	return address
}

// absoluteURL returns the page that a link leads to, or "".
func (q *Queue) absoluteURL(from *colly.Request, link string) string {
	_, route := urls.CutRoute(link)
	if route != "" && strings.HasPrefix(link, "#") && q.renders() { // Colly takes it for a place in the same page
		document, _ := urls.CutRoute(from.AbsoluteURL(""))
		link = document + route
	}
	document, route := urls.CutRoute(from.AbsoluteURL(link))
	if q.renders() {
		return document + route
	}
	return document
}
