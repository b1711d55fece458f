package crawler

import (
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/internal/text/action"
	"github.com/collycrawl/collycrawl/internal/text/secret"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// plainHeader matches the headers that tell a site nothing of who is asking. Any other may be a login.
var plainHeader = regexp.MustCompile(`^(Accept.*|Cache-Control|Pragma|From|Referer|Host|Dnt|Sec-.*)$`)

// hasCredentials reports whether the flags give the crawl a login. A named URL can hold one too.
func (cfg *Config) hasCredentials() bool {
	for _, header := range append(slices.Collect(maps.Values(cfg.HostHeader)), cfg.Header) {
		for name := range header {
			if !plainHeader.MatchString(http.CanonicalHeaderKey(name)) {
				return true
			}
		}
	}
	return cfg.Cookies != nil
}

// noteCredentials takes in what a named URL holds, before its password is removed.
func (c *Crawler) noteCredentials(u *url.URL) {
	values := secret.Values(u.RequestURI())
	c.scope.loggedIn = c.scope.loggedIn || u.User != nil || values != nil
	if host := urls.Host(u); values != nil && c.secrets[host] == nil { // a list has one key for a site, or one for each URL
		c.secrets[host] = values
	}
}

// avoidsActions reports whether links that act are left out.
func (s *scope) avoidsActions() bool { return s.loggedIn && !s.cfg.FollowActions }

// acts reports whether a URL, or any link to it so far, shows an action.
func (s *scope) acts(address string) bool {
	_, shown := s.actions.Load(frontier.KeyOf(address))
	u, err := url.Parse(address)
	return shown || err == nil && action.InURL(u)
}

// shown returns a URL as it may be written anywhere but in its own record's url and in the state.
func (c *Crawler) shown(address string) string {
	if address == "" {
		return ""
	}
	return secret.Hide(c.sessionless(address))
}

// withoutSecrets returns a record as it is written.
func (c *Crawler) withoutSecrets(r Record) *Record {
	r.FinalURL, r.FoundOn, r.Canonical = c.shown(r.FinalURL), c.shown(r.FoundOn), c.shown(r.Canonical)
	r.Error, r.Evidence, r.Title = secret.Hide(r.Error), secret.Hide(r.Evidence), secret.Hide(r.Title)
	return &r
}

// A secret of this length is masked wherever it stands. A shorter one could be a word of the text, and is masked only after an =.
const unmistakable = 12

var absoluteLink = regexp.MustCompile(`https?://[^\s<>()\[\]"]+`)

// textWithoutSecrets takes session ids out of a converted page's links to its site, and masks
// the secrets of the URLs that led to it. Any others, such as a manual's ?api_key=YOUR_KEY, stay.
func (c *Crawler) textWithoutSecrets(p *page, text string) string {
	text = absoluteLink.ReplaceAllStringFunc(text, func(link string) string {
		address, fragment, hasFragment := strings.Cut(link, "#")
		stripped := c.sessionless(address)
		if stripped == address {
			return link
		}
		if u, err := url.Parse(address); err != nil || !c.scope.contains(urls.Host(u)) {
			return link
		}
		if hasFragment {
			stripped += "#" + fragment
		}
		return stripped
	})
	for _, value := range slices.Concat(c.secrets[p.Host], secret.Values(p.URL), secret.Values(p.at.RequestURI())) {
		if len(value) >= unmistakable {
			text = strings.ReplaceAll(text, value, secret.Mask)
		} else {
			text = strings.ReplaceAll(text, "="+value, "="+secret.Mask)
		}
	}
	return text
}
