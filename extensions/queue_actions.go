package extensions

import (
	"net/http"
	"net/url"
	"slices"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/internal/text/action"
	"github.com/collycrawl/collycrawl/internal/text/secret"
	"github.com/collycrawl/collycrawl/internal/text/urls"
	"github.com/collycrawl/collycrawl/progress"
)

// ReasonAction is the reason in Stats().Dropped for a link that acts, such as /logout, on a page that was read with credentials.
const ReasonAction = "action"

// WithQueueFollowActions makes [Queue.Follow] queue links that act, such as /logout or /item/1/delete. By default it
// drops them if their page was requested with credentials: in a header, in its URL, or as cookies that the
// collector had when the site's URL was added. Cookies that a site sets during the crawl are no login.
func WithQueueFollowActions() QueueOption { return func(s *queueSettings) { s.followActions = true } }

// noteLogin remembers that the program has logged in to u's site, if it has cookies for it before the queue has run.
func (q *Queue) noteLogin(u *url.URL) {
	q.mu.Lock()
	running := q.running
	q.mu.Unlock()
	if c := q.collector(q.name); !running && c != nil && len(c.Cookies(u.String())) > 0 {
		q.logins.Store(progress.Scope(urls.Host(u)), true)
	}
}

// actionIn returns ReasonAction if link must not be followed from that page, or else "".
func (q *Queue) actionIn(link *url.URL, from *colly.Request) string {
	if !q.followActions && q.hasCredentials(from) && action.InURL(link) {
		return ReasonAction
	}
	return ""
}

func (q *Queue) hasCredentials(r *colly.Request) bool {
	if _, loggedIn := q.logins.Load(progress.Scope(urls.Host(r.URL))); loggedIn || r.URL.User != nil {
		return true
	}
	if r.Headers == nil {
		return false
	}
	for name := range *r.Headers {
		if name != "Cookie" && secret.IsHeader(name) {
			return true
		}
	}
	// The client has added the jar's cookies to the header. Any other is the program's own.
	sent := (&http.Request{Header: *r.Headers}).Cookies()
	if c := q.collector(q.nameOf(r)); c != nil && len(sent) > 0 {
		for _, held := range c.Cookies(r.URL.String()) {
			sent = slices.DeleteFunc(sent, func(cookie *http.Cookie) bool { return cookie.Name == held.Name })
		}
	}
	return len(sent) > 0
}
