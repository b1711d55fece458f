//go:build unix

package main

import (
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/collycrawl/collycrawl/internal/testsite"
)

// In these tests only the signal can end the wait that the command is in.

func TestCtrlCEndsAWaitFlushesAndIsExit130(t *testing.T) {
	t.Parallel()
	for signal, waits := range map[os.Signal]testsite.Routes{
		os.Interrupt: {"/0": testsite.Throttle("3600")}, syscall.SIGTERM: {"/0": stall},
	} {
		waits["/"] = testsite.Page(testsite.Numbered("/", 3)...)
		s := serve(t, waits)
		p := newProcess(t, "--progress", "--timeout", "0", "--max-retry-after", "1h", s.URL).start()
		eventually(t, "the wait", func() bool { return len(s.Arrivals().Path("/0")) > 0 })
		must(t, p.Process.Signal(signal))

		events := p.wait().exits(130).events()
		equal(t, "records", len(p.records()), 1)
		equal(t, "the summary", events[len(events)-2], event{Event: "summary", Read: 1, Queued: 3, Interrupted: true})
		equal(t, "the last line", events[len(events)-1], event{Event: "progress", Phase: "done", Read: 1, Queued: 3})
	}
}

func TestSIGTERMSavesAndEndsThoughNobodyReadsTheOutput(t *testing.T) {
	t.Parallel()
	for _, stderrToo := range []bool{false, true} {
		s := serve(t, testsite.Routes{"/": testsite.Page("/a", "/b")})
		reader, writer, err := os.Pipe()
		must(t, err)
		defer reader.Close()
		defer writer.Close()
		must(t, writer.SetWriteDeadline(time.Now().Add(time.Second)))
		if _, err := writer.Write(make([]byte, 16<<20)); !os.IsTimeout(err) {
			t.Fatal("the pipe is not full: ", err)
		}
		args := []string{"--state", t.TempDir(), s.URL}
		p := newProcess(t, args...)
		p.Stdout = writer
		if stderrToo {
			p.Stderr = writer
		}
		p.start()
		eventually(t, "the page", func() bool { return len(s.Arrivals().Pages()) > 0 })
		time.Sleep(200 * time.Millisecond) // for its record to be under way
		must(t, p.Process.Signal(syscall.SIGTERM))
		p.wait().exits(130)
		equal(t, "records of the next run", len(run(t, args...).exits(0).records()), 3)
	}
}

func TestCtrlCEndsTheReadingOfAList(t *testing.T) {
	t.Parallel()
	s := serve(t, testsite.Routes{})
	p := newProcess(t, "--urls", "-")
	stdin, err := p.StdinPipe()
	must(t, err)
	p.start()
	// This is more than a pipe holds, so it returns only once the command is reading.
	_, err = io.WriteString(stdin, s.URL+strings.Repeat("\n# comment", 200_000))
	must(t, err)
	must(t, p.Process.Signal(os.Interrupt))
	p.wait().exits(130)
	equal(t, "requests", len(s.Arrivals()), 0)
}

func TestCtrlCEndsACheck(t *testing.T) {
	t.Parallel()
	s := serve(t, testsite.Routes{"/robots.txt": stall})
	p := newProcess(t, "check", "--timeout", "0", s.URL).start()
	eventually(t, "the request", func() bool { return len(s.Arrivals()) > 0 })
	must(t, p.Process.Signal(os.Interrupt))
	equal(t, "the report", p.wait().exits(130).stdout.String(), "")
}

func TestAClosedStandardOutputStopsTheCrawlWithExitOne(t *testing.T) {
	t.Parallel()
	s := serve(t, testsite.Routes{"/": testsite.Page(testsite.Numbered("/", 50)...)})
	reader, writer, err := os.Pipe()
	must(t, err)
	must(t, reader.Close())
	defer writer.Close()
	for _, args := range [][]string{{s.URL}, {"check", s.URL}} {
		p := newProcess(t, args...)
		p.Stdout = writer
		p.start().wait().exits(1, "broken pipe")
	}
	equal(t, "pages", len(s.Arrivals().Pages()), 2)
}
