package robots

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// group is a run of User-agent lines and what stands under it.
type group struct {
	agents         []agent
	rules          ruleList
	delay          time.Duration
	signals, usage []string

	// The heading starts the last unbroken list of User-agent lines, which is
	// what a reader takes the rules to belong to. It is empty if there is one list.
	headingText string
	headingLine int
}

// agent is a User-agent line.
type agent struct {
	name string
	line int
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

// joinNote explains why the group's rules bind a, if a reader would not expect it.
func (g *group) joinNote(a agent) string {
	if a.line >= g.headingLine {
		return ""
	}
	return fmt.Sprintf("The rule stands under %q (line %d), but only Allow and Disallow end a group, "+
		"so RFC 9309 joins that line to %q (line %d).",
		g.headingText, g.headingLine, fieldUserAgent+": "+shown(a.name), a.line)
}
