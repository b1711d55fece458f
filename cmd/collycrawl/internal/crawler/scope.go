package crawler

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/progress"
)

// Reasons that only the crawler has for leaving a URL out.
const (
	reasonExcluded    = "excluded"
	reasonNoParent    = "no-parent"
	reasonNotHTTPS    = "not-https"
	reasonContentType = "content-type"
	reasonRedirect    = "bad-redirect"
	reasonEnded       = "crawl-ended"
	reasonNofollow    = "nofollow"
)

// scope decides which URLs belong to the crawl.
type scope struct {
	cfg *Config
	// namedInFleet holds the hosts that any worker of a shared crawl was given. They are in scope, but only named is trusted.
	namedInFleet sync.Map
	// named does not change once the crawl runs.
	named map[string]bool
	// joined holds the hosts that named URLs redirect to. A site chose them, so they get none of a named host's trust.
	joined  sync.Map
	folders folders
}

// join adds the target of a named URL's redirects.
func (s *scope) join(host string) { s.joined.Store(strings.Clone(host), true) }

// name adds a host that the user gave, and reports whether it is new.
func (s *scope) name(host string) bool {
	if s.named[host] {
		return false
	}
	s.named[strings.Clone(host)] = true
	return true
}

func (s *scope) contains(host string) bool {
	if s.isNamed(host) || s.isNearNamed(host) {
		return true
	}
	_, joined := s.joined.Load(host)
	return joined
}

// isNamed reports whether the user gave the host to this process, or to another of its fleet.
func (s *scope) isNamed(host string) bool {
	if named := s.named[host]; named || s.cfg.Shared == nil {
		return named
	}
	_, named := s.namedInFleet.Load(host)
	return named
}

// isNearNamed reports whether host is a named host's www twin or, if those count, its subdomain.
func (s *scope) isNearNamed(host string) bool {
	if _, err := netip.ParseAddr(host); err == nil {
		return false
	}
	host = strings.TrimPrefix(host, "www.")
	if s.isNamed(host) || s.isNamed("www."+host) {
		return true
	}
	for parent := host; s.cfg.Subdomains && parent != ""; _, parent, _ = strings.Cut(parent, ".") {
		// The twin of www.gov.uk is a public suffix, and what lies below that is others' sites.
		if twin := "www." + parent; s.isNamed(parent) || s.isNamed(twin) && progress.Scope(twin) != twin {
			return true
		}
	}
	return false
}

// filters returns which of the user's filters leaves out a job's URL or its redirect's
// target, or "". A start URL need not match --include, since the crawl has to begin somewhere.
func (s *scope) filters(address string, job frontier.Job) string {
	matches := func(pattern *regexp.Regexp) bool { return pattern.MatchString(address) }
	switch {
	case s.cfg.HTTPSOnly && !strings.HasPrefix(address, "https:"):
		return reasonNotHTTPS
	case slices.ContainsFunc(s.cfg.Exclude, matches),
		!job.Start && len(s.cfg.Include) > 0 && !slices.ContainsFunc(s.cfg.Include, matches):
		return reasonExcluded
	case s.cfg.NoParent && !job.Named && !s.folders.contain(address):
		return reasonNoParent
	}
	return ""
}
