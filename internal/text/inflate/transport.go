package inflate

import (
	"io"
	"maps"
	"net/http"
	"strings"
	"sync"
)

// Transport asks for gzip wherever net/http would, and inflates the answer as Body does.
// Left to itself, net/http fails a body that is mislabelled or has bytes after its end.
type Transport struct{ Base http.RoundTripper }

// A Wrapper is a transport of ours that passes bodies through untouched, so Transport goes by the one inside it.
type Wrapper interface{ Wrapped() http.RoundTripper }

// RoundTrip implements http.RoundTripper.
func (t Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if !wouldAskForGzip(t.Base) || req.Method == http.MethodHead || req.Header.Get("Accept-Encoding") != "" || req.Header.Get("Range") != "" {
		return t.Base.RoundTrip(req)
	}
	asking := *req
	asking.Header = http.Header{}
	maps.Copy(asking.Header, req.Header)
	asking.Header.Set("Accept-Encoding", "gzip")
	resp, err := t.Base.RoundTrip(&asking)
	if err == nil && resp.Header.Get("Content-Encoding") != "" {
		resp.Body = Lazy(resp.Body, strings.Join(resp.Header.Values("Content-Encoding"), ","))
		resp.Header.Del("Content-Encoding")
		resp.Header.Del("Content-Length")
		resp.ContentLength, resp.Uncompressed = -1, true
	}
	return resp, err
}

// wouldAskForGzip is false for a transport of the user's own, which may expect to see plain bodies.
func wouldAskForGzip(transport http.RoundTripper) bool {
	if wrapper, ok := transport.(Wrapper); ok {
		return wouldAskForGzip(wrapper.Wrapped())
	}
	plain, ok := transport.(*http.Transport)
	return ok && !plain.DisableCompression
}

// Lazy is Body that reads nothing before its first Read, and that closes raw.
func Lazy(raw io.ReadCloser, contentEncoding string) io.ReadCloser {
	return &lazyBody{raw, sync.OnceValues(func() (io.Reader, error) { return Body(raw, contentEncoding) })}
}

type lazyBody struct {
	io.Closer
	open func() (io.Reader, error)
}

func (b *lazyBody) Read(p []byte) (int, error) {
	content, err := b.open()
	if err != nil {
		return 0, err
	}
	return content.Read(p)
}
