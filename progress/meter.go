package progress

import "time"

const meterWindow = 5 * time.Second

// meter measures pages a second over the last one or two windows. A window
// ends on a page, so it stretches to fit a slow crawl.
type meter struct {
	start, middle, last time.Time
	older, newer        int // pages in (start, middle] and (middle, last]
}

func (m *meter) mark(now time.Time) {
	if m.last.IsZero() {
		m.start, m.middle, m.last = now, now, now
		return
	}
	m.last = now
	m.newer++
	if now.Sub(m.middle) >= meterWindow {
		m.start, m.middle = m.middle, now
		m.older, m.newer = m.newer, 0
	}
}

// perSecond holds steady between pages, and falls once the next is overdue.
func (m *meter) perSecond(now time.Time) float64 {
	pages, span := float64(m.older+m.newer), m.last.Sub(m.start).Seconds()
	if span <= 0 {
		return 0
	}
	silence := now.Sub(m.last).Seconds()
	if silence > max(meterWindow.Seconds(), 2*span) {
		return 0
	}
	return pages / (span + max(0, silence-span/pages))
}
