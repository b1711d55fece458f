package optout

import "net/http"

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
	signals, tdm := p.beforeBody(site, resp.Header)
	format := formatOf(resp.Header)
	if _, settled := signals.Skip(); settled || !format.mayBeHTML || resp.Body == nil || resp.Body == http.NoBody ||
		resp.StatusCode == http.StatusSwitchingProtocols {
		return p.appendTDM(signals, tdm), nil
	}
	if maxBytes <= 0 {
		maxBytes = MaxScanSize
	}
	body := newReplayBody(resp.Body)
	defer func() { resp.Body = body }() // not before: a Close would free the bytes under the scan

	start, err := body.peek(min(format.sniffSize(), maxBytes))
	if err != nil {
		return nil, err
	}
	if format.isHTML(start) {
		page, err := body.peek(maxBytes)
		if err != nil {
			return nil, err
		}
		signals, tdm = p.addMeta(signals, tdm, format, page, max(maxBytes, MaxScanSize))
	}
	return p.appendTDM(signals, tdm), nil
}
