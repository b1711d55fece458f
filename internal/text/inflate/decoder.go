package inflate

import (
	"bufio"
	"cmp"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
)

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
