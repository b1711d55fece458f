package sitemap

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/net/html/charset"

	"github.com/collycrawl/collycrawl/internal/text/href"
	"github.com/collycrawl/collycrawl/internal/text/inflate"
	"github.com/collycrawl/collycrawl/internal/text/peek"
	"github.com/collycrawl/collycrawl/internal/text/textenc"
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

var errTooLarge = fmt.Errorf("the file is larger than %d MiB", MaxSize>>20)

// gunzip undoes gzip, which a server may apply to a file that has it already.
// Every layer is held to MaxSize.
func gunzip(r io.Reader) (io.Reader, error) {
	for layers := 0; ; layers++ {
		start, whole := peek.Head(inflate.Limit(r, MaxSize, errTooLarge), 2)
		if !inflate.IsGzip(start) {
			return whole, nil
		}
		if layers == maxGzipLayers {
			return nil, fmt.Errorf("compressed more than %d times", maxGzipLayers)
		}
		var err error
		if r, err = inflate.Body(whole, "gzip"); err != nil {
			return nil, err
		}
	}
}

var declaration = regexp.MustCompile(`(?i)<\?xml\s[^>]*encoding\s*=\s*["']?([\w:.-]+)`)

// toUTF8 follows a declaration only for charsets that textenc cannot recognise:
// files are often saved again in another encoding with the old label left in.
func toUTF8(r io.Reader) io.Reader {
	head, r := peek.Head(r, 1024)
	if m := declaration.FindSubmatch(head); m != nil && !bytes.HasPrefix(head, []byte("\ufeff")) {
		switch encoding, name := charset.Lookup(string(m[1])); name {
		case "", "utf-8", "utf-16le", "utf-16be", "windows-1252", "replacement":
		default:
			return encoding.NewDecoder().Reader(r)
		}
	}
	return textenc.NewReader(r)
}

// readText reads one URL a line. A file with none is not a sitemap.
func (f *fileReader) readText(r io.Reader) error {
	lines := textenc.NewLineReader(r, maxLine)
	var bad errorCount
	for {
		line, err := lines.Next()
		line = textLine(line)
		atEnd, isLong := errors.Is(err, io.EOF), errors.Is(err, textenc.ErrLongLine)
		switch {
		case !f.isSitemap && (atEnd || isLong):
			return fmt.Errorf("%w: neither XML nor a list of URLs", errNotSitemap)
		case atEnd:
			return bad.summary("lines")
		case isLong:
			return atLine(lines.Number, fmt.Errorf("the line is longer than %d KiB", maxLine>>10))
		case err != nil:
			return atLine(lines.Number, err) // a cut URL would be another page's
		case line == "" || line[0] == '#':
		case !href.IsAbsolute(line) || strings.Contains(line, "\t") || strings.Contains(line, " http"):
			bad.add(atLine(lines.Number, errors.New("not one URL")))
		default:
			f.isSitemap = true
			if err := f.emit(Entry{URL: line}); err != nil {
				return atLine(lines.Number, err)
			}
		}
	}
}

// textLine drops a trailing comment and the quotes that a spreadsheet adds.
func textLine(line string) string {
	line, _, _ = strings.Cut(line, " #")
	line = trim(line)
	if len(line) > 1 && line[0] == '"' && line[len(line)-1] == '"' {
		return trim(line[1 : len(line)-1])
	}
	return line
}
