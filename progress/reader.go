package progress

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/collycrawl/collycrawl/internal/base/safetext"
)

// maxLineBytes bounds a Reader's memory. Only log lines are ever this long.
const maxLineBytes = 1 << 20

// ErrVersion reports a progress line in a version other than [Version].
var ErrVersion = errors.New("unknown version")

// Reader reads the progress lines in a stream, such as a crawler's standard
// error. It passes over unknown fields, other events, text that is not JSON
// and lines of more than 1 MiB.
type Reader struct {
	in      *bufio.Reader
	text    []byte
	number  int  // of the line in text
	afterCR bool // a line feed that comes next ends no new line
}

// NewReader returns a Reader of r, which is UTF-8 or, after a byte order mark,
// UTF-16.
func NewReader(r io.Reader) *Reader {
	return &Reader{in: bufio.NewReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))}
}

// Next returns the next progress line as soon as it arrives, or io.EOF at the
// end. A progress line that cannot be understood gives an error with its line
// number, wrapping [ErrVersion] if that is the cause; Next may then be called
// again for the lines after it.
func (r *Reader) Next() (Line, error) {
	for {
		if err := r.readLine(); err != nil {
			return Line{}, err
		}
		line, found, err := parseLine(r.text)
		if err != nil {
			return Line{}, fmt.Errorf("progress: line %d: %w", r.number, err)
		}
		if found {
			return line, nil
		}
	}
}

// readLine puts the next line in r.text, cut just past maxLineBytes.
func (r *Reader) readLine() error {
	r.text = r.text[:0]
	r.number++
	for {
		b, err := r.in.ReadByte()
		if err != nil {
			if len(r.text) > 0 {
				return nil // the error comes again on the next call
			}
			return err
		}
		restOfCRLF := r.afterCR && b == '\n'
		r.afterCR = b == '\r'
		switch {
		case restOfCRLF:
		case b == '\r', b == '\n':
			return nil
		case len(r.text) <= maxLineBytes:
			r.text = append(r.text, b)
		}
	}
}

func parseLine(text []byte) (line Line, found bool, err error) {
	if len(text) > maxLineBytes {
		return line, false, nil
	}
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	// The version is read first, since another may give fields other types.
	var head struct {
		Event string          `json:"event"`
		V     json.RawMessage `json:"v"`
	}
	if ours := json.Unmarshal(text, &head) == nil && head.Event == eventName; !ours {
		return line, false, nil
	}
	if v := string(head.V); v != strconv.Itoa(Version) {
		if v == "" {
			v = "(none given)"
		}
		return line, true, fmt.Errorf("%w %s; this reader knows version %d", ErrVersion, safetext.Clean(v, 20), Version)
	}
	err = json.Unmarshal(text, &line)
	return line, true, err
}
