package crawler

import (
	"cmp"
	"net/url"
	"regexp"

	"github.com/collycrawl/collycrawl/internal/text/urls"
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

// isLoginForm reports whether the answer asks for a password although the user gave credentials.
// A form with several password fields sets a password, and is shown to those who are logged in.
func (c *Crawler) isLoginForm(p *page) bool {
	return c.hasCredentials(p) && p.passwords == 1 && (p.text.Words <= maxFormWords || p.wasSentToLogin())
}

func (p *page) wasSentToLogin() bool { return p.hops > 0 && namesLogin(p.at) && !namesLogin(p.first) }

// loginRecord is the record of a URL that gave a login form.
func (c *Crawler) loginRecord(p *page) Record {
	c.loginForms.Store(c.pageKey(p.at), true)
	if namesLogin(p.first) && !p.Named { // a link to the form shows it to anyone
		return Record{Outcome: progress.Skipped, Reason: reasonLoginForm, Status: p.status}
	}
	return p.loggedOut()
}

// isSentToLogin reports whether a URL redirects to a login form that is not read for it, since another
// URL has read the form, or a filter or robots.txt refuses it.
func (c *Crawler) isSentToLogin(p *page, record *Record) bool {
	if p.hops == 0 || p.whole || record.Outcome != progress.Skipped || !c.hasCredentials(p) || namesLogin(p.first) {
		return false
	}
	_, isForm := c.loginForms.Load(c.pageKey(p.at))
	return isForm || namesLogin(p.at)
}

func (p *page) loggedOut() Record {
	return Record{
		Outcome: progress.Failed, Reason: reasonLoggedOut, Status: cmp.Or(p.status, p.moved), Retryable: true,
		Error: "the site asks for a login, so the credentials have run out or are wrong",
	}
}

// hasCredentials reports whether the user gave cookies, headers or a password for a job's site.
func (c *Crawler) hasCredentials(p *page) bool {
	_, hasHeaders := c.collector.origins[urls.Origin(p.first)]
	return hasHeaders || c.cfg.Cookies != nil
}
