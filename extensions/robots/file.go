package robots

import (
	"strings"

	"github.com/collycrawl/collycrawl/internal/text/safetext"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// MaxSize is how many bytes of a robots.txt are read.
const MaxSize = 512 << 10

const (
	maxSitemaps = 10_000
	maxSignals  = 1_000 // of each kind, for one agent
	maxShown    = 200   // characters of a site's text in a Verdict

	robotsPath    = "/robots.txt"
	noteTruncated = "robots.txt is longer than 512 KiB, so the rest of it was not read."
)

// File is a parsed robots.txt. It is safe for concurrent use.
type File struct {
	directives string // as directive.appendTo writes them
	names      string // of all agents, in lower case, with a space on each side
	sitemaps   []string
	truncated  bool
}

// Test judges a path and query, such as "/search?q=a", escaped or not. Given
// a whole http or https URL, it also leaves out rules that name another host, such
// as "Disallow: https://other.example/a". Given only a path, it obeys them.
//
// agents are the crawler's names, as ProductToken gives them. The first that has
// a group in the file is used, and with none the "*" group is.
func (f *File) Test(pathAndQuery string, agents ...string) Verdict {
	if !strings.HasPrefix(pathAndQuery, "/") {
		if u, err := urls.Resolve("", pathAndQuery); err == nil {
			return f.test(u, u.RequestURI(), agents)
		}
	}
	return f.test(nil, pathAndQuery, agents)
}

// chooseName returns, in lower case, the first of agents that the file has a
// group for, or "*".
func (f *File) chooseName(agents []string) string {
	for _, name := range agents {
		name = strings.ToLower(groupName(trim(name)))
		if name != "" && strings.Contains(f.names, " "+name+" ") {
			return name
		}
	}
	return "*"
}

// printable makes a site's text safe to print.
func printable(text string) string { return safetext.Clean(text, maxShown) }

// size estimates the bytes that f keeps alive.
func (f *File) size() int {
	const perFile, perString = 80, 32
	size := perFile + len(f.directives) + len(f.names)
	for _, sitemap := range f.sitemaps {
		size += perString + len(sitemap)
	}
	return size * 17 / 16 // allocations are rounded up
}
