package sitemap

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/collycrawl/collycrawl/internal/text/href"
	"github.com/collycrawl/collycrawl/internal/text/textenc"
)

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
