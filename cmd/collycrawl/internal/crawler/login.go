package crawler

import (
	"cmp"
	"net/http"
	"net/url"
	"regexp"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/progress"
)

// maxFormWords is the most text, outside its menus, of a page that is only there for logging in.
// A longer one has content of its own, with a login box beside it.
const maxFormWords = 200

// loginWord matches the host, path or query of a URL that is likely to be for logging in.
var loginWord = regexp.MustCompile(`(?i)(^|[^a-z])(user)?(log[-_]?(in|on)|sign[-_]?(in|on)|sso|auth|authorize|authenticate)([^a-z]|$)`)

func namesLogin(u *url.URL) bool {
	return loginWord.MatchString(u.Host + u.RequestURI())
}

// asksForLogin reports whether a page is a login form although the user gave credentials, and remembers the answer for other
// URLs that lead there. A form with several password fields sets a password, and is shown to those who are logged in.
func (c *Crawler) asksForLogin(p *page) bool {
	if !c.scope.loggedIn {
		return false
	}
	wasSentThere := p.hops > 0 && namesLogin(p.at) && !namesLogin(p.first)
	isForm := p.passwords == 1 && (p.text.Words <= maxFormWords || wasSentThere)
	if isForm || namesLogin(p.at) {
		c.loginForms.Store(c.pageKey(p.at), isForm)
	}
	return isForm
}

// loginRecord is the record of a URL that gave a login form.
func (p *page) loginRecord() Record {
	if namesLogin(p.first) && !p.Named { // a link to the form shows it to anyone
		return Record{Outcome: progress.Skipped, Reason: reasonLoginForm, Status: p.status}
	}
	return p.loggedOut()
}

// isLoggedOut reports whether a URL that gave no page wants a login. It may redirect to a form
// that is not read for it, since another URL has read that, or a filter or robots.txt refuses it.
func (c *Crawler) isLoggedOut(p *page, record *Record) bool {
	switch {
	case !c.scope.loggedIn:
		return false
	case record.Reason == extensions.ReasonHTTPStatus:
		return record.Status == http.StatusUnauthorized
	case p.hops == 0, record.Outcome != progress.Skipped, namesLogin(p.first):
		return false
	}
	if isForm, wasRead := c.loginForms.Load(c.pageKey(p.at)); wasRead {
		return isForm.(bool)
	}
	return namesLogin(p.at)
}

func (p *page) loggedOut() Record {
	return Record{
		Outcome: progress.Failed, Reason: reasonLoggedOut, Status: cmp.Or(p.status, p.moved), Retryable: true,
		Error: "the site asks for a login, so the credentials have run out or are wrong",
	}
}
