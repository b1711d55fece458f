package bar

import (
	"fmt"
	"math"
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

// status returns the first line. Where room is short it leaves out the last
// fields, and in a very narrow window the gauge.
func (v view) status(s progress.Stats) string {
	hasGauge, room := s.TotalKnown && v.width >= 3*minGauge, v.width
	if hasGauge {
		room -= minGauge + len(gap)
	}
	fields := statusFields(s)
	for len(fields) > 1 && len(strings.Join(fields, gap)) > room {
		fields = fields[:len(fields)-1]
	}
	text := strings.Join(fields, gap)
	if !hasGauge || len(text) > room {
		return v.cut(text)
	}
	return v.gauge(s.Read+s.Failed, s.Total, min(minGauge+room-len(text), maxGauge)) + gap + text
}

// statusFields returns ASCII text, so a field's length is its width.
func statusFields(s progress.Stats) (fields []string) {
	add := func(wanted bool, text string) {
		if wanted {
			fields = append(fields, text)
		}
	}
	pages := s.Read + s.Failed
	add(s.TotalKnown, fmt.Sprintf("%d/%d", pages, s.Total))
	add(!s.TotalKnown, count(pages, "page"))
	add(!s.TotalKnown, strconv.Itoa(s.Queued)+" queued")
	add(s.Rate > 0, rate(s.Rate))
	add(s.TimeLeftKnown && s.TimeLeft > 0, span(s.TimeLeft)+" left")
	add(s.Failed > 0, strconv.Itoa(s.Failed)+" failed")
	add(s.Skipped > 0, strconv.Itoa(s.Skipped)+" skipped")
	add(s.ScopeCount > 1, count(s.ScopeCount, "site"))
	add(slices.ContainsFunc(s.Scopes, isListing), "reading sitemaps")
	return fields
}

func isListing(l progress.Line) bool { return l.Phase == progress.PhaseListings }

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

// span rounds d up to a second, and gives its two largest units.
func span(d time.Duration) string {
	const minute, hour, day = 60, 60 * 60, 24 * 60 * 60
	switch s := int64(math.Ceil(d.Seconds())); {
	case s < 100:
		return fmt.Sprintf("%d s", s)
	case s < hour:
		return fmt.Sprintf("%dm%02ds", s/minute, s%minute)
	case s < 2*day:
		return fmt.Sprintf("%dh%02dm", s/hour, s%hour/minute)
	default:
		return fmt.Sprintf("%dd%02dh", s/day, s%day/hour)
	}
}

// exactSpan is span with the fractions of a short time kept.
func exactSpan(d time.Duration) string {
	if d < 10*time.Second {
		return fmt.Sprintf("%.3g s", d.Seconds())
	}
	return span(d)
}

func rate(perSecond float64) string {
	switch {
	case perSecond >= 100:
		return fmt.Sprintf("%.0f/s", perSecond)
	case perSecond >= 0.95:
		return fmt.Sprintf("%.1f/s", perSecond)
	default:
		return fmt.Sprintf("%.1f/min", perSecond*60)
	}
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
