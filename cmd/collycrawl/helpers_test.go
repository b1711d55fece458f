package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/crawler"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

// With this variable set, the test binary is the command.
const commandVariable = "COLLYCRAWL_TEST_COMMAND"

func TestMain(m *testing.M) {
	// No test can look a name up, even if the code under test is wrong.
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return nil, errors.New("tests look up no names")
	}}
	if os.Getenv(commandVariable) != "" {
		limitFileSize()
		main()
	}
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if strings.HasSuffix(strings.ToUpper(name), "_PROXY") || name == "COLLYCRAWL_IGNORE_ROBOTS" || name == "COLLYCRAWL_ADMIN_TOKEN" {
			_ = os.Unsetenv(name)
		}
	}
	os.Exit(m.Run())
}

// site is a server on loopback.
type site struct {
	testsite.Log
	*httptest.Server
}

func serve(t *testing.T, handler http.Handler) *site {
	return serveBy(t, handler, (*httptest.Server).Start)
}

func serveBy(t *testing.T, handler http.Handler, start func(*httptest.Server)) *site {
	s := &site{}
	s.Server = httptest.NewUnstartedServer(s.Record(handler))
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	start(s.Server)
	t.Cleanup(s.Close)
	return s
}

func robotsTxt(lines ...string) http.HandlerFunc { return testsite.Text(strings.Join(lines, "\n")) }

// stall never answers.
func stall(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

// output may be read while the command writes to it.
type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// outcome is what a run of the command left.
type outcome struct {
	t              *testing.T
	args           []string
	status         int
	stdout, stderr output
}

func run(t *testing.T, args ...string) *outcome { return runWithInput(t, "", args...) }

func runWithInput(t *testing.T, stdin string, args ...string) *outcome {
	o := &outcome{t: t, args: args}
	o.status = (&app{stdin: strings.NewReader(stdin), stdout: &o.stdout, stderr: &o.stderr}).run(t.Context(), args)
	return o
}

// exits checks the exit status, and that standard error holds each of the words.
func (o *outcome) exits(status int, words ...string) *outcome {
	o.t.Helper()
	if o.status != status {
		o.t.Errorf("%q: exit status %d, want %d\n%s", o.args, o.status, status, &o.stderr)
	}
	holds(o.t, o.stderr.String(), words...)
	return o
}

func (o *outcome) records() []crawler.Record {
	return jsonLines[crawler.Record](o.t, o.stdout.String())
}

// event is a line of standard error under --progress.
type event struct {
	Event, Phase, Level, Message, Address string
	Read, Queued, Total                   int
	Interrupted                           bool
}

func (o *outcome) events() []event { return jsonLines[event](o.t, o.stderr.String()) }

func jsonLines[T crawler.Record | crawler.Report | event](t *testing.T, text string) (values []T) {
	t.Helper()
	for line := range strings.Lines(text) {
		var value T
		if err := json.Unmarshal([]byte(line), &value); err != nil || !strings.HasSuffix(line, "}\n") {
			t.Fatalf("not a JSON line: %q", line)
		}
		values = append(values, value)
	}
	return values
}

// process is the command as a real process.
type process struct {
	*exec.Cmd
	*outcome
}

func newProcess(t *testing.T, args ...string) process {
	self, err := os.Executable()
	must(t, err)
	p := process{exec.CommandContext(t.Context(), self, args...), &outcome{t: t, args: args}}
	p.Env = append(os.Environ(), commandVariable+"=1", "GORACE=atexit_sleep_ms=0")
	p.Stdout, p.Stderr = &p.stdout, &p.stderr
	return p
}

func (p process) start(variables ...string) process {
	p.Env = append(p.Env, variables...)
	must(p.t, p.Start())
	return p
}

func (p process) wait() *outcome {
	_ = p.Wait() // the exit status says it
	p.status = p.ProcessState.ExitCode()
	return p.outcome
}

func eventually(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !happened(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("waited in vain for ", what)
		}
	}
}

func fileWith(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// wantPaceSince counts from a moment known to be before the first request was
// sent, so that a server that is late to note an arrival cannot fail it.
func wantPaceSince(t *testing.T, since time.Time, arrivals testsite.Arrivals, interval time.Duration) {
	t.Helper()
	for i, arrival := range arrivals {
		if after := arrival.At.Sub(since); after < time.Duration(i)*interval-testsite.Tolerance {
			t.Errorf("request %d came after %v, at a pace of one in %v", i+1, after, interval)
			return
		}
	}
}

func holds(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q is not in:\n%s", word, text)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
