package render

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/collycrawl/collycrawl/internal/text/safetext"
)

// These are spans of the page's own time, which stands still while its requests wait for a host's turn.
const (
	lookEvery = 25 * time.Millisecond
	// A page is at rest when nothing has happened for quietTime, and none of its timers is due within patience.
	quietTime = 100 * time.Millisecond
	// One that never rests is read once its text has not grown for patience, or after restlessTime.
	patience     = 2 * time.Second
	restlessTime = 10 * time.Second
	// A blank page gets longer, for what cannot be watched, such as a worker.
	blankQuietTime = time.Second
	blankPatience  = 5 * time.Second
	// lastLook is how long a page whose time is up has to show itself.
	lastLook = 2 * time.Second
)

// maxRendered limits the rendered HTML, in UTF-16 code units.
const maxRendered = 32 << 20

// clock splits the time since a tab was opened.
type clock struct {
	// own is the page's, and held was spent waiting for a host's turn.
	own, held time.Duration
}

// keepTime runs the clock. It ends a page that is over its time and has not been read, as in an endless loop.
func (t *tab) keepTime() {
	ticker := time.NewTicker(lookEvery / 2)
	defer ticker.Stop()
	for last := time.Now(); t.ctx.Err() == nil; {
		now := <-ticker.C
		t.mu.Lock()
		if t.traffic.pending > 0 && t.inFlight.Load() == 0 {
			t.clock.held += now.Sub(last)
		} else {
			t.clock.own += now.Sub(last)
		}
		if last = now; t.clock.own > t.timeout+min(lastLook, t.timeout) {
			t.end(fmt.Errorf("its scripts were still running after %v", t.timeout))
		}
		t.mu.Unlock()
	}
}

// glance is how a page stands at one moment. The exported fields come from look in watch.js.
type glance struct {
	Loaded             bool
	Text, Nodes, Edits int
	// Due is set if a timer is due within patience, and Timers if any is left.
	Due, Timers bool
	Matched     bool

	now                           time.Duration
	open, pending, changes, paths int
	failure                       error
}

func (t *tab) look() (glance, error) {
	t.mu.Lock()
	args, _ := json.Marshal([]any{t.clock.held.Milliseconds(), patience.Milliseconds(), t.waitFor})
	t.mu.Unlock()
	g, err := chromedp.Evaluate[glance](fmt.Sprintf("__collycrawl.look(...%s)", args))(t.ctx, t.target)
	t.mu.Lock()
	defer t.mu.Unlock()
	g.now, g.open, g.pending, g.changes, g.failure = t.clock.own, len(t.traffic.open), t.traffic.pending, t.traffic.changes, t.traffic.failure
	g.paths = len(t.traffic.rounds)
	return g, scriptError(err)
}

// progress follows a page from one glance to the next.
type progress struct {
	glance
	// watched is the time so far. A long gap between two glances counts for little, since
	// it shows a busy page or a busy machine, and not that nothing is left to do.
	watched time.Duration
	// These are the last times that anything happened, that a path answered for the first time, and that the text reached a new length.
	changed, answered, grew time.Duration
	longest                 int
}

func (p *progress) add(g glance) {
	p.watched += min(g.now-p.now, 2*lookEvery)
	if !g.Loaded || g.pending > 0 || g.changes != p.changes || g.Text != p.Text || g.Nodes != p.Nodes || g.Edits != p.Edits {
		p.changed = p.watched
	}
	if g.paths != p.paths {
		p.answered = p.watched
	}
	if g.Text > p.longest || !g.Loaded {
		p.grew, p.longest = p.watched, max(g.Text, p.longest)
	}
	p.glance = g
}

// isDone reports whether nothing more is to be expected of the page.
func (p *progress) isDone(blank bool) bool {
	quiet, wait, timers := quietTime, patience, p.Due
	if blank && p.failure == nil {
		quiet, wait, timers = blankQuietTime, blankPatience, p.Timers
	}
	atRest := p.open == 0 && !timers && p.watched-p.changed >= quiet
	complete := p.watched-max(p.grew, p.answered) >= wait
	restless := !blank && p.watched-p.answered >= restlessTime
	return p.pending == 0 && (atRest || complete || restless)
}

// settle waits until the page is done, and reads it.
func (t *tab) settle() (got result, err error) {
	var p progress
	for readAt := time.Duration(-1); ; time.Sleep(lookEvery) {
		g, err := t.look()
		if err != nil {
			return result{}, err
		}
		p.add(g)
		timeIsUp := g.now >= t.timeout
		switch {
		case g.Matched:
			return t.read()
		case t.waitFor != "" && (timeIsUp || g.failure != nil && p.isDone(true)):
			return result{}, blame(fmt.Sprintf("nothing matches %q", t.waitFor), g.failure)
		case t.waitFor != "", !timeIsUp && !p.isDone(false):
			continue
		}
		if readAt < p.changed {
			if got, err = t.read(); err != nil {
				return result{}, err
			}
			readAt = p.watched
		}
		switch blank := got.outline.isBlank() || got.outline.isStill(t.doc.outline); {
		case !blank:
			return got, nil
		case !timeIsUp && !p.isDone(true):
		case g.failure != nil:
			return result{}, blame("it stayed empty", g.failure)
		case timeIsUp:
			return result{}, fmt.Errorf("it was still empty after %v", t.timeout)
		default:
			return got, nil
		}
	}
}

func blame(problem string, failure error) error {
	if failure == nil {
		return errors.New(problem)
	}
	return fmt.Errorf("%s without %w", problem, failure)
}

func (t *tab) read() (result, error) {
	page, err := chromedp.Evaluate[struct{ URL, HTML string }](fmt.Sprintf("__collycrawl.read(%d)", maxRendered))(t.ctx, t.target)
	if err != nil {
		return result{}, scriptError(err)
	}
	return result{html: page.HTML, outline: outlineOf([]byte(page.HTML))}, t.leaveFor(page.URL)
}

// scriptError makes an error of watch.js safe to print, since the page can choose its words.
func scriptError(err error) error {
	if thrown, ok := errors.AsType[*chromedp.ExceptionError](err); ok && thrown.Exception != nil {
		return errors.New("cannot read it: " + safetext.Clean(thrown.Exception.Description+string(thrown.Exception.Value), 120))
	}
	return err
}
