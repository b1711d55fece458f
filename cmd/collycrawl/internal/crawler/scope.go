package crawler

import (
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/internal/text/urls"
	"github.com/collycrawl/collycrawl/progress"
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
	// loggedIn is set if the crawl has credentials. It does not change once the crawl runs.
	loggedIn bool
	// actions holds the keys of the URLs that some link has shown to act, since another link to one may show nothing.
	actions sync.Map
}

func newScope(cfg *Config) scope {
	return scope{cfg: cfg, loggedIn: cfg.hasCredentials(), named: map[string]bool{}, folders: folders{users: map[string]int{}, narrowed: map[string]bool{}}}
}

// join adds the target of a named URL's redirects.
func (s *scope) join(host string) { s.joined.Store(strings.Clone(host), true) }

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
	for parent := host; parent != ""; _, parent, _ = strings.Cut(parent, ".") {
		if !s.cfg.forHost(parent).Subdomains {
			continue
		}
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
	cfg := s.cfg.forAddress(address)
	matches := func(pattern *regexp.Regexp) bool { return pattern.MatchString(address) }
	switch {
	case s.cfg.HTTPSOnly && !strings.HasPrefix(address, "https:"):
		return reasonNotHTTPS
	case slices.ContainsFunc(cfg.Exclude, matches),
		!job.Start && len(cfg.Include) > 0 && !slices.ContainsFunc(cfg.Include, matches):
		return reasonExcluded
	case cfg.NoParent && !job.Named && !s.folders.contain(address):
		return reasonNoParent
	case s.avoidsActions() && !job.Named && s.acts(address):
		return reasonAction
	}
	return ""
}

// folders holds the folders of the named URLs, for Config.NoParent.
type folders struct {
	mu sync.RWMutex
	// users counts the named URLs that want each folder.
	users map[string]int
	// narrowed holds the named URLs, such as /docs, that proved to be folders themselves.
	narrowed map[string]bool
}

// placeOf returns a URL's host and path. Like the scope, it ignores the scheme, the port and "www.".
func placeOf(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return strings.TrimPrefix(urls.Host(u), "www.") + "/" + strings.TrimPrefix(u.Path, "/")
}

// folderOf cuts a place after its last slash.
func folderOf(place string) string { return place[:strings.LastIndexByte(place, '/')+1] }

// name adds the folder of a URL that the user gave.
func (f *folders) name(address string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if place := placeOf(address); !f.narrowed[place] {
		f.users[folderOf(place)]++
	}
}

// move takes in that a named URL redirects, and reports whether the target's folder
// was added. One above the named URL is not: a redirect to /login must not open the whole site.
func (f *folders) move(from, to string) (added bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	named, target := placeOf(from), placeOf(to)
	if strings.HasPrefix(named, folderOf(target)) {
		return false
	}
	f.users[folderOf(target)]++
	if strings.HasPrefix(target, named+"/") && !f.narrowed[named] {
		f.narrowed[named] = true
		// A note from an earlier run comes before its URL is named, so there may be nothing to take back.
		f.users[folderOf(named)] = max(0, f.users[folderOf(named)]-1)
	}
	return true
}

// contain reports whether a URL is in or below one of the folders.
func (f *folders) contain(address string) bool {
	f.mu.RLock()
	defer f.mu.RUnlock()
	for folder := folderOf(placeOf(address)); folder != ""; folder = folderOf(folder[:len(folder)-1]) {
		if f.users[folder] > 0 {
			return true
		}
	}
	return false
}
