package robots

import (
	"strings"

	"github.com/collycrawl/collycrawl/internal/base/pathpattern"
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
	named     map[string]*agent // by lower-case name; nil if there are none
	everyone  agent             // "*"; it has no mentions if the file has no such group
	ruleText  string
	sitemaps  []string
	truncated bool
	matcher   matcher
}

// Parse reads a robots.txt in any common encoding. It never fails: a line that
// makes no sense is skipped. Of a longer file it keeps the first MaxSize bytes,
// less the line that the limit cuts.
func Parse(data []byte) *File { return build(newSource(data), newMatcher()) }

// Test judges a path and query, such as "/search?q=a", escaped or not.
//
// agents are the crawler's names, as ProductToken gives them. The first that has
// a group in the file is used, and with none the "*" group is.
func (f *File) Test(pathAndQuery string, agents ...string) Verdict {
	v := Verdict{Decision: Allowed, Sitemaps: f.sitemaps, Truncated: f.truncated}
	if f.truncated {
		v.Note = noteTruncated
	}
	a := f.firstAgent(agents)
	if len(a.mentions) == 0 {
		return v
	}
	p := a.policy()
	v.Group, v.GroupLine = p.name, p.line
	v.CrawlDelay, v.ContentSignals, v.ContentUsage = p.delay, p.signals, p.usage

	pathAndQuery, _, _ = strings.Cut(pathAndQuery, "#")
	if pathAndQuery == robotsPath {
		return v
	}
	if !strings.HasPrefix(pathAndQuery, "/") {
		pathAndQuery = "/" + pathAndQuery
	}
	path := pathpattern.NewPath(pathAndQuery)
	for _, r := range p.rules {
		if f.matcher.matches(pathpattern.Pattern(f.textAt(r.pattern)), path) {
			f.decide(&v, r, &a.mentions[r.via])
			break
		}
	}
	return v
}

func (f *File) firstAgent(names []string) *agent {
	if f.named == nil {
		return &f.everyone
	}
	key := make([]byte, 0, 64)
	for _, name := range names {
		name = groupName(trim(name))
		if name == "*" && len(f.everyone.mentions) > 0 {
			break
		}
		if a := f.named[string(appendLower(key, name))]; a != nil {
			return a
		}
	}
	return &f.everyone
}
