package optout

import (
	"net/http"
	"strings"

	"github.com/collycrawl/collycrawl/internal/text/inflate"
	"github.com/collycrawl/collycrawl/internal/text/peek"
	"github.com/collycrawl/collycrawl/internal/text/textenc"
)

const (
	// maxScanSize is how many bytes of a page are searched for meta tags, unless Response is given another limit.
	maxScanSize = 10 << 20
	// sniffSize is how many bytes tell whether a body with no Content-Type is HTML.
	sniffSize = 512
	// zstd yields nothing before its first block, of up to 128 KiB, is whole.
	encodedSniffSize = 132 << 10
)

// Response returns the signals of a live response.
//
// The body is left unread if the headers settle that the page is skipped, or if
// it is not HTML; without a Content-Type, its start is read to find that out.
// A reservation in a header or tdmrep.json does not settle it for HTML, where a
// meta tag can lift it.
//
// Otherwise Response searches the first maxBytes of the body, or 10 MiB if
// maxBytes is not positive, inflating to at most the larger of the two. It
// replaces resp.Body with one that yields exactly the bytes that were sent.
//
// An error from reading the body is returned as it is, with no signals.
// The caller closes resp.Body in every case.
func (p Policy) Response(site Site, resp *http.Response, maxBytes int64) (Signals, error) {
	signals := p.beforeBody(site, resp.Header)
	if _, settled := signals.Skip(); settled || !mayBeHTML(resp.Header) || resp.Body == nil || resp.Body == http.NoBody ||
		resp.StatusCode == http.StatusSwitchingProtocols {
		return p.afterBody(signals, site, resp.Header, pageMeta{}), nil
	}
	if maxBytes <= 0 {
		maxBytes = maxScanSize
	}
	body := peek.NewBody(resp.Body)
	defer func() { resp.Body = body }() // not before: a Close would free the bytes under the scan

	needed := int64(sniffSize)
	if resp.Header.Get("Content-Encoding") != "" {
		needed = encodedSniffSize
	}
	page, err := body.Peek(min(needed, maxBytes))
	var meta pageMeta
	if isHTML(resp.Header, page) {
		page, err = body.Peek(maxBytes)
		meta = readMeta(resp.Header, page, p.Agents, max(maxBytes, maxScanSize))
	}
	if err != nil {
		return nil, err
	}
	return p.afterBody(signals, site, resp.Header, meta), nil
}

// mediaType returns the Content-Type in lower case, less its parameters.
func mediaType(header http.Header) string {
	media, _, _ := strings.Cut(header.Get("Content-Type"), ";")
	return strings.ToLower(media)
}

// mayBeHTML includes text/xml, as which XHTML is also served.
func mayBeHTML(header http.Header) bool {
	media := mediaType(header)
	return header.Get("Content-Type") == "" || strings.Contains(media, "html") || strings.Contains(media, "text/xml")
}

// isHTML goes by the Content-Type, or without one by the start of the body.
func isHTML(header http.Header, start []byte) bool {
	if header.Get("Content-Type") != "" {
		return mayBeHTML(header)
	}
	start = inflate.Start(header, start, sniffSize)
	return strings.HasPrefix(strings.TrimSpace(textenc.Decode(start[:min(len(start), sniffSize)])), "<")
}
