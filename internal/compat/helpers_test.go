package compat_test

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/collycrawl/collycrawl/internal/testsite"
)

// buildDir holds today's binary.
var buildDir string

func TestMain(m *testing.M) {
	var err error
	if buildDir, err = os.MkdirTemp("", "collycrawl-compat-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(buildDir)
	m.Run()
}

var build = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("go", "build", "-o", buildDir, "../../cmd/collycrawl").CombinedOutput()
})

// today returns the path of the command as it is now.
func today(t *testing.T) string {
	t.Helper()
	if output, err := build(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return filepath.Join(buildDir, "collycrawl")
}

// released returns the path of a release's command, in the cache of .ci/compat.
func released(t *testing.T, release string) string {
	t.Helper()
	cache := cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(os.Getenv("HOME"), ".cache"))
	path := filepath.Join(cache, "collycrawl", "built-"+release, "collycrawl")
	if _, err := os.Stat(path); err != nil {
		testsite.Missing(t, "the binary of "+release+", which .ci/compat builds from git")
	}
	return path
}

const (
	pageCount             = 24
	allRead               = "24 read"
	editedPage, addedPage = "/1", "/added"
	noLimit               = math.MaxInt32
	// hold is the Retry-After with which /busy answers its first request.
	hold = 4 * time.Second
)

// site has the pages /0 to /23, with ETags. The last four are only in its sitemap, and links make
// a tree of the others. Every page also links to /0, which a crawl that forgot it would fetch again.
type site struct {
	*httptest.Server
	testsite.Log
	t *testing.T
	// answersLeft is how many more pages are served. Later requests get no answer.
	answersLeft atomic.Int32
	// edited gives editedPage a link to addedPage.
	edited atomic.Bool
	// closed puts a maintenance page in place of every page.
	closed atomic.Bool
}

const linkedPages = pageCount - 4

func newSite(t *testing.T) *site {
	s := &site{t: t}
	s.answersLeft.Store(noLimit)
	routes := testsite.Routes{
		"/sitemap.xml": testsite.Sitemap(testsite.Numbered("/", pageCount)[linkedPages:]...),
		"/busy":        testsite.InTurn(testsite.Throttle(fmt.Sprint(hold.Seconds())), testsite.Page()),
		addedPage:      testsite.Tagged("<p>Added"),
	}
	for _, path := range testsite.Numbered("/", pageCount) {
		routes[path] = s.servePage
	}
	s.Server = httptest.NewServer(s.Record(routes))
	t.Cleanup(s.Close)
	return s
}

func (s *site) servePage(w http.ResponseWriter, r *http.Request) {
	if s.answersLeft.Add(-1) < 0 {
		w.WriteHeader(http.StatusGatewayTimeout) // for the log; it is not sent while the client waits
		<-r.Context().Done()
		return
	}
	n, _ := strconv.Atoi(r.URL.Path[1:])
	body := fmt.Sprintf(`<p>Page %d <a href="/0">home</a>`, n)
	for child := 2*n + 1; child <= 2*n+2 && child < linkedPages; child++ {
		body += fmt.Sprintf(`<a href="/%d">next</a>`, child)
	}
	if r.URL.Path == editedPage && s.edited.Load() {
		body += `<a href="` + addedPage + `">new</a>`
	}
	if s.closed.Load() {
		body = "<p>We will be back soon"
	}
	testsite.Tagged(body)(w, r)
}

// process is one run of a command. Its records go to a file, so that they can be read while it runs.
type process struct {
	t      *testing.T
	cmd    *exec.Cmd
	stdout string
	stderr bytes.Buffer
}

func start(t *testing.T, program string, args []string) *process {
	t.Helper()
	p := &process{t: t, cmd: exec.CommandContext(t.Context(), program, args...), stdout: filepath.Join(t.TempDir(), "records")}
	file, err := os.Create(p.stdout)
	must(t, err)
	defer file.Close()
	p.cmd.Stdout, p.cmd.Stderr = file, &p.stderr
	must(t, p.cmd.Start())
	return p
}

func run(t *testing.T, program string, args []string) *process {
	t.Helper()
	p := start(t, program, args)
	p.wantExit(0)
	return p
}

func (p *process) interrupt() {
	p.t.Helper()
	must(p.t, p.cmd.Process.Signal(os.Interrupt))
	p.wantExit(130)
}

func (p *process) wantExit(status int) {
	p.t.Helper()
	defer time.AfterFunc(time.Minute, func() { _ = p.cmd.Process.Kill() }).Stop()
	if err := p.cmd.Wait(); p.cmd.ProcessState.ExitCode() != status {
		p.t.Fatalf("%s ended with %v, want the status %d:\n%s", p.cmd, err, status, &p.stderr)
	}
}

func (p *process) output() []byte {
	output, err := os.ReadFile(p.stdout)
	must(p.t, err)
	return output
}

func (p *process) lines() int { return bytes.Count(p.output(), []byte("\n")) }

func (p *process) records() []testsite.Record {
	records, err := testsite.ReadRecords(p.output())
	must(p.t, err)
	return records
}

func eventually(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !happened(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("waited in vain for " + what)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
