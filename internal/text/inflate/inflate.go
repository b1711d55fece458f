// Package inflate undoes the Content-Encoding of an HTTP body.
package inflate

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"github.com/collycrawl/collycrawl/internal/text/peek"
)

const (
	// maxCodings bounds the decoders, and so the memory, that one body can ask for.
	maxCodings = 3
	// maxInnerSize bounds a compressed stream inside another, which could
	// otherwise run on for terabytes without giving the caller a byte to count.
	maxInnerSize = 64 << 20
	// maxZstdWindow is the largest window that HTTP allows (RFC 9659).
	maxZstdWindow = 8 << 20
)

var errInnerTooLarge = fmt.Errorf("a nested Content-Encoding holds more than %d MiB", maxInnerSize>>20)

// Body returns the content of an HTTP body with contentEncoding undone: gzip,
// x-gzip, deflate (zlib or raw), br, zstd, or a list of up to three. With no
// contentEncoding, or identity, r is left alone.
//
// Where the label is plainly wrong, the first 4 KiB of r decide, and Body waits
// for them. Bytes after the end of a compressed stream are ignored. A stream that
// is cut or corrupt is an error, from Body or from Read.
//
// net/http inflates gzip itself, strictly, unless the request sets Accept-Encoding.
// The output can be far larger than the input, so callers must bound it.
func Body(r io.Reader, contentEncoding string) (io.Reader, error) {
	labels := parseCodings(contentEncoding)
	if len(labels) > maxCodings {
		return nil, fmt.Errorf("the Content-Encoding has more than %d codings", maxCodings)
	}
	for i, label := range slices.Backward(labels) {
		head, whole := peek.Head(r, sniffSize)
		coding := actualCoding(head, label)
		if len(head) == 0 || coding == "" {
			return whole, nil
		}
		if i < len(labels)-1 {
			whole = Limit(whole, maxInnerSize, errInnerTooLarge)
		}
		var err error
		if r, err = newDecoder(whole, coding); err != nil {
			return nil, fmt.Errorf("reading the %s header: %w", coding, err)
		}
	}
	return r, nil
}

// Start returns at most limit bytes of the content of a body that is in memory, or body itself if
// header names no Content-Encoding. A body that is cut off or damaged counts as far as it goes.
func Start(header http.Header, body []byte, limit int64) []byte {
	encoding := strings.Join(header["Content-Encoding"], ",")
	if encoding == "" {
		return body
	}
	content, err := Body(bytes.NewReader(body), encoding)
	if err != nil {
		return body
	}
	start, _ := io.ReadAll(io.LimitReader(content, limit))
	return start
}

// parseCodings returns the known codings in the order that the sender applied them.
// If there are only others, such as a charset, it returns one "", so that the bytes decide.
func parseCodings(contentEncoding string) []string {
	var known, unknown []string
	for coding := range strings.SplitSeq(strings.ToLower(contentEncoding), ",") {
		switch coding = strings.TrimSpace(coding); coding {
		case "", "identity":
		case "gzip", "x-gzip", "deflate", "br", "zstd":
			known = append(known, coding)
		default:
			unknown = []string{""}
		}
	}
	if known == nil {
		return unknown
	}
	return known
}

// Limit returns a reader that fails with tooLarge after limit bytes of r, where
// io.LimitReader would pretend that r had ended.
func Limit(r io.Reader, limit int64, tooLarge error) io.Reader {
	return limited{http.MaxBytesReader(nil, io.NopCloser(r), limit), tooLarge}
}

type limited struct {
	io.Reader
	tooLarge error
}

func (l limited) Read(p []byte) (int, error) {
	n, err := l.Reader.Read(p)
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		err = l.tooLarge
	}
	return n, err
}

// newDecoder returns a decoder that needs no closing.
func newDecoder(compressed io.Reader, coding string) (io.Reader, error) {
	r := bufio.NewReader(compressed)
	switch coding {
	case "deflate":
		// The standard says zlib, but some servers send the bare stream.
		if start, _ := r.Peek(2); isZlibHeader(start) {
			return zlib.NewReader(r)
		}
		return flate.NewReader(r), nil
	case "br":
		return &quietEnd{Reader: brotli.NewReader(r), source: r}, nil
	case "zstd":
		// A concurrency of 1 decodes in the caller's goroutine.
		decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		return &quietEnd{Reader: decoder, source: r}, err
	default:
		decoder := &gunzip{source: r}
		return decoder, decoder.startMember()
	}
}

// isZlibHeader checks the method, window size and check bits of RFC 1950.
func isZlibHeader(b []byte) bool {
	return len(b) >= 2 && b[0]&0x0f == 8 && b[0]>>4 <= 7 && (int(b[0])<<8|int(b[1]))%31 == 0
}

// gunzip joins gzip members, and ends quietly at other bytes after them, such
// as a line break or a cache's note.
type gunzip struct {
	source *bufio.Reader
	member gzip.Reader
}

func (g *gunzip) startMember() error {
	err := g.member.Reset(g.source)
	g.member.Multistream(false)
	return err
}

func (g *gunzip) Read(p []byte) (int, error) {
	for {
		n, err := g.member.Read(p)
		if !errors.Is(err, io.EOF) {
			return n, err
		}
		if magic, err := g.source.Peek(len(gzipMagic)); !IsGzip(magic) {
			return n, cmp.Or(err, io.EOF)
		}
		if err := g.startMember(); err != nil || n > 0 {
			return n, err
		}
	}
}

// quietEnd ignores bytes after the end of a br or zstd stream that has given some content.
type quietEnd struct {
	io.Reader
	source  *bufio.Reader
	started bool
}

func (q *quietEnd) Read(p []byte) (int, error) {
	n, err := q.Reader.Read(p)
	q.started = q.started || n > 0
	if errors.Is(err, io.ErrUnexpectedEOF) { // zstd says this whatever ended its source
		if _, cause := q.source.Peek(1); cause != nil && !errors.Is(cause, io.EOF) {
			return n, cause
		}
	}
	// Package brotli does not export its error.
	if q.started && err != nil && (errors.Is(err, zstd.ErrMagicMismatch) || err.Error() == "brotli: excessive input") {
		err = io.EOF
	}
	return n, err
}
