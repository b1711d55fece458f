package crawler

import (
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/collycrawl/collycrawl/internal/fetch/filelimit"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
)

type notHTTPSError struct{}

func (notHTTPSError) Error() string   { return "plain http is not allowed with --https-only" }
func (notHTTPSError) Retryable() bool { return false }

// cause strips the method and the URL with which net/http's client wraps every error.
func cause(err error) error {
	if wrapped, ok := err.(*url.Error); ok { //nolint:errorlint // Only the outermost is the client's.
		return wrapped.Err
	}
	return err
}

// errorText words a request's error for a record or a report.
func errorText(err error) string {
	text := safetext.Clean(cause(err).Error(), 500)
	if strings.HasPrefix(text, "failed to parse Location header") { // net/http's error has no type, and would quote a password
		return "the redirect's target: not a valid URL"
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		text += " (--ca-cert FILE trusts a private authority or a self-signed certificate, if its name and dates are right)"
	}
	return text
}

func newTransport(cfg *Config) *http.Transport {
	idle := min(idleConnections, filelimit.Sockets())
	t := &http.Transport{
		DialContext:            cfg.Dial,
		ForceAttemptHTTP2:      true,
		TLSHandshakeTimeout:    cfg.Timeout,
		MaxIdleConns:           idle,
		MaxIdleConnsPerHost:    idle, // behind a proxy, all plain http hosts count as one
		IdleConnTimeout:        90 * time.Second,
		MaxResponseHeaderBytes: maxHeaderBytes,
		Proxy:                  cfg.Proxy,
	}
	if cfg.RootCAs != nil {
		t.TLSClientConfig = &tls.Config{RootCAs: cfg.RootCAs}
	}
	if t.DialContext == nil {
		t.DialContext = (&net.Dialer{Timeout: cfg.Timeout}).DialContext
	}
	if cfg.HTTPSOnly {
		// Every request passes this hook, also a redirect of robots.txt or of a sitemap.
		t.Proxy = func(req *http.Request) (*url.URL, error) {
			if req.URL.Scheme != "https" {
				return nil, notHTTPSError{}
			}
			if cfg.Proxy == nil {
				return nil, nil
			}
			return cfg.Proxy(req)
		}
	}
	return t
}
