package inflate

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strings"
	"unicode/utf8"
)

const (
	gzipMagic = "\x1f\x8b"
	zstdMagic = "\x28\xb5\x2f\xfd"

	// sniffSize is how much of a stream is looked at to tell its coding.
	sniffSize = 4 << 10
	// trialSize is the most that is decoded of those bytes.
	trialSize = 4 * sniffSize
)

// IsGzip reports whether a stream that starts with head is gzip. Two bytes tell.
func IsGzip(head []byte) bool {
	return bytes.HasPrefix(head, []byte(gzipMagic))
}

// actualCoding returns the coding of a stream that starts with head, or "" if it
// is plain. If head gives no sign, it returns label, so that a damaged stream
// fails with the error of its own decoder.
func actualCoding(head []byte, label string) string {
	switch {
	case bytes.HasPrefix(head, []byte(gzipMagic+"\x08")): // 8 is the only method
		return "gzip"
	case bytes.HasPrefix(head, []byte(zstdMagic)):
		return "zstd"
	case isCleanText(head):
		return ""
	case isZlibHeader(head) && decodes(head, "deflate", label):
		return "deflate"
	case label != "" && decodes(head, label, label):
		return label
	case decodes(head, "br", label):
		return "br"
	case decodes(head, "deflate", label):
		return "deflate"
	case looksPlain(head):
		return ""
	}
	return label
}

// decodes tries coding on head, since br and raw deflate have no signature.
// Other bytes often pass for the start of either, so a coding that is not the
// label must give more than it took.
func decodes(head []byte, coding, label string) bool {
	var size int64
	decoder, err := newDecoder(bytes.NewReader(head), coding)
	if err == nil {
		size, err = io.Copy(io.Discard, io.LimitReader(decoder, trialSize))
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return coding == label || size > int64(len(head))
	}
	// Other bytes can happen to spell the end of a stream, but then give little.
	return err == nil && size >= int64(len(head)/2)
}

// isCleanText reports whether head is UTF-8 without control characters. One byte
// is too little to tell: ";" is an empty br stream.
func isCleanText(head []byte) bool {
	if len(head) == sniffSize {
		head = head[:bytes.LastIndexFunc(head, func(r rune) bool { return r != utf8.RuneError })+1]
	}
	return len(head) > 1 && utf8.Valid(head) && countControls(head) == 0 && bytes.IndexByte(head, 0) < 0
}

// looksPlain reports whether head is text in any charset, or a known kind of
// file. One byte in ten of compressed data is a control character.
func looksPlain(head []byte) bool {
	if IsGzip(head) {
		return false
	}
	kind := http.DetectContentType(head)
	return countControls(head) <= len(head)/32 || kind != "application/octet-stream" && !strings.HasPrefix(kind, "text/plain")
}

// countControls leaves out white space, and the zero bytes of UTF-16.
func countControls(b []byte) int {
	count := 0
	for _, c := range b {
		if c != 0 && c < ' ' && (c < '\t' || c > '\r') {
			count++
		}
	}
	return count
}
