package sitemap

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/collycrawl/collycrawl/internal/base/textenc"
	"github.com/collycrawl/collycrawl/internal/base/urls/href"
)

// readText reads one URL a line. A file with none is not a sitemap.
func readText(r io.Reader, emit func(Entry) error) (isSitemap bool, err error) {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxLine)
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		advance, line, err := textenc.ScanLines(data, atEOF)
		if advance == len(line) && lines.Err() != nil {
			return 0, nil, lines.Err() // a cut URL would be another page's
		}
		return advance, line, err
	})
	var bad tally
	number := 1
	for ; lines.Scan(); number++ {
		switch line := textLine(lines.Text()); {
		case line == "" || line[0] == '#':
		case !href.IsAbsolute(line) || strings.Contains(line, "\t") || strings.Contains(line, " http"):
			bad.add(atLine(number, errNotURL))
		default:
			isSitemap = true
			if err := emit(Entry{URL: line}); err != nil {
				return true, atLine(number, err)
			}
		}
	}
	err = lines.Err()
	isLong := errors.Is(err, bufio.ErrTooLong)
	switch {
	case !isSitemap && (err == nil || isLong):
		return false, fmt.Errorf("%w: neither XML nor a list of URLs", errNotSitemap)
	case isLong:
		return true, atLine(number, fmt.Errorf("the line is longer than %d KiB", maxLine>>10))
	case err != nil:
		return isSitemap, atLine(number, err)
	}
	return true, bad.summary("lines")
}

var errNotURL = errors.New("not one URL")

// textLine drops a trailing comment and the quotes that a spreadsheet adds.
func textLine(line string) string {
	line, _, _ = strings.Cut(line, " #")
	line = trim(line)
	if len(line) > 1 && line[0] == '"' && line[len(line)-1] == '"' {
		return trim(line[1 : len(line)-1])
	}
	return line
}
