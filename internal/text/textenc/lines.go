package textenc

import (
	"bufio"
	"errors"
	"io"
	"strings"
)

// ToLF turns each CRLF and lone CR into LF. Text with no CR is not copied.
func ToLF(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}

// ErrLongLine reports a line that reaches a LineReader's limit.
var ErrLongLine = errors.New("the line is too long")

// A LineReader reads lines that end in LF, CRLF or a lone CR. Unlike a
// bufio.Scanner it can go on after a long line, and tells a whole line from one
// that an error cut short.
type LineReader struct {
	// Number counts from 1. It is that of the line that Next last read or failed in.
	Number int

	in       *bufio.Reader
	limit    int
	line     []byte
	afterCR  bool // a line feed that comes next ends no new line
	skipping bool // the rest of a long line comes next
}

// NewLineReader returns a reader of lines that are shorter than limit bytes.
func NewLineReader(r io.Reader, limit int) *LineReader {
	return &LineReader{in: bufio.NewReader(r), limit: limit}
}

// Next returns a line as soon as it has arrived, or io.EOF after the last. With
// a read error it returns the part of the line before it. After ErrLongLine,
// the next call gives the line that follows the long one.
func (r *LineReader) Next() (string, error) {
	r.Number++
	r.line = r.line[:0]
	for len(r.line) < r.limit {
		b, err := r.in.ReadByte()
		if errors.Is(err, io.EOF) && len(r.line) > 0 {
			return string(r.line), nil
		}
		if err != nil {
			return string(r.line), err
		}
		restOfCRLF := r.afterCR && b == '\n'
		r.afterCR = b == '\r'
		switch {
		case restOfCRLF:
		case r.skipping:
			r.skipping = b != '\r' && b != '\n'
		case b == '\r', b == '\n':
			return string(r.line), nil
		default:
			r.line = append(r.line, b)
		}
	}
	r.skipping = true
	return "", ErrLongLine
}
