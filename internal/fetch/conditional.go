package fetch

import (
	"bytes"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"

	"github.com/collycrawl/collycrawl/extensions/revalidate"
)

// comparison is what a hop knows of its page's stored copy.
type comparison struct {
	// asked is the request as it left, with the cookies of that moment, and sent as the network got it. Both may be nil.
	asked, sent *http.Request
	// confirmed is the copy that the latest answer, a 304, stands for.
	confirmed *revalidate.Copy
}

// revalidates reports whether req is a plain GET of the hop's page, whose sender has no plans of its own for caching.
func (h *hop) revalidates(req *http.Request) bool {
	ownPlan := func(name string) bool { return req.Header.Get(name) != "" }
	return h.set.Copies != nil && req.URL.String() == h.url.String() && req.Method == http.MethodGet && (req.Body == nil || req.Body == http.NoBody) &&
		!revalidate.NoStore(req.Header) &&
		!slices.ContainsFunc([]string{"If-None-Match", "If-Modified-Since", "If-Match", "If-Unmodified-Since", "Range"}, ownPlan)
}

// trustCopy answers with a copy that its store vouches for, and sends nothing.
func trustCopy(h *hop, req *http.Request, next rest) (*http.Response, error) {
	if h.revalidates(req) {
		if h.copy.confirmed = h.set.Copies.Trusted(req); h.copy.confirmed != nil {
			return responseOf(h.copy.confirmed, req), nil
		}
	}
	return next.RoundTrip(req)
}

// askIfChanged makes a request conditional, and turns a 304 into the 200 that it
// stands for. The steps above thus judge an unchanged page as they do any other.
func askIfChanged(h *hop, req *http.Request, next rest) (*http.Response, error) {
	if !h.revalidates(req) {
		return next.RoundTrip(req)
	}
	h.copy = comparison{asked: req}
	stored, asking := h.set.Copies.Find(req), req.Clone(req.Context())
	if stored != nil {
		setConditions(asking.Header, stored.Header)
	}
	resp, err := next.RoundTrip(asking)
	if err != nil || resp == nil {
		return resp, err
	}
	if h.copy.sent = resp.Request; stored == nil || resp.StatusCode != http.StatusNotModified {
		return resp, nil
	}
	if resp.Body != nil {
		_ = resp.Body.Close()
	}
	page := responseOf(stored, req)
	page.Header.Del("Age") // it was of the earlier answer
	for name, values := range resp.Header {
		if name != "Content-Length" && name != "Content-Encoding" && name != "Content-Type" { // those describe the stored bytes
			page.Header[name] = values
		}
	}
	h.copy.confirmed, page.TLS = stored, resp.TLS
	return page, nil
}

func responseOf(stored *revalidate.Copy, req *http.Request) *http.Response {
	header := http.Header{}
	maps.Copy(header, stored.Header.Clone())
	return &http.Response{
		Status: "200 OK", StatusCode: http.StatusOK, Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1, Request: req,
		Header: header, Body: io.NopCloser(bytes.NewReader(stored.Body)), ContentLength: int64(len(stored.Body)), Uncompressed: stored.Uncompressed,
	}
}

// Apache adds this to the ETag of what it compresses, and then does not know the tag again.
var codingSuffix = regexp.MustCompile(`-(?:gzip|br|deflate|zstd)"$`)

func setConditions(header, stored http.Header) {
	if tag := stored.Get("ETag"); tag != "" {
		if plain := codingSuffix.ReplaceAllString(tag, `"`); plain != tag {
			tag += ", " + plain
		}
		header.Set("If-None-Match", tag)
	}
	if date := stored.Get("Last-Modified"); date != "" {
		header.Set("If-Modified-Since", date)
	}
}
