package collyhook

import (
	"net/http"
	"strings"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions/frontier"
)

// teachQueue shows the engine a page that one of its jobs has read.
func (v *visit) teachQueue(r *colly.Response) {
	if v.standIn != nil && r.StatusCode < http.StatusMultipleChoices {
		v.standIn.task.Read(r.Request.URL, r.Body, strings.Contains(r.Headers.Get("Content-Type"), "html"), v.signals)
	}
}

// addLink queues a link, and tells the engine which page has it.
func (q *Queue) addLink(parent *colly.Request, link request) error {
	isNew := !q.engine.Seen(link.key(link.url))
	belongs, err := q.add(link, frontier.Discovered)
	if v := q.hook.visits.byRequest(parent); belongs && v != nil && v.standIn != nil {
		v.standIn.task.Linked(link.url.String(), isNew)
	}
	return err
}

// discard frees a job's Ctx.
func (q *Queue) discard(job frontier.Job) { _, _ = q.codec.decode(job) }

func (q *Queue) limitsDepth() bool {
	c := q.collector("")
	return c != nil && c.MaxDepth > 0
}
