package collyhook

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/collycrawl/collycrawl/internal/text/inflate"
)

// mendGzip is for a program that sets Accept-Encoding itself. Colly then inflates whatever is
// labelled gzip, strictly. Its MaxBodySize counts the bytes before that, so a body that we
// handed over inflated could be cut where it was whole. Colly gets sound gzip instead.
func mendGzip(resp *http.Response) {
	label := strings.Join(resp.Header.Values("Content-Encoding"), ",")
	if !resp.Uncompressed && strings.Contains(strings.ToLower(label), "gzip") {
		resp.Body = &deflating{ReadCloser: inflate.Lazy(resp.Body, label)}
	}
}

// deflating gives the gzip of what it reads.
type deflating struct {
	io.ReadCloser
	packer *gzip.Writer
	packed bytes.Buffer
	err    error
}

func (d *deflating) Read(p []byte) (int, error) {
	if d.packer == nil {
		d.packer, _ = gzip.NewWriterLevel(&d.packed, gzip.StatelessCompression) // the level is valid
	}
	for d.packed.Len() == 0 && d.err == nil {
		if _, d.err = io.CopyN(d.packer, d.ReadCloser, 32<<10); errors.Is(d.err, io.EOF) {
			_ = d.packer.Close() // a buffer takes all
		}
	}
	if d.packed.Len() == 0 {
		return 0, d.err
	}
	return d.packed.Read(p)
}
