package render

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/chromedp"
)

// answerTime is how long the browser may take to start, or to open a tab.
const answerTime = 30 * time.Second

// The errors of New for a browser that cannot be started.
var (
	ErrNoBrowser = errors.New("found no Chromium or Chrome; install one, such as with `apt-get install chromium` " +
		"or `brew install --cask google-chrome`, or name it with --browser PATH (in Go, render.WithBrowser)")
	ErrRoot = errors.New("the browser's sandbox does not work for root; run as another user or, for sites that you trust, " +
		"turn it off with --browser-arg=--no-sandbox (in Go, render.WithBrowserArgs)")
)

// offline takes the browser's own network away. What a tab asks for is intercepted before it gets
// this far. All else is sent to a proxy whose name, like every other name and address, does not resolve.
var offline = []string{
	"--proxy-server=http://offline.invalid",
	"--proxy-bypass-list=<-loopback>", // loopback is otherwise exempt from a proxy
	"--host-resolver-rules=MAP * ^NOTFOUND",
	// WebRTC would send UDP past the proxy. Chrome reads the first flag, and its headless shell the second.
	"--webrtc-ip-handling-policy=disable_non_proxied_udp",
	"--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
	"--disable-quic",
}

// reservedFlag matches the flags that could undo offline, or the fresh profile.
var reservedFlag = regexp.MustCompile(`(?i)proxy|^host-r|webrtc|quic|^remote-debugging|^user-data-dir|^disable-web-security`)

// lean spares the work that only a person's browser needs.
var lean = []string{
	"--headless", "--mute-audio", "--window-size=1280,1024", "--enable-automation",
	"--no-first-run", "--no-default-browser-check", "--password-store=basic", "--use-mock-keychain",
	"--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-breakpad",
	"--disable-extensions", "--disable-default-apps", "--disable-component-extensions-with-background-pages",
	"--disable-gpu", "--disable-dev-shm-usage", "--block-new-web-contents",
	"--disable-background-timer-throttling", "--disable-backgrounding-occluded-windows", "--disable-renderer-backgrounding",
	"--disable-features=Translate,MediaRouter,OptimizationHints,WebRtcHideLocalIpsWithMdns,SpareRendererForSitePerProcess," +
		"WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,InitialWebUI,WebUIReloadButton,PreloadTopChromeWebUI", // each tab would start a process for its toolbar
	"--js-flags=--max-old-space-size=512",
}

func usualPlaces() []string {
	switch runtime.GOOS {
	case "darwin":
		return []string{"/Applications/Chromium.app/Contents/MacOS/Chromium", "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"}
	case "windows":
		const chrome = `Google\Chrome\Application\chrome.exe`
		return []string{
			filepath.Join(os.Getenv("ProgramFiles"), chrome), filepath.Join(os.Getenv("ProgramFiles(x86)"), chrome), filepath.Join(os.Getenv("LocalAppData"), chrome),
		}
	}
	return []string{"/snap/bin/chromium", "/opt/google/chrome/chrome"}
}

// findProgram returns the browser's program, if it is there and can be started by this user.
func (s *settings) findProgram() (path string, err error) {
	names := append([]string{"chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome"}, usualPlaces()...)
	if s.path != "" {
		names = []string{s.path}
	}
	for _, name := range names {
		if path, err = exec.LookPath(name); err == nil {
			break
		}
	}
	switch {
	case err != nil && s.path != "":
		return "", fmt.Errorf("%w: %w", err, ErrNoBrowser)
	case err != nil:
		return "", ErrNoBrowser
	case os.Geteuid() == 0 && !slices.Contains(s.args, "--no-sandbox"):
		return "", ErrRoot
	}
	return path, nil
}

// process is a running browser. Its context ends when it dies.
//
// chromedp drives it through a pipe and opens no port. The browser exits when that pipe closes, so it never outlives this program.
type process struct {
	context.Context
	// kill returns once the browser is gone and its profile is removed.
	kill  func()
	spare atomic.Pointer[blank]
}

func (s *settings) start() (*process, error) {
	dumps, err := os.MkdirTemp("", "chromedp-dumps")
	if err != nil {
		return nil, err
	}
	opts := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(s.path),
		chromedp.Flag("no-sandbox", false),              // or chromedp would add it for root
		chromedp.Env("BREAKPAD_DUMP_LOCATION=" + dumps), // or a crashed tab's memory would go to the user's own Chromium folder
	}
	for _, arg := range slices.Concat(lean, s.args, offline) {
		if name, value, hasValue := strings.Cut(arg[len("--"):], "="); hasValue {
			opts = append(opts, chromedp.Flag(name, value))
		} else {
			opts = append(opts, chromedp.Flag(name, true))
		}
	}
	allocator, stop := chromedp.NewExecAllocator(context.Background(), opts...)
	kill := func() {
		stop()
		_ = os.RemoveAll(dumps)
	}
	ctx, _ := chromedp.NewContext(allocator, chromedp.WithLogf(func(string, ...any) {}))
	defer time.AfterFunc(answerTime, kill).Stop()
	if err := chromedp.Do(ctx); err != nil {
		kill()
		return nil, fmt.Errorf("cannot start %s: %v", s.path, err) //nolint:errorlint // It may wrap context.Canceled, though no caller has cancelled.
	}
	return &process{Context: ctx, kill: kill}, nil
}

// isDead asks the browser, since its tabs can fail before its end is noticed. One that does not answer is killed.
func (p *process) isDead() bool {
	ctx, cancel := context.WithTimeout(p, answerTime)
	defer cancel()
	_, err := chromedp.CallBrowser(ctx, browser.GetVersion, cdp.Empty{})
	if err != nil {
		p.kill()
	}
	return err != nil
}
