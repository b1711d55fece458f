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
	return (&fileReader{yield: yield, dated: func(string) {}}).read(r)
}

// A fileReader reads one file, in any format.
type fileReader struct {
	yield func(Entry) bool
	dated func(lastmod string) // is given the lastmod of the latest entry, if it has one

	count     int  // of entries so far
	isSitemap bool // if only an empty or broken one
}

func (f *fileReader) read(r io.Reader) error {
	r, err := gunzip(r)
	if err != nil {
		return err
	}
	head, r := peek.Head(toUTF8(r), headSize)
	if isMarkup(string(head)) {
		err = f.readXML(r)
	} else {
		err = f.readText(r)
	}
	if errors.Is(err, errStopped) {
		return nil
	}
	return err
}

func (f *fileReader) emit(e Entry) error {
	if f.count++; f.count > MaxEntries {
		return fmt.Errorf("more than %d entries", MaxEntries)
	}
	if !f.yield(e) {
		return errStopped
	}
	return nil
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
