// Package textenc decodes the unlabelled text files whose encodings the manual
// promises to recognise: robots.txt, sitemaps and lists of URLs.
//
// It knows UTF-8, UTF-16 with or without a byte order mark, and UTF-32 with
// one. The mark is dropped. In 8-bit text, each byte that is not part of valid
// UTF-8 is read as Windows-1252, which covers Latin-1.
package textenc

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"

	"github.com/collycrawl/collycrawl/internal/text/peek"
)

// sampleSize is how many bytes are looked at to tell the encoding.
const sampleSize = 1024

// Decode returns data as valid UTF-8.
func Decode(data []byte) string {
	// These decoders replace what they cannot read, and never fail.
	text, _, _ := transform.Bytes(decoderFor(data[:min(len(data), sampleSize)]), data)
	return string(text)
}

// NewReader returns a reader that gives what Decode would give for all of r. It
// waits for 1 KiB of r, or the end. An error from r comes after the text before it.
func NewReader(r io.Reader) io.Reader {
	sample, r := peek.Head(r, sampleSize)
	return transform.NewReader(r, decoderFor(sample))
}

func decoderFor(sample []byte) transform.Transformer {
	if bytes.HasPrefix(sample, []byte("\xFF\xFE\x00\x00")) || bytes.HasPrefix(sample, []byte("\x00\x00\xFE\xFF")) {
		return utf32.UTF32(utf32.BigEndian, utf32.UseBOM).NewDecoder()
	}
	return transform.Chain(unicode.BOMOverride(unmarkedUTF16(sample)), lenientUTF8{})
}

// unmarkedUTF16 returns a UTF-16 decoder if a quarter of sample's characters have
// the zero half of ASCII, so that a stray NUL in 8-bit text is not enough.
func unmarkedUTF16(sample []byte) transform.Transformer {
	var little, big int
	for i := 0; i+1 < len(sample); i += 2 {
		switch first, second := sample[i], sample[i+1]; {
		case first != 0 && second == 0:
			little++
		case first == 0 && second != 0:
			big++
		}
	}
	switch {
	case max(little, big) < max(2, len(sample)/2/4):
		return transform.Nop
	case big > little:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder()
	}
	return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder()
}

// lenientUTF8 passes UTF-8 through and reads every other byte as Windows-1252.
// It decides byte by byte, because a stream's first accent may come at any point.
type lenientUTF8 struct{ transform.NopResetter }

func (lenientUTF8) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	if len(src) <= len(dst) && utf8.Valid(src) {
		return copy(dst, src), len(src), nil
	}
	for read < len(src) {
		r, size := utf8.DecodeRune(src[read:])
		if r == utf8.RuneError && size == 1 {
			if !atEOF && !utf8.FullRune(src[read:]) {
				return written, read, transform.ErrShortSrc
			}
			r = charmap.Windows1252.DecodeByte(src[read])
		}
		if written+utf8.RuneLen(r) > len(dst) {
			return written, read, transform.ErrShortDst
		}
		written += utf8.EncodeRune(dst[written:], r)
		read += size
	}
	return written, read, nil
}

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
