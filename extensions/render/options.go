package render

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/andybalholm/cascadia"
)

const (
	defaultTabs    = 4
	defaultTimeout = 30 * time.Second
)

// An Option changes one setting of a Browser.
type Option func(*settings) error

type settings struct {
	path      string
	args      []string
	auto      bool
	waitFor   string
	allowPost []*regexp.Regexp
	tabs      int
	timeout   time.Duration
}

// WithAuto renders only the pages whose content needs it. The default is every HTML page.
func WithAuto() Option {
	return func(s *settings) error {
		s.auto = true
		return nil
	}
}

// WithBrowser names the browser's program. Without it, or with "", that is looked for on the PATH and in the usual places.
func WithBrowser(path string) Option {
	return func(s *settings) error {
		s.path = path
		return nil
	}
}

// WithBrowserArgs adds to the browser's command line, such as "--lang=de". An argument that
// could give the browser a network of its own, or a lasting profile, is an error.
func WithBrowserArgs(args ...string) Option {
	return func(s *settings) error {
		for _, arg := range args {
			flag, isFlag := strings.CutPrefix(arg, "--")
			name, _, _ := strings.Cut(flag, "=")
			switch {
			case !isFlag || name == "":
				return fmt.Errorf("the browser argument %q is not of the form --name or --name=value", arg)
			case reservedFlag.MatchString(name):
				return fmt.Errorf("the browser argument --%s is not allowed, since the browser must have no network and no profile of its own", name)
			}
		}
		s.args = append(s.args, args...)
		return nil
	}
}

// WithWaitFor takes a page for done once an element matches the CSS selector, and not when it has come
// to rest. A page in which none does fails. With "" it changes nothing.
func WithWaitFor(selector string) Option {
	return func(s *settings) error {
		if _, err := cascadia.ParseGroup(selector); err != nil && selector != "" {
			return fmt.Errorf("%q is not a CSS selector to wait for: %w", selector, err)
		}
		s.waitFor = selector
		return nil
	}
}

// WithAllowPost lets scripts send POST to the URLs that match one of the patterns. It is
// meant for an API that only reads, such as a GraphQL query. By default only GET goes out.
func WithAllowPost(patterns ...*regexp.Regexp) Option {
	return func(s *settings) error {
		if slices.Contains(patterns, nil) {
			return errors.New("a pattern for POST is nil")
		}
		s.allowPost = append(s.allowPost, patterns...)
		return nil
	}
}

// WithTabs sets how many pages are rendered at once. The default is 4.
func WithTabs(n int) Option {
	return func(s *settings) error {
		if s.tabs = n; n < 1 {
			return fmt.Errorf("the number of tabs must be positive, not %d", n)
		}
		return nil
	}
}

// WithTimeout limits the time for one page. Waiting for a tab or for a host's turn does not count. The default is 30 seconds.
func WithTimeout(limit time.Duration) Option {
	return func(s *settings) error {
		if s.timeout = limit; limit <= 0 {
			return fmt.Errorf("the time for a page must be positive, not %v", limit)
		}
		return nil
	}
}
