package render_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/collycrawl/collycrawl/extensions/render"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

func TestNewSaysWhatIsWrong(t *testing.T) {
	program, err := os.Executable()
	must(t, err)
	for want, opt := range map[string]render.Option{
		"apt-get install chromium": render.WithBrowser(filepath.Join(t.TempDir(), "none")),
		"--name=value":             render.WithBrowserArgs("no-sandbox"),
		"no network":               render.WithBrowserArgs("--no-proxy-server"),
		"no profile":               render.WithBrowserArgs("--user-data-dir=x"),
		"CSS selector":             render.WithWaitFor("p["),
		"tabs":                     render.WithTabs(0),
		"time":                     render.WithTimeout(0),
		"nil":                      render.WithAllowPost(nil),
	} {
		if _, err := render.New(render.WithBrowser(program), opt); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	if _, err := render.New(render.WithBrowser(program)); errors.Is(err, render.ErrRoot) != (os.Geteuid() == 0) {
		t.Errorf("user %d got %v", os.Geteuid(), err)
	}
}

func TestAKilledBrowserCostsNoPage(t *testing.T) {
	browser := ownBrowser(t)
	kill := func(http.ResponseWriter, *http.Request) {
		if process, err := os.FindProcess(browser.PID()); err == nil {
			_ = process.Kill()
		}
	}
	s := serve(t, testsite.Routes{"/": app(`load("/data")`), "/data": testsite.InTurn(kill, testsite.Text("data"))})
	r := newReader(t, browser)
	r.want(t, s.URL+"/", "data")
	must(t, browser.Close())
	_ = r.wantFailure(t, s.URL+"/", "closed")
}

func TestACrashedTabLeavesNothingBehind(t *testing.T) {
	dir, err := os.MkdirTemp("", "") // t.TempDir is too long for the browser's socket
	must(t, err)
	defer os.RemoveAll(dir)
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "TMPDIR"} {
		t.Setenv(name, dir)
	}
	browser := ownBrowser(t)
	s := serve(t, testsite.Routes{"/": app(`const hoard = []; for (;;) hoard.push(new Array(1e7).fill(0.5))`)})
	_ = newReader(t, browser).wantFailure(t, s.URL+"/", "crashed")
	must(t, browser.Close())
	for _, pattern := range []string{"chromedp-*", "*/Crash Reports"} {
		if left, _ := filepath.Glob(filepath.Join(dir, pattern)); left != nil {
			t.Errorf("%q is left", left)
		}
	}
}

const childVariable = "COLLYCRAWL_RENDER_CHILD"

// renderAndWait is the process that TestTheBrowserEndsWithUs kills.
func renderAndWait() {
	browser, err := render.New(render.WithBrowserArgs(os.Args[1:]...))
	if err == nil {
		page := httptest.NewRecorder()
		app(`show("text")`)(page, nil)
		resp := page.Result()
		resp.Request = httptest.NewRequest(http.MethodGet, "http://site.test/", nil)
		_, err = browser.Render(resp, nil)
	}
	fmt.Println(err)
	_, _ = io.Copy(io.Discard, os.Stdin)
	os.Exit(0)
}

func TestTheBrowserEndsWithUs(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("reads /proc")
	}
	dir, err := os.MkdirTemp("", "") // t.TempDir is too long for the browser's socket
	must(t, err)
	defer os.RemoveAll(dir)
	child := exec.Command(os.Args[0], testsite.BrowserArgs(t)...)
	child.Env = append(os.Environ(), childVariable+"=1", "TMPDIR="+dir)
	_, err = child.StdinPipe()
	must(t, err)
	out, err := child.StdoutPipe()
	must(t, err)
	must(t, child.Start())
	line, _ := bufio.NewReader(out).ReadString('\n')
	before := processesNaming(dir)
	must(t, child.Process.Kill())
	_ = child.Wait()
	if line != "<nil>\n" || before == 0 {
		t.Fatalf("the child said %q and had %d processes", line, before)
	}
	for deadline := time.Now().Add(10 * time.Second); processesNaming(dir) > 0; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%d of the browser's processes live on", processesNaming(dir))
		}
	}
}

func processesNaming(dir string) (n int) {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		if line, _ := os.ReadFile(file); strings.Contains(string(line), "--user-data-dir="+dir) {
			n++
		}
	}
	return n
}
