package inflate

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"errors"
	"io"

	"github.com/klauspost/compress/zstd"
)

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

// quietEnd does the same for a br or zstd decoder that has given some content.
type quietEnd struct {
	io.ReadCloser
	started bool
}

func (q *quietEnd) Read(p []byte) (int, error) {
	n, err := q.ReadCloser.Read(p)
	q.started = q.started || n > 0
	// Package brotli does not export its error.
	if q.started && err != nil && (errors.Is(err, zstd.ErrMagicMismatch) || err.Error() == "brotli: excessive input") {
		err = io.EOF
	}
	return n, err
}
