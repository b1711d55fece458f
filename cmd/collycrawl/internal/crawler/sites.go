package crawler

import (
	"fmt"
	"maps"
	"math"
	"net/http"
	"net/url"
	"slices"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// Setting is one of the user's settings as check shows it, with no secret in it.
type Setting struct {
	Name   string   `json:"name"`
	Values []string `json:"values"`
	// From is the file and the line, or "command line".
	From string `json:"from"`
}

// For returns the settings that choose and shape the pages of u's host.
func (cfg *Config) For(u *url.URL) *Config {
	if len(cfg.Sites) == 0 {
		return cfg
	}
	return cfg.forHost(urls.Host(u))
}

func (cfg *Config) forHost(host string) *Config {
	if own := cfg.Sites[host]; own != nil {
		return own
	}
	return cfg
}

func (cfg *Config) forAddress(address string) *Config {
	if len(cfg.Sites) == 0 {
		return cfg
	}
	u, err := url.Parse(address)
	if err != nil {
		return cfg
	}
	return cfg.For(u)
}

// IsTooDeep reports whether a URL that lies depth links from a named one is past MaxDepth.
func (cfg *Config) IsTooDeep(depth int) bool { return cfg.MaxDepth >= 0 && depth > cfg.MaxDepth }

// queueDepth returns the depth limit for the queue. Where sites differ, refuses applies each one's
// own, and the queue gets one that is never reached, since it looks for shortest ways only under a limit.
func (cfg *Config) queueDepth() int {
	for _, own := range cfg.Sites {
		if own.MaxDepth != cfg.MaxDepth {
			return math.MaxInt32
		}
	}
	return cfg.MaxDepth
}

// PageCaps returns the queue's option for HostMaxPages.
func (cfg *Config) PageCaps() extensions.QueueOption {
	return extensions.WithQueueHostMaxPages(cfg.HostMaxPages)
}

// filterText stands for the settings that drop links.
func (cfg *Config) filterText() string {
	general := fmt.Sprint(cfg.Include, cfg.Exclude, cfg.NoParent, cfg.Subdomains, cfg.HTTPSOnly, cfg.MaxDepth, cfg.FollowActions)
	text := general
	for _, host := range slices.Sorted(maps.Keys(cfg.Sites)) {
		if own := cfg.Sites[host].filterText(); own != general {
			text += " " + host + own
		}
	}
	return text
}

// needsFolders reports whether any site has NoParent.
func (cfg *Config) needsFolders() bool {
	for _, own := range cfg.Sites {
		if own.NoParent {
			return true
		}
	}
	return cfg.NoParent
}

// renderer returns what renders each site's pages, or nil if none is rendered.
func (cfg *Config) renderer() extensions.Renderer {
	for _, own := range cfg.Sites {
		if own.Renderer != cfg.Renderer {
			return siteRenderer{cfg}
		}
	}
	return cfg.Renderer
}

// siteRenderer gives each page to its site's Renderer.
type siteRenderer struct{ cfg *Config }

func (s siteRenderer) Wants(u *url.URL, html []byte) bool {
	own := s.cfg.For(u).Renderer
	return own != nil && own.Wants(u, html)
}

func (s siteRenderer) Render(page *http.Response, network http.RoundTripper) (*http.Response, error) {
	return s.cfg.For(page.Request.URL).Renderer.Render(page, network)
}
