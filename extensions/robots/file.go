package robots

import (
	"net/url"
	"slices"
	"strings"

	"github.com/collycrawl/collycrawl/internal/base/pathpattern"
	"github.com/collycrawl/collycrawl/internal/base/safetext"
	"github.com/collycrawl/collycrawl/internal/base/urls"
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
	groups    []*group
	sitemaps  []string
	truncated bool

	// A file from trimmedFor has these in place of its groups.
	only  *policy
	names string // of all agents, in lower case, with a space on each side
}

// Parse reads a robots.txt in any common encoding. It never fails: a line that
// makes no sense is skipped. Of a longer file it keeps the first MaxSize bytes,
// less the line that the limit cuts.
func Parse(data []byte) *File { return parse(newSource(data)) }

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

// test judges a path at origin, which is nil if it is not known.
func (f *File) test(origin *url.URL, pathAndQuery string, agents []string) Verdict {
	v := Verdict{Decision: Allowed, Sitemaps: f.sitemaps, Truncated: f.truncated}
	if f.truncated {
		v.Note = noteTruncated
	}
	p := f.only
	if p == nil {
		p = merge(f.groups, f.chooseName(agents))
	}
	v.Group, v.GroupLine = shown(p.first.name), p.first.line
	v.CrawlDelay, v.ContentSignals, v.ContentUsage = p.first.delay, p.signals, p.usage

	pathAndQuery, _, _ = strings.Cut(pathAndQuery, "#")
	if pathAndQuery != robotsPath {
		p.decide(&v, origin, pathpattern.NewPath("/"+strings.TrimPrefix(pathAndQuery, "/")))
	}
	return v
}

// chooseName returns, in lower case, the first of agents that the file has a
// group for, or "*".
func (f *File) chooseName(agents []string) string {
	for _, name := range agents {
		name = strings.ToLower(groupName(trim(name)))
		hasName := func(g *group) bool {
			_, ok := g.agentNamed(name)
			return ok
		}
		if slices.ContainsFunc(f.groups, hasName) || name != "" && strings.Contains(f.names, " "+name+" ") {
			return name
		}
	}
	return "*"
}

// shown makes a site's text safe to print.
func shown(text string) string { return safetext.Clean(text, maxShown) }
