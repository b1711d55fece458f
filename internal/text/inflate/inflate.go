// Package inflate undoes the Content-Encoding of an HTTP body.
package inflate

import (
	"bufio"
	"compress/flate"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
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

// ErrUnsupported reports a Content-Encoding that cannot be undone.
var ErrUnsupported = errors.New("unsupported Content-Encoding")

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
// Close frees the decoders and does not close r.
func Body(r io.Reader, contentEncoding string) (io.ReadCloser, error) {
	codings, unknown := parseCodings(contentEncoding)
	if len(codings) == 0 && unknown != "" {
		codings = []string{""} // a charset or junk: only the bytes can tell
	}

	if len(codings) > maxCodings {
		return nil, fmt.Errorf("%w: more than %d codings", ErrUnsupported, maxCodings)
	}
	result := &stack{Reader: r}
	for _, label := range slices.Backward(codings) {
		var head []byte
		head, result.Reader = peek.Head(result.Reader, sniffSize)
		coding := actualCoding(head, label)
		if len(head) == 0 || coding == "" {
			break
		}
		if len(result.decoders) > 0 {
			result.Reader = &innerStream{Reader: result.Reader, owner: result}
		}
		decoder, err := newDecoder(bufio.NewReader(result.Reader), coding)
		if err != nil {
			_ = result.Close()
			return nil, fmt.Errorf("reading the %s header: %w", coding, err)
		}
		result.Reader = decoder
		result.decoders = append(result.decoders, decoder)
	}
	return result, nil
}

// parseCodings returns the known codings in the order that the sender applied
// them, and one of the others.
func parseCodings(contentEncoding string) (codings []string, unknown string) {
	for coding := range strings.SplitSeq(strings.ToLower(contentEncoding), ",") {
		switch coding = strings.TrimSpace(coding); coding {
		case "", "identity":
		case "gzip", "x-gzip", "deflate", "br", "zstd":
			codings = append(codings, coding)
		default:
			unknown = coding
		}
	}
	return codings, unknown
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
		return &quietEnd{ReadCloser: io.NopCloser(brotli.NewReader(r))}, nil
	case "zstd":
		// A concurrency of 1 decodes in the caller's goroutine.
		decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return nil, err
		}
		return &quietEnd{ReadCloser: decoder.IOReadCloser()}, nil
	default:
		decoder := &gunzip{source: r}
		return io.NopCloser(decoder), decoder.startMember()
	}
}

// isZlibHeader checks the method, window size and check bits of RFC 1950.
func isZlibHeader(b []byte) bool {
	return len(b) >= 2 && b[0]&0x0f == 8 && b[0]>>4 <= 7 && (int(b[0])<<8|int(b[1]))%31 == 0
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
