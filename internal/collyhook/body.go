package collyhook

import (
	"io"
	"net/http"
	"strings"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/internal/text/peek"
)

// visitBody is a page's body as Colly gets it.
//
// Colly's io.ReadAll allocates two and a half times a page's size, which is most of
// a crawl's garbage. An HTML page is in memory already, since its meta tags were
// checked. So if Colly would leave its bytes as they are, it is given none, and our
// OnResponse, which runs before all others, puts them in.
type visitBody struct {
	io.ReadCloser
	hook  *Hook
	visit *visit
	resp  *http.Response
	read  bool
}

func (b *visitBody) Read(p []byte) (int, error) {
	// Not before the first Read, since OnResponseHeaders may change what Colly does with it.
	if held, ok := b.ReadCloser.(*peek.Body); ok && !b.read && b.passesUnchanged() {
		b.visit.body = held.TakeWhole(b.visit.options.ScanLimit) // which is MaxBodySize
	}
	b.read = true
	return b.ReadCloser.Read(p)
}

// passesUnchanged reports whether Colly would give the body straight to OnResponse:
// not store it, inflate it, convert its charset or give it to OnError.
func (b *visitBody) passesUnchanged() bool {
	v, header := b.visit, b.resp.Header
	contentType := strings.ToLower(header.Get("Content-Type"))
	inflates := header.Get("Content-Encoding") != "" || strings.HasSuffix(strings.ToLower(v.request.URL.Path), ".xml.gz")
	isUTF8 := contentType == "text/html; charset=utf-8" || contentType == "text/html;charset=utf-8" || contentType == "text/html" && !v.collector.DetectCharset
	return b.resp.StatusCode == http.StatusOK && !v.cached && !inflates && isUTF8 && v.request.ResponseCharacterEncoding == ""
}

// restoreBody gives r the bytes that were kept from Colly, if any.
func (v *visit) restoreBody(r *colly.Response) {
	if v.body != nil {
		r.Body, v.body = v.body, nil
	}
}

// Close notices a panic in OnResponseHeaders: only then, or after an Abort, does Colly close a body unread.
func (b *visitBody) Close() error {
	if !b.read && !b.visit.request.IsAbort() {
		b.hook.panicked(nil, b.visit)
	}
	return b.ReadCloser.Close()
}
