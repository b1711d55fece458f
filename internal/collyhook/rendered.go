package collyhook

import "github.com/gocolly/colly/v2"

// Rendered reports whether the page of a request was rendered.
func (h *Hook) Rendered(r *colly.Request) bool {
	v := h.visits.byRequest(r)
	return v != nil && v.Rendered
}
