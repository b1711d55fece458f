package crawler

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/extensions/robots"
	"github.com/collycrawl/collycrawl/internal/fetch/filelimit"
	"github.com/collycrawl/collycrawl/internal/text/redirect"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// collector is the Colly collector of a crawl or a check, with the plugins on.
type collector struct {
	*colly.Collector
	crawl *extensions.Crawl
	cfg   *Config
	jar   *CookieJar
	// origins are the named ones that get headers, each with the Authorization that its URL held.
	origins map[string]string
	plugins plugins
}

// plugins is extensions.Polite, or a part of it.
type plugins func(*colly.Collector, ...extensions.Option) (*extensions.Crawl, error)

func newCollector(cfg *Config, more ...extensions.Option) (*collector, error) {
	return newCollectorWith(extensions.Polite, cfg, more...)
}

func newCollectorWith(plugins plugins, cfg *Config, more ...extensions.Option) (*collector, error) {
	c := &collector{Collector: &colly.Collector{}, cfg: cfg, plugins: plugins, jar: cmp.Or(cfg.Cookies, newJar()), origins: map[string]string{}}
	c.Init() // NewCollector would take settings from COLLY_* variables
	c.UserAgent = cfg.UserAgent
	c.AllowURLRevisit = true // the queue knows which pages were read
	c.SetCookieJar(c.jar)
	c.WithTransport(newTransport(cfg))
	c.SetRequestTimeout(0) // --timeout is for making no progress
	var err error
	c.crawl, err = plugins(c.Collector, append(cfg.options(), more...)...)
	return c, err
}

func (cfg *Config) options() []extensions.Option {
	policy := cfg.OptOut
	opts := []extensions.Option{
		extensions.WithLogger(cfg.Log), extensions.WithParallel(cfg.Parallel),
		extensions.WithRetries(cfg.Retries), extensions.WithTransientRetries(min(transientRetries, cfg.Retries)), extensions.WithLimits(cfg.Limits...),
		extensions.WithMaxPageSize(cfg.MaxPageSize), extensions.WithPurpose(policy.Purposes...), extensions.WithResolver(cfg.Resolver),
		extensions.WithNoindexLinks(), extensions.WithOptOutsFirst(), extensions.WithFixedCredentials(), extensions.WithMaxBandwidth(cfg.MaxBandwidth),
		extensions.WithStallTimeout(cfg.Timeout), extensions.WithRenderer(cfg.renderer()),
	}
	for host, perSecond := range cfg.HostBandwidth {
		opts = append(opts, extensions.WithHostBandwidth(host, perSecond))
	}
	addIf := func(chosen bool, opt extensions.Option) {
		if chosen {
			opts = append(opts, opt)
		}
	}
	addIf(!slices.Contains(policy.Agents, ""), extensions.WithRobotsAgent(policy.Agents...))
	addIf(cfg.Sign != nil, extensions.OnSend(cfg.Sign))
	addIf(cfg.IgnoreRobots, extensions.WithIgnoreRobots())
	addIf(cfg.FailOpen, extensions.WithRobotsFailOpen())
	addIf(cfg.ObserveOnly, extensions.WithObserveOnly())
	addIf(policy.RespectNoindex, extensions.WithRespectNoindex())
	addIf(policy.IgnoreAI, extensions.WithIgnoreAIOptOut())
	return opts
}

// guard comes before the first request. It closes every private address but those of the trusted hosts.
func (c *collector) guard(trusted map[string]bool) (err error) {
	if !c.cfg.AllowPrivate {
		_, err = c.plugins(c.Collector, extensions.WithPublicAddressesOnly(slices.Collect(maps.Keys(trusted))...))
	}
	return err
}

// addOrigin notes an origin as the user's own, and returns the URL without its password.
func (c *collector) addOrigin(u *url.URL) *url.URL {
	origin := urls.Origin(u)
	if _, known := c.origins[origin]; !known && len(c.cfg.Header)+len(c.cfg.HostHeader[urls.Host(u)]) > 0 {
		c.origins[origin] = ""
	}
	if u.User == nil {
		return u
	}
	password, _ := u.User.Password()
	c.origins[origin] = "Basic " + base64.StdEncoding.EncodeToString([]byte(u.User.Username()+":"+password))
	bare := *u
	bare.User = nil
	return &bare
}

// header returns the headers for a request to u that no redirect led to.
func (c *collector) header(u *url.URL) http.Header {
	header := http.Header{"User-Agent": {c.UserAgent}}
	if authorization, named := c.origins[urls.Origin(u)]; named {
		if authorization != "" {
			header.Set("Authorization", authorization)
		}
		maps.Copy(header, c.cfg.Header.Clone())
		maps.Copy(header, c.cfg.HostHeader[urls.Host(u)].Clone())
	}
	return header
}

// robots returns what robots.txt says of u.
func (c *collector) robots(u *url.URL) robots.Verdict {
	return c.crawl.CheckRobots(c.Collector, c.request(u))
}

// request returns one for u, from which those for its site's own files take their headers.
func (c *collector) request(u *url.URL) *http.Request {
	header := c.header(u)
	return (&http.Request{URL: u, Header: header, Host: header.Get("Host")}).WithContext(c.Context)
}

// prepareHop readies the request that follows a redirect. Once a chain has left its origin, the user's headers stay behind.
func (c *collector) prepareHop(req *http.Request, via []*http.Request) error {
	target, err := redirect.Next(via[len(via)-1].URL, req.Response, len(via)-1, maxRedirects)
	if err != nil {
		return err
	}
	req.URL, req.Header = c.cfg.routed(target, req.Response.Header.Get("Location")), c.header(via[0].URL)
	req.Header = redirect.Header(req)
	req.Host = req.Header.Get("Host")
	req.Header.Set("Accept", cmp.Or(req.Header.Get("Accept"), "*/*"))
	return nil
}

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
		TLSClientConfig:        &tls.Config{RootCAs: cfg.RootCAs},
	}
	// The library tells by the reason phrase whether a proxy's refusal may pass, and a proxy may word that as it likes.
	t.OnProxyConnectResponse = func(_ context.Context, _ *url.URL, _ *http.Request, resp *http.Response) error {
		if resp.StatusCode == http.StatusOK {
			return nil
		}
		return fmt.Errorf("the proxy answered %d: %w", resp.StatusCode, errors.New(http.StatusText(resp.StatusCode)))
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
