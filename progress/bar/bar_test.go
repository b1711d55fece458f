package bar

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/collycrawl/collycrawl/progress"
)

// terminal obeys the few codes that a Bar sends, and keeps what would be seen.
type terminal struct {
	mu          sync.Mutex
	rows        []string
	row, column int
	raw         strings.Builder
}

var token = regexp.MustCompile(`\x1b\[[?0-9]*[a-zA-Z]|(?s:.)`)

func (s *terminal) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.raw.Write(p)
	for _, t := range token.FindAllString(string(p), -1) {
		if s.row == len(s.rows) {
			s.rows = append(s.rows, "")
		}
		line := fmt.Sprintf("%-*s", s.column, s.rows[s.row])
		switch {
		case t == "\n":
			s.row, s.column = s.row+1, 0
		case t == "\r":
			s.column = 0
		case t == cursorUp:
			s.row--
		case t == eraseLine:
			s.rows[s.row] = line[:s.column]
		case t == eraseBelow:
			s.rows = append(s.rows[:s.row], line[:s.column])
		case t[0] != '\x1b':
			s.rows[s.row] = line[:s.column] + t + line[min(s.column+1, len(line)):]
			s.column++
		}
	}
	return len(p), nil
}

func (s *terminal) want(t *testing.T, want string) {
	t.Helper()
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	if got := strings.TrimRight(strings.Join(s.rows, "\n"), " \n"); got != want {
		t.Errorf("the screen shows:\n%s\nwant:\n%s", got, want)
	}
}

func size() (columns, rows int) { return 80, 24 }

func TestOutputScrollsAboveTheBar(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pace := progress.Pace{HoldUntil: time.Now().Add(3 * time.Second), Asked: 3 * time.Second, Reason: "retry-after"}
		tr := progress.NewTracker(progress.Config{Pace: func(string) progress.Pace { return pace }})
		tr.Queue("a.com")
		var screen terminal
		b := start(&screen, tr.Stats, size)
		w := b.Writer(b.Writer(&screen))
		fmt.Fprintln(w, "one")
		screen.want(t, "one\n0 pages  1 queued  3 s left\na.com asked for 3 s, 3 s to go")
		fmt.Fprint(w, "half ")
		time.Sleep(time.Second)
		screen.want(t, "one\nhalf")
		fmt.Fprintln(w, "a line")
		screen.want(t, "one\nhalf a line\n0 pages  1 queued  2 s left\na.com asked for 3 s, 2 s to go")
		time.Sleep(2 * time.Second)
		screen.want(t, "one\nhalf a line\n0 pages  1 queued")
		b.Stop()
		fmt.Fprint(w, "after")
		b.Stop()
		time.Sleep(time.Second)
		screen.want(t, "one\nhalf a line\nafter")
	})
}

func TestTheBarEndsWithTheCrawl(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tr := progress.NewTracker(progress.Config{})
		var screen terminal
		start(&screen, tr.Stats, size)
		screen.want(t, "0 pages  0 queued")
		tr.Close()
		time.Sleep(redrawEvery)
		screen.want(t, "")
	})
}

func TestConcurrentWritesStayWhole(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var screen terminal
		b := start(&screen, func() progress.Stats { return sample(time.Now()) }, size)
		var wg sync.WaitGroup
		for range 4 {
			wg.Go(func() {
				for range 25 {
					fmt.Fprintln(b.Writer(&screen), "record")
					time.Sleep(redrawEvery / 2)
				}
			})
		}
		wg.Wait()
		b.Stop()
		screen.want(t, strings.Repeat("record\n", 99)+"record")
	})
}

func TestNoColor(t *testing.T) {
	for value, wantColor := range map[string]bool{"": true, "1": false} {
		t.Setenv("NO_COLOR", value)
		var screen terminal
		start(&screen, func() progress.Stats { return sample(time.Now()) }, size).Stop()
		if got := regexp.MustCompile(`\x1b\[\d*m`).MatchString(screen.raw.String()); got != wantColor {
			t.Errorf("NO_COLOR=%q: colour is %v", value, got)
		}
	}
}

func TestWriteErrorsAreReturned(t *testing.T) {
	b := start(io.Discard, func() progress.Stats { return progress.Stats{} }, size)
	defer b.Stop()
	r, w := io.Pipe()
	r.Close()
	if _, err := b.Writer(w).Write([]byte("x\n")); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}

func TestNothingHappensInAPipe(t *testing.T) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	b := Start(w, func() progress.Stats { panic("stats was called") })
	fmt.Fprint(b.Writer(w), "record")
	b.Stop()
	w.Close()
	if got, _ := io.ReadAll(r); string(got) != "record" {
		t.Errorf("the pipe got %q", got)
	}
}

func TestARealTerminalGetsABarUnlessItIsDumb(t *testing.T) {
	pty, err := os.OpenFile("/dev/ptmx", os.O_RDWR, 0)
	if err == nil {
		defer pty.Close()
	}
	if err != nil || !isTerminal(pty) {
		if os.Getenv("COLLYCRAWL_TEST_ALL") == "1" {
			t.Fatal("no pseudo-terminal: ", err)
		}
		t.Skip("no pseudo-terminal: ", err)
	}
	for name, want := range map[string]bool{"xterm": true, "dumb": false} {
		t.Setenv("TERM", name)
		b := Start(pty, func() progress.Stats { return progress.Stats{} })
		if got := b.Writer(pty) != io.Writer(pty); got != want {
			t.Errorf("TERM=%s: has a bar is %v", name, got)
		}
		b.Stop()
	}
}
