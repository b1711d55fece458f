// Package inflate undoes the Content-Encoding of an HTTP body.
package inflate

import (
	"bufio"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"github.com/collycrawl/collycrawl/internal/base/safetext"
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

// ErrUnsupported reports a Content-Encoding that NewReader cannot undo.
var ErrUnsupported = errors.New("unsupported Content-Encoding")

// NewReader returns the content of r with contentEncoding undone: gzip, x-gzip,
// deflate (zlib or raw), br, zstd, identity, nothing, or a list of up to three.
// An empty r is empty in every encoding.
//
// The output can be far larger than the input, so callers must bound it.
// Close frees the decoders and does not close r.
func NewReader(r io.Reader, contentEncoding string) (io.ReadCloser, error) {
	codings, err := parseCodings(contentEncoding)
	if err != nil {
		return nil, err
	}
	result := &stack{Reader: r}
	for _, coding := range slices.Backward(codings) {
		if len(result.decoders) > 0 {
			result.Reader = &innerStream{Reader: result.Reader, owner: result}
		}
		source := bufio.NewReader(result.Reader)
		var decoder io.ReadCloser
		if _, err = source.Peek(1); err == nil {
			decoder, err = newDecoder(source, coding)
		} else if errors.Is(err, io.EOF) {
			decoder, err = io.NopCloser(source), nil
		}
		if err != nil {
			_ = result.Close()
			return nil, fmt.Errorf("undoing Content-Encoding %s: %w", coding, err)
		}
		result.Reader = decoder
		result.decoders = append(result.decoders, decoder)
	}
	return result, nil
}

// parseCodings returns the codings in the order that the sender applied them.
func parseCodings(contentEncoding string) ([]string, error) {
	var codings []string
	for coding := range strings.SplitSeq(contentEncoding, ",") {
		switch coding = strings.ToLower(strings.TrimSpace(coding)); coding {
		case "", "identity":
		case "gzip", "x-gzip", "deflate", "br", "zstd":
			if codings = append(codings, coding); len(codings) > maxCodings {
				return nil, fmt.Errorf("%w: more than %d codings", ErrUnsupported, maxCodings)
			}
		default:
			return nil, fmt.Errorf("%w %q", ErrUnsupported, safetext.Clean(coding, 40))
		}
	}
	return codings, nil
}

func newDecoder(r *bufio.Reader, coding string) (io.ReadCloser, error) {
	switch coding {
	case "deflate":
		// The standard says zlib, but some servers send the bare stream.
		if start, _ := r.Peek(2); isZlibHeader(start) {
			return zlib.NewReader(r)
		}
		return flate.NewReader(r), nil
	case "br":
		return io.NopCloser(brotli.NewReader(r)), nil
	case "zstd":
		// A concurrency of 1 decodes in the caller's goroutine.
		decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	default:
		return gzip.NewReader(r)
	}
}

// isZlibHeader checks the method, window size and check bits of RFC 1950.
func isZlibHeader(b []byte) bool {
	return len(b) == 2 && b[0]&0x0f == 8 && b[0]>>4 <= 7 && (int(b[0])<<8|int(b[1]))%31 == 0
}

// stack reads from the last of its decoders and closes them all.
type stack struct {
	io.Reader
	decoders []io.Closer
	overrun  error // kept here, since zstd reports it as an early end
}

func (s *stack) Read(p []byte) (int, error) {
	n, err := s.Reader.Read(p)
	if err != nil && s.overrun != nil {
		err = s.overrun
	}
	return n, err
}

func (s *stack) Close() error {
	for _, decoder := range s.decoders {
		_ = decoder.Close() // only repeats an error that Read has returned
	}
	s.decoders = nil
	return nil
}

// innerStream fails after maxInnerSize bytes.
type innerStream struct {
	io.Reader
	owner *stack
	size  int
}

func (s *innerStream) Read(p []byte) (int, error) {
	if s.size > maxInnerSize {
		s.owner.overrun = fmt.Errorf("a nested Content-Encoding holds more than %d MiB", maxInnerSize>>20)
		return 0, s.owner.overrun
	}
	n, err := s.Reader.Read(p)
	s.size += n
	return n, err
}
