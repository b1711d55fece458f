package robots

import (
	"cmp"
	"slices"
	"strings"

	"github.com/collycrawl/collycrawl/internal/base/pathpattern"
	"github.com/collycrawl/collycrawl/internal/base/safetext"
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
	// droppedNames lists the agents of the groups that trimmedFor left out, in
	// lower case with a space on each side.
	droppedNames string
}

// Parse reads a robots.txt in any common encoding. It never fails: a line that
// makes no sense is skipped. Of a longer file it keeps the first MaxSize bytes,
// less the line that the limit cuts.
func Parse(data []byte) *File { return parse(newSource(data)) }

// Test judges a path and query, such as "/search?q=a", escaped or not.
//
// agents are the crawler's names, as ProductToken gives them. The first that has
// a group in the file is used, and with none the "*" group is.
func (f *File) Test(pathAndQuery string, agents ...string) Verdict {
	v := Verdict{Decision: Allowed, Sitemaps: f.sitemaps, Truncated: f.truncated}
	if f.truncated {
		v.Note = noteTruncated
	}
	pathAndQuery, _, _ = strings.Cut(pathAndQuery, "#")
	alwaysAllowed := pathAndQuery == robotsPath
	path := pathpattern.NewPath("/" + strings.TrimPrefix(pathAndQuery, "/"))

	name := f.chooseName(agents)
	var best rule
	var note string
	for _, g := range f.groups {
		a, ok := g.agentNamed(name)
		if !ok {
			continue
		}
		if v.Group == "" {
			v.Group, v.GroupLine = shown(a.name), a.line
		}
		v.CrawlDelay = max(v.CrawlDelay, g.delay)
		v.ContentSignals = appendSignals(v.ContentSignals, g.signals)
		v.ContentUsage = appendSignals(v.ContentUsage, g.usage)
		if r, ok := g.rules.bestMatch(path, best); ok && !alwaysAllowed {
			best, note = r, g.joinNote(a)
			v.Group, v.GroupLine = shown(a.name), a.line
		}
	}
	if best.pattern == "" {
		return v
	}
	v.Rule, v.Line, v.Note = best.String(), best.line, cmp.Or(note, v.Note)
	if !best.allow {
		v.Decision = Refused
	}
	return v
}

// chooseName returns the first of agents that the file has a group for, or "*".
func (f *File) chooseName(agents []string) string {
	for _, name := range agents {
		name = groupName(trim(name))
		hasName := func(g *group) bool {
			_, ok := g.agentNamed(name)
			return ok
		}
		if slices.ContainsFunc(f.groups, hasName) || f.dropped(name) {
			return name
		}
	}
	return "*"
}

func appendSignals(list, more []string) []string {
	return append(list, more[:min(len(more), maxSignals-len(list))]...)
}

// shown makes a site's text safe to print.
func shown(text string) string { return safetext.Clean(text, maxShown) }
