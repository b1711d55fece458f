package robots

import (
	"slices"
	"strings"
	"time"
)

// group is a run of User-agent lines and what stands under it.
type group struct {
	agents         []agent
	rules          string // as appendRule writes them
	delay          time.Duration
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

// agentNamed returns the group's last User-agent line with this name.
func (g *group) agentNamed(name string) (agent, bool) {
	for _, a := range slices.Backward(g.agents) {
		if strings.EqualFold(a.name, name) {
			return a, true
		}
	}
	return agent{}, false
}
