package revalidate

import (
	"bytes"
	"io"
	"net/http"
	"net/url"
	"regexp"
)

// Transport makes one page's request conditional, and turns a 304 into the 200 that it
// stands for. The rules above it thus judge an unchanged page as they do any other.
type Transport struct {
	Base http.RoundTripper
	// URL is the page's. A request for another, such as a probe of the host's health, passes untouched.
	URL *url.URL
	// Find is given the request as it leaves. It returns the copy to ask about and its body, or nil.
	Find func(*http.Request) (*Copy, []byte)

	// NotModified is set if the latest answer was a 304, and Sent is its request as the network got it.
	NotModified bool
	Sent        *http.Request
}

// RoundTrip implements http.RoundTripper.
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.String() != t.URL.String() {
		return t.Base.RoundTrip(req)
	}
	t.NotModified = false
	stored, body := t.Find(req)
	asking := req
	if stored != nil {
		asking = req.Clone(req.Context())
		stored.setConditions(asking.Header)
	}
	resp, err := t.Base.RoundTrip(asking)
	if agent := asking.UserAgent(); agent != req.UserAgent() {
		req.Header.Set("User-Agent", agent) // Base has renamed the crawler, and opt-outs go by that name
	}
	if err != nil || resp == nil {
		return resp, err
	}
	t.Sent = resp.Request
	if stored == nil || resp.StatusCode != http.StatusNotModified {
		return resp, nil
	}
	if resp.Body != nil {
		_ = resp.Body.Close()
	}
	t.NotModified = true
	page := stored.Response(req, body)
	page.Header.Del("Age") // it was of the earlier answer
	for name, values := range resp.Header {
		if name != "Content-Length" && name != "Content-Encoding" && name != "Content-Type" { // those describe the stored bytes
			page.Header[name] = values
		}
	}
	page.TLS = resp.TLS
	return page, nil
}

// Wrapped implements inflate.Wrapper.
func (t *Transport) Wrapped() http.RoundTripper { return t.Base }

// Response returns the copy as an answer to req.
func (c *Copy) Response(req *http.Request, body []byte) *http.Response {
	header := c.Header.Clone()
	if header == nil {
		header = http.Header{}
	}
	return &http.Response{
		Status: "200 OK", StatusCode: http.StatusOK, Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1, Request: req,
		Header: header, Body: io.NopCloser(bytes.NewReader(body)), ContentLength: int64(len(body)), Uncompressed: c.Uncompressed,
	}
}

// Apache adds this to the ETag of what it compresses, and then does not know the tag again.
var codingSuffix = regexp.MustCompile(`-(?:gzip|br|deflate|zstd)"$`)

func (c *Copy) setConditions(header http.Header) {
	if tag := c.Header.Get("ETag"); tag != "" {
		if plain := codingSuffix.ReplaceAllString(tag, `"`); plain != tag {
			tag += ", " + plain
		}
		header.Set("If-None-Match", tag)
	}
	if date := c.Header.Get("Last-Modified"); date != "" {
		header.Set("If-Modified-Since", date)
	}
}
