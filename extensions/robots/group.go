package robots

import (
	"strings"
	"time"
)

// group is a run of User-agent lines and what stands under it.
type group struct {
	agents         []agent
	rules          string // as appendRule writes them
	signals, usage []string

	// The heading starts the last unbroken list of User-agent lines, which is
	// what a reader takes the rules to belong to. It is empty if there is one list.
	headingText string
	headingLine int
}

// agent is a User-agent line.
type agent struct {
	name  string
	line  int
	delay time.Duration
}

// agentNamed returns the group's last User-agent line with this name, and
// the longest delay of all such lines.
func (g *group) agentNamed(name string) (last agent, found bool) {
	for _, a := range g.agents {
		if strings.EqualFold(a.name, name) {
			a.delay = max(a.delay, last.delay)
			last, found = a, true
		}
	}
	return last, found
}
