package collyhook

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/collycrawl/collycrawl/internal/text/inflate"
	"github.com/collycrawl/collycrawl/internal/text/peek"
)

// mendGzip is for a program that sets Accept-Encoding itself. Colly then inflates whatever is
// labelled gzip, strictly. Real gzip is left to it, since its MaxBodySize counts the bytes before that.
func mendGzip(resp *http.Response) {
	label := strings.Join(resp.Header.Values("Content-Encoding"), ",")
	if resp.Uncompressed || !strings.Contains(strings.ToLower(label), "gzip") {
		return
	}
	body := peek.NewBody(resp.Body)
	if start, _ := body.Peek(2); !inflate.IsGzip(start) || strings.Contains(label, ",") { // the reader meets any error in its place
		resp.Body, resp.Uncompressed = inflate.Lazy(body, label), true
		return
	}
	trimmed := &trimmedGzip{Closer: body}
	trimmed.source = bufio.NewReader(io.TeeReader(body, &trimmed.taken))
	resp.Body = trimmed
}

// trimmedGzip passes gzip on as it was sent, less any other bytes after it. Only decoding it shows where it ends.
type trimmedGzip struct {
	io.Closer
	source *bufio.Reader
	taken  bytes.Buffer // by source, and not passed on yet
	member *gzip.Reader
	err    error
}

func (g *trimmedGzip) Read(p []byte) (int, error) {
	for g.taken.Len() == g.source.Buffered() && g.err == nil {
		g.err = g.decodeMore()
	}
	if decoded := g.taken.Len() - g.source.Buffered(); decoded > 0 {
		return g.taken.Read(p[:min(len(p), decoded)])
	}
	return 0, g.err
}

func (g *trimmedGzip) decodeMore() (err error) {
	if g.member == nil {
		if magic, err := g.source.Peek(2); !inflate.IsGzip(magic) {
			return cmp.Or(err, io.EOF)
		}
		if g.member, err = gzip.NewReader(g.source); err != nil {
			return err
		}
		g.member.Multistream(false)
	}
	if _, err = io.CopyN(io.Discard, g.member, 32<<10); errors.Is(err, io.EOF) {
		g.member, err = nil, nil
	}
	return err
}
