package optout

import (
	"net/http"

	"github.com/collycrawl/collycrawl/internal/text/peek"
)

// MaxScanSize is how many bytes of a page are searched for meta tags, unless
// [Policy.Response] is given another limit.
const MaxScanSize = 10 << 20

// Response returns the signals of a live response.
//
// The body is left unread if the headers settle that the page is skipped, or if
// it is not HTML; without a Content-Type, its start is read to find that out.
// A reservation in a header or tdmrep.json does not settle it for HTML, where a
// meta tag can lift it.
//
// Otherwise Response searches the first maxBytes of the body, or MaxScanSize if
// maxBytes is not positive, inflating to at most the larger of the two. It
// replaces resp.Body with one that yields exactly the bytes that were sent.
//
// An error from reading the body is returned as it is, with no signals.
// The caller closes resp.Body in every case.
func (p Policy) Response(site Site, resp *http.Response, maxBytes int64) (Signals, error) {
	signals := p.beforeBody(site, resp.Header)
	format := formatOf(resp.Header)
	if _, settled := signals.Skip(); settled || !format.mayBeHTML || resp.Body == nil || resp.Body == http.NoBody ||
		resp.StatusCode == http.StatusSwitchingProtocols {
		return p.afterBody(signals, site, resp.Header, pageMeta{}), nil
	}
	if maxBytes <= 0 {
		maxBytes = MaxScanSize
	}
	body := peek.NewBody(resp.Body)
	defer func() { resp.Body = body }() // not before: a Close would free the bytes under the scan

	start, err := body.Peek(min(format.sniffSize(), maxBytes))
	if err != nil {
		return nil, err
	}
	var meta pageMeta
	if format.isHTML(start) {
		page, err := body.Peek(maxBytes)
		if err != nil {
			return nil, err
		}
		meta = format.readMeta(page, p.Agents, max(maxBytes, MaxScanSize))
	}
	return p.afterBody(signals, site, resp.Header, meta), nil
}
