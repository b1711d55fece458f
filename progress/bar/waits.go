package bar

import (
	"time"

	"github.com/mattn/go-runewidth"

	"github.com/collycrawl/collycrawl/internal/text/safetext"
	"github.com/collycrawl/collycrawl/progress"
)

const (
	maxWaitLines = 4
	maxHostWidth = 40
	minHostWidth = 16 // a host is cut to this before its reason is shortened
	ellipsis     = ".."
	minCountdown = 2 * time.Second // for a shorter interval a countdown would only flicker
)

// waits returns a line for each of the first hosts that are held or slow, and
// one that counts the rest.
func (v view) waits(s progress.Stats) (lines []string) {
	room, all := min(maxWaitLines, v.height-1), max(s.WaitCount, len(s.Waits))
	if all > room && room > 1 {
		room--
	}
	for _, w := range s.Waits[:max(min(room, len(s.Waits)), 0)] {
		lines = append(lines, v.wait(w))
	}
	if rest := all - len(lines); rest > 0 && len(lines) < v.height-1 {
		lines = append(lines, "and "+count(rest, "more host"))
	}
	return lines
}

func (v view) wait(w progress.Wait) string {
	host := safetext.Clean(w.Host, 255)
	var words string
	room := 0
	for _, words = range v.wordings(w) {
		room = v.width - runewidth.StringWidth(words) - len(" ")
		if room >= min(runewidth.StringWidth(host), minHostWidth) {
			break
		}
	}
	if room <= len(ellipsis) {
		return words
	}
	return keepEnd(host, min(room, maxHostWidth)) + " " + words
}

// troubles are the reasons for which a sick host is held.
var troubles = map[string]struct{ what, advice string }{
	"down":      {"is down", "its pages wait, so leave this running"},
	"blocked":   {"refuses us (403)", "if it lasts, ask its owner"},
	"challenge": {"sends a bot check", "if it lasts, ask its owner"},
}

// wordings returns ways to explain w, the longest first.
func (v view) wordings(w progress.Wait) []string {
	left := max(w.Until.Sub(v.now), 0)
	countdown, every := span(left), exactSpan(w.Interval)
	if sick, ok := troubles[w.Reason]; ok && w.Held {
		why := sick.what + ", next try in " + countdown
		return []string{why + "; " + sick.advice, why, sick.what + " (" + countdown + ")", "wait " + countdown}
	}
	if w.Held {
		why := whyHeld(w)
		return []string{why + ", " + countdown + " to go", why + " (" + countdown + ")", "wait " + countdown}
	}
	why, brief := "is slowed to "+rate(1/w.Interval.Seconds()), "every "+every
	if w.Reason == "crawl-delay" {
		why, brief = "asks for "+every+" between pages (Crawl-delay)", "Crawl-delay "+every
	}
	if w.Interval < minCountdown || left == 0 {
		return []string{why, brief, "every " + every}
	}
	return []string{why + ", next in " + countdown, brief + " (" + countdown + ")", "wait " + countdown}
}

func whyHeld(w progress.Wait) string {
	switch {
	case w.Reason == "retry-after" && w.Asked > 0:
		return "asked for " + exactSpan(w.Asked)
	case w.Reason == "back-off":
		return "is busy, backing off"
	case w.Reason == "quota":
		return "has no quota left"
	default:
		return "is on hold"
	}
}

// keepEnd cuts a host name from the left, since its end names the site.
func keepEnd(host string, width int) string {
	excess := runewidth.StringWidth(host) - width
	if excess <= 0 {
		return host
	}
	return runewidth.TruncateLeft(host, excess+len(ellipsis), ellipsis)
}
