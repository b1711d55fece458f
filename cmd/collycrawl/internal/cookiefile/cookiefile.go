// Package cookiefile reads the Netscape cookie file that curl, wget and browsers'
// exporters write. No error quotes the file, whose values are secrets.
package cookiefile

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/collycrawl/collycrawl/internal/text/textenc"
)

// maxLine is far above the 4 KB that browsers allow a cookie.
const maxLine = 1 << 20

// ErrJSON reports the other format that browsers' exporters offer.
var ErrJSON = errors.New("this is JSON; export the cookies again in Netscape (cookies.txt) format")

// ErrNoCookies reports a file that is empty but for comments, as a failed export leaves.
var ErrNoCookies = errors.New("the file holds no cookies")

func atLine(line int, err error) error { return fmt.Errorf("line %d: %w", line, err) }

// A Summary says what became of a file's cookies.
type Summary struct {
	// Loaded counts the cookies that were given to the jar.
	Loaded int
	// Expired counts those left out because their time has passed.
	Expired int
	// Skipped names the cookies that net/http cannot send whole. A browser's
	// export often has a few, which should not stop the rest.
	Skipped []error
}

// Load reads a cookie file into jar, each cookie with its own domain, host-only
// flag, path, secure flag and expiry. After an error the jar is unchanged. The error
// names a line, or is ErrNoCookies or that of r.
func Load(jar http.CookieJar, r io.Reader) (Summary, error) {
	entries, err := readEntries(r)
	if err != nil {
		return Summary{}, err
	}
	if len(entries) == 0 {
		return Summary{}, ErrNoCookies
	}
	var summary Summary
	now := time.Now()
	for _, e := range entries {
		if !e.cookie.Expires.IsZero() && !e.cookie.Expires.After(now) {
			summary.Expired++
			continue
		}
		if err := checkSendable(e.cookie); err != nil {
			summary.Skipped = append(summary.Skipped, atLine(e.line, err))
			continue
		}
		for _, origin := range e.origins {
			jar.SetCookies(origin, []*http.Cookie{e.cookie})
		}
		summary.Loaded++
	}
	return summary, nil
}

func readEntries(r io.Reader) ([]entry, error) {
	lines := textenc.NewLineReader(textenc.NewReader(r), maxLine)
	var entries []entry
	for {
		line, err := lines.Next()
		switch {
		case errors.Is(err, io.EOF):
			return entries, nil
		case errors.Is(err, textenc.ErrLongLine):
			return nil, atLine(lines.Number, errors.New("the line is too long for a Netscape cookie file"))
		case err != nil:
			return nil, err
		}
		// Files that were joined have a byte order mark in the middle.
		line = strings.TrimLeft(line, " \t\uFEFF\u00A0")
		line, httpOnly := strings.CutPrefix(line, "#HttpOnly_")
		if line == "" || line[0] == '#' {
			continue
		}
		e, err := parseLine(line)
		if err != nil {
			return nil, atLine(lines.Number, err)
		}
		e.line, e.cookie.HttpOnly = lines.Number, httpOnly
		entries = append(entries, e)
	}
}

// checkSendable refuses what net/http would cut characters from, and complain of in the standard log.
// Its own errors quote a byte of the value.
func checkSendable(c *http.Cookie) error {
	switch {
	case (&http.Cookie{Name: c.Name}).Valid() != nil:
		return errors.New("the cookie's name is empty or has a character that cannot be sent")
	case (&http.Cookie{Name: c.Name, Value: c.Value}).Valid() != nil:
		return errors.New("the cookie's value has a quote, backslash, semicolon or other character that cannot be sent")
	}
	return nil
}
