package progress

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/collycrawl/collycrawl/internal/text/safetext"
	"github.com/collycrawl/collycrawl/internal/text/textenc"
)

// maxLineBytes bounds a Reader's memory. Only log lines are ever this long.
const maxLineBytes = 1 << 20

// ErrVersion reports a progress line in a version that this package does not know.
var ErrVersion = errors.New("unknown version")

// Reader reads the progress lines in a stream, such as a crawler's standard
// error. It passes over unknown fields, other events, text that is not JSON
// and lines of more than 1 MiB.
type Reader struct {
	lines *textenc.LineReader
}

// NewReader returns a Reader of r, which is UTF-8 or, after a byte order mark,
// UTF-16.
func NewReader(r io.Reader) *Reader {
	return &Reader{textenc.NewLineReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxLineBytes+1)}
}

// Next returns the next progress line as soon as it arrives, or io.EOF at the
// end. A progress line that cannot be understood gives an error with its line
// number, wrapping [ErrVersion] if that is the cause; Next may then be called
// again for the lines after it.
func (r *Reader) Next() (Line, error) {
	for {
		text, err := r.lines.Next()
		if errors.Is(err, textenc.ErrLongLine) {
			continue
		}
		// A line that an error cut short is still parsed. The next read gives the error again.
		if err != nil && text == "" {
			return Line{}, err
		}
		line, found, err := parseLine([]byte(text))
		if err != nil {
			return Line{}, fmt.Errorf("progress: line %d: %w", r.lines.Number, err)
		}
		if found {
			return line, nil
		}
	}
}

func parseLine(text []byte) (line Line, found bool, err error) {
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	// The version is read first, because in another version the fields may have other types.
	var head struct {
		Event string          `json:"event"`
		V     json.RawMessage `json:"v"`
	}
	if ours := json.Unmarshal(text, &head) == nil && head.Event == eventName; !ours {
		return line, false, nil
	}
	if v := cmp.Or(string(head.V), "(none given)"); v != strconv.Itoa(version) {
		return line, true, fmt.Errorf("%w %s; this reader knows version %d", ErrVersion, safetext.Clean(v, 20), version)
	}
	err = json.Unmarshal(text, &line)
	return line, true, err
}
