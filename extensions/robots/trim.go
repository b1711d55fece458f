package robots

import "strings"

// A cached file of up to this many bytes keeps every group, so that crawlers
// with other names can share it.
const maxUntrimmedSize = 4 << 10

// trimmedFor returns f, or for a large file a copy without the groups that do
// not apply to agents.
func (f *File) trimmedFor(agents []string) *File {
	if f.size() <= maxUntrimmedSize {
		return f
	}
	name := f.chooseName(agents)
	trimmed := &File{sitemaps: f.sitemaps, truncated: f.truncated}
	var dropped []string
	for _, g := range f.groups {
		if _, ours := g.agentNamed(name); ours {
			trimmed.groups = append(trimmed.groups, g)
			continue
		}
		for _, a := range g.agents {
			dropped = append(dropped, strings.ToLower(a.name))
		}
	}
	if dropped != nil {
		trimmed.droppedNames = " " + strings.Join(dropped, " ") + " "
	}
	return trimmed
}

// covers reports whether f still has every group that applies to agents.
func (f *File) covers(agents []string) bool {
	return f.droppedNames == "" || !f.dropped(f.chooseName(agents))
}

func (f *File) dropped(name string) bool {
	return strings.Contains(f.droppedNames, " "+strings.ToLower(name)+" ")
}

// size estimates the bytes that f keeps alive.
func (f *File) size() int {
	const perFile, perGroup, perAgent, perString = 80, 128, 48, 32
	size := perFile + len(f.droppedNames)
	addAll := func(list []string) {
		for _, s := range list {
			size += perString + len(s)
		}
	}
	addAll(f.sitemaps)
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
