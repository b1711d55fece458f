package robots

import (
	"net/url"
	"strings"

	"github.com/collycrawl/collycrawl/internal/text/pathpattern"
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
	groups    []*group
	only      *policy // in place of groups, in a file from trimmedFor
	names     string  // of all agents, in lower case, with a space on each side
	sitemaps  []string
	truncated bool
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
	v.Group, v.GroupLine = printable(p.first.name), p.first.line
	v.CrawlDelay, v.ContentSignals, v.ContentUsage = p.delay, p.signals, p.usage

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
		if name != "" && strings.Contains(f.names, " "+name+" ") {
			return name
		}
	}
	return "*"
}

// printable makes a site's text safe to print.
func printable(text string) string { return safetext.Clean(text, maxShown) }

// A cached file of up to this many bytes keeps every group, so that crawlers
// with other names can share it.
const maxUntrimmedSize = 4 << 10

// trimmedFor returns f, or for a large file a copy with only the policy for agents. So it
// does for a file that names only "*", which loses nothing and spares each test a merge.
func (f *File) trimmedFor(agents []string) *File {
	if f.size() <= maxUntrimmedSize && f.names != " * " {
		return f
	}
	return &File{only: merge(f.groups, f.chooseName(agents)), names: f.names, sitemaps: f.sitemaps, truncated: f.truncated}
}

// covers reports whether f still has the rules for agents.
func (f *File) covers(agents []string) bool {
	return f.only == nil || f.only.name == f.chooseName(agents)
}

// size estimates the bytes that f keeps alive.
func (f *File) size() int {
	const perFile, perGroup, perAgent, perString = 80, 128, 48, 32
	size := perFile + len(f.names)
	addAll := func(list []string) {
		for _, s := range list {
			size += perString + len(s)
		}
	}
	addAll(f.sitemaps)
	if p := f.only; p != nil {
		size += perGroup + len(p.name) + len(p.first.name) + len(p.rules)
		addAll(p.signals)
		addAll(p.usage)
	}
	for _, g := range f.groups {
		size += perGroup + len(g.rules) + len(g.headingText)
		for _, a := range g.agents {
			size += perAgent + len(a.name)
		}
		addAll(g.signals)
		addAll(g.usage)
	}
	return size * 17 / 16 // allocations are rounded up
}
