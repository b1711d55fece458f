package crawler

import (
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/collycrawl/collycrawl/internal/base/filelimit"
)

type notHTTPSError struct{}

func (notHTTPSError) Error() string   { return "plain http is not allowed with --https-only" }
func (notHTTPSError) Retryable() bool { return false }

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
