package robots

import (
	"context"
	"strings"

	"github.com/temoto/robotstxt"

	"github.com/collycrawl/collycrawl/internal/base/fetchcache"
	"github.com/collycrawl/collycrawl/internal/base/pathpattern"
)

const (
	// anchor goes before a wildcard pattern and the path, because robotstxt
	// would let the pattern match anywhere. No normal form holds a "^".
	anchor = "/^"

	// maxRegexpWork bounds pattern length times path length, which is what a
	// regular expression can cost.
	maxRegexpWork = 1 << 16
)

// matcher runs rules through temoto/robotstxt. It gives it one rule at a time,
// since robotstxt has its own order of precedence and does not say which rule
// decided.
type matcher struct {
	compiled *fetchcache.Cache[pathpattern.Pattern, *robotstxt.Group]
}

func newMatcher() matcher {
	return matcher{fetchcache.New[pathpattern.Pattern, *robotstxt.Group](maxCompiledBytes)}
}

func (m matcher) matches(pattern pathpattern.Pattern, path pathpattern.Path) bool {
	// A compiled wildcard takes kilobytes and a file can hold 40,000, so a scan
	// in linear time first weeds out the rules that cannot match.
	if !pattern.Match(path) {
		return false
	}
	text := path.For(pattern)
	if hasWildcard(pattern) {
		if len(text) > maxRegexpWork/len(pattern) {
			return true
		}
		text = anchor + text
	}
	g := m.group(pattern)
	return g == nil || !g.Test(text)
}

// group returns a group that disallows pattern, or nil if robotstxt rejects it.
func (m matcher) group(pattern pathpattern.Pattern) *robotstxt.Group {
	if g, ok := m.compiled.Peek(pattern); ok {
		return g
	}
	own := pathpattern.Pattern(strings.Clone(string(pattern))) // or the key would keep the whole file alive
	g, _ := m.compiled.Get(context.Background(), own,
		func(context.Context, *robotstxt.Group, bool) fetchcache.Result[*robotstxt.Group] { return compile(own) })
	return g
}

func compile(pattern pathpattern.Pattern) fetchcache.Result[*robotstxt.Group] {
	result := fetchcache.Result[*robotstxt.Group]{Size: 128 + 2*len(pattern), Lifetime: workingLifetime}
	text := string(pattern)
	if hasWildcard(pattern) {
		text = anchor + text
		result.Size = 1024 + 256*len(pattern)
	}
	if data, err := robotstxt.FromString("User-agent: *\nDisallow: " + text + "\n"); err == nil {
		result.Value = data.FindGroup("*")
	}
	return result
}

func hasWildcard(pattern pathpattern.Pattern) bool {
	return strings.Contains(string(pattern), "*") || strings.HasSuffix(string(pattern), "$")
}
