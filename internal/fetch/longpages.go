package fetch

import (
	"bytes"
	"io"
	"net/http"
)

// shortPage is how much of a body the steps read without asking. Most pages end within it.
const shortPage = 64 << 10

// askBeforeLongRead gives the reader of a page a say before the steps above download much of it.
func askBeforeLongRead(h *hop, req *http.Request, next rest) (*http.Response, error) {
	resp, err := next.RoundTrip(req)
	if err == nil && h.LongRead != nil {
		start := *resp
		resp.Body = &askingBody{ReadCloser: resp.Body, ask: func(magic []byte) error {
			start.Body = io.NopCloser(bytes.NewReader(magic))
			return h.LongRead(&start, h.Findings)
		}}
	}
	return resp, err
}

// askingBody calls ask once, before it goes on past shortPage bytes.
type askingBody struct {
	io.ReadCloser
	ask   func(magic []byte) error
	magic [2]byte // the first bytes, which tell whether it is gzip
	read  int
	err   error
}

func (b *askingBody) Read(p []byte) (int, error) {
	if b.ask != nil && b.read >= shortPage {
		b.ask, b.err = nil, b.ask(b.magic[:])
	}
	if b.err != nil {
		return 0, b.err
	}
	n, err := b.ReadCloser.Read(p)
	copy(b.magic[min(b.read, len(b.magic)):], p[:n])
	b.read += n
	return n, err
}
