package bar

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mattn/go-runewidth"

	"github.com/collycrawl/collycrawl/progress"
)

const (
	minGauge = 10 // columns, with the brackets
	maxGauge = 32
	gap      = "  "

	green  = "\x1b[32m"
	yellow = "\x1b[33m"
	plain  = "\x1b[0m"
)

// view turns Stats into lines that fit a window.
type view struct {
	width, height int
	color         bool
	now           time.Time
}

func (v view) lines(s progress.Stats) []string {
	if v.width < 1 {
		return nil
	}
	lines := []string{v.status(s)}
	for _, line := range v.waits(s) {
		lines = append(lines, v.paint(yellow, v.cut(line)))
	}
	return lines
}

// field is a part of the status line. Where room is short, the fields with the
// lowest rank stay.
type field struct {
	text string
	rank int
}

// The ranks, from the field that is kept longest.
const (
	rankCount = iota
	rankTimeLeft
	rankGauge
	rankRate
	rankFailed
	rankQueued
	rankSkipped
	rankNote
)

func (v view) status(s progress.Stats) string {
	fields := statusFields(s)
	for rank := rankNote; rank > rankCount && len(join(fields)) > v.width; rank-- {
		fields = slices.DeleteFunc(fields, func(f field) bool { return f.rank == rank })
	}
	if fields[0].rank != rankGauge {
		return v.cut(join(fields))
	}
	width := min(minGauge+v.width-len(join(fields)), maxGauge)
	fields[0].text = v.gauge(s.Read+s.Failed, s.Total, width)
	return join(fields)
}

// statusFields returns ASCII text, with room held for the narrowest gauge.
func statusFields(s progress.Stats) (fields []field) {
	add := func(wanted bool, rank int, text string) {
		if wanted {
			fields = append(fields, field{text, rank})
		}
	}
	pages := s.Read + s.Failed
	add(s.TotalKnown, rankGauge, strings.Repeat(" ", minGauge))
	add(s.TotalKnown, rankCount, fmt.Sprintf("%d/%d", pages, s.Total))
	add(!s.TotalKnown, rankCount, count(pages, "page"))
	add(!s.TotalKnown, rankQueued, strconv.Itoa(s.Queued)+" queued")
	add(s.Rate > 0, rankRate, rate(s.Rate))
	add(s.TimeLeftKnown && s.TimeLeft > 0, rankTimeLeft, span(s.TimeLeft)+" left")
	add(s.Failed > 0, rankFailed, strconv.Itoa(s.Failed)+" failed")
	add(s.Skipped > 0, rankSkipped, strconv.Itoa(s.Skipped)+" skipped")
	add(s.ScopeCount > 1, rankNote, count(s.ScopeCount, "site"))
	add(slices.ContainsFunc(s.Scopes, isListing), rankNote, "reading sitemaps")
	return fields
}

func isListing(l progress.Line) bool { return l.Phase == progress.PhaseListings }

func join(fields []field) string {
	texts := make([]string, len(fields))
	for i, f := range fields {
		texts[i] = f.text
	}
	return strings.Join(texts, gap)
}

func (v view) gauge(done, total, width int) string {
	inner, filled := width-len("[]"), 0
	if total > 0 {
		filled = int(float64(inner) * float64(min(max(done, 0), total)) / float64(total))
	}
	return "[" + v.paint(green, strings.Repeat("#", filled)) + strings.Repeat("-", inner-filled) + "]"
}

func (v view) cut(text string) string { return runewidth.Truncate(text, v.width, "") }

func (v view) paint(color, text string) string {
	if !v.color {
		return text
	}
	return color + text + plain
}
