package robots

import (
	"maps"
	"slices"
	"strings"
)

// A cached file of up to this many bytes keeps every group, so that crawlers
// with other names can share it.
const maxUntrimmedSize = 4 << 10

// trimmedFor returns f, or for a large file a copy with only the policy for agents.
func (f *File) trimmedFor(agents []string) *File {
	if f.size() <= maxUntrimmedSize {
		return f
	}
	names := map[string]bool{}
	for _, g := range f.groups {
		for _, a := range g.agents {
			names[strings.ToLower(a.name)] = true
		}
	}
	return &File{
		sitemaps: f.sitemaps, truncated: f.truncated,
		only:  merge(f.groups, f.chooseName(agents)),
		names: " " + strings.Join(slices.Collect(maps.Keys(names)), " ") + " ",
	}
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
