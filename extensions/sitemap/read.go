package sitemap

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode"

	"github.com/collycrawl/collycrawl/internal/text/href"
	"github.com/collycrawl/collycrawl/internal/text/peek"
)

// An Entry is one URL that a sitemap lists.
type Entry struct {
	// URL is unescaped and trimmed, but not checked: it is the site's own text,
	// and may be relative.
	URL string
	// Sitemap says that URL names another sitemap, not a page.
	Sitemap bool
}

var (
	errNotSitemap = errors.New("not a sitemap")
	errStopped    = errors.New("stopped by the caller")
)

// Read streams the entries of one sitemap to yield, until yield returns false.
// It tells a urlset, an index, RSS, Atom, plain text and gzip apart by content.
//
// If the file is broken or reaches a limit, the entries yielded so far are
// sound, and the error names the cause and the line.
func Read(r io.Reader, yield func(Entry) bool) error {
	_, err := read(r, func(string) {}, yield)
	return err
}

// read also reports whether r was a sitemap, if only an empty or broken one.
// dated is given the lastmod of the latest entry, if it has one.
func read(r io.Reader, dated func(lastmod string), yield func(Entry) bool) (isSitemap bool, err error) {
	r, err = gunzip(r)
	if err != nil {
		return false, err
	}
	count := 0
	emit := func(e Entry) error {
		count++
		if count > MaxEntries {
			return fmt.Errorf("more than %d entries", MaxEntries)
		}
		if !yield(e) {
			return errStopped
		}
		return nil
	}
	head, r := peek.Head(toUTF8(r), headSize)
	if isMarkup(string(head)) {
		isSitemap, err = readXML(r, emit, dated)
	} else {
		isSitemap, err = readText(r, emit)
	}
	if errors.Is(err, errStopped) {
		err = nil
	}
	return isSitemap, err
}

// headSize is how much of a file is searched for markup.
const headSize = 16 << 10

var tagStart = regexp.MustCompile(`<(?:[!?]|[A-Za-z][\w:.-]*(?:\s|/?>))`)

// isMarkup reports whether a tag comes before the first line that is a URL.
func isMarkup(head string) bool {
	for line := range strings.FieldsFuncSeq(head, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if href.IsAbsolute(textLine(line)) {
			return false
		}
		if !strings.HasPrefix(line, "#") && tagStart.MatchString(line+"\n") {
			return true
		}
	}
	return len(head) == headSize && trim(head) == ""
}

func trim(s string) string {
	return strings.TrimFunc(s, func(r rune) bool {
		return r <= ' ' || r > unicode.MaxASCII && (unicode.IsSpace(r) || unicode.Is(unicode.Cf, r))
	})
}

func atLine(line int, err error) error { return fmt.Errorf("line %d: %w", line, err) }
