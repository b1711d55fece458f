package main

import (
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/rs/zerolog"

	"golang.org/x/net/http/httpproxy"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/crawler"
)

// maxCertificateFile is many times the size of a system's whole bundle.
const maxCertificateFile = 16 << 20

// readCookies reads the file of --cookies, if there is one, and warns of each cookie that will not be sent.
func readCookies(path string, log *zerolog.Logger) (*crawler.CookieJar, error) {
	if path == "" {
		return nil, nil
	}
	file, err := os.Open(path)
	if err != nil {
		// The error would repeat the path, which may be a cookie: curl's flag takes those too.
		return nil, fmt.Errorf("--cookies takes the name of a Netscape cookie file: %w", errors.Unwrap(err))
	}
	defer file.Close()
	jar, summary, err := crawler.ReadCookies(file)
	if err != nil {
		return nil, fmt.Errorf("--cookies %s: %w", path, err)
	}
	for _, skipped := range summary.Skipped {
		log.Warn().Str("event", "cookies").Msgf("--cookies %v; it is left out", skipped)
	}
	if summary.Expired > 0 {
		log.Warn().Str("event", "cookies").Int("expired", summary.Expired).Int("loaded", summary.Loaded).
			Msg("--cookies holds expired cookies, which are not sent; export it again if the site refuses you")
	}
	return jar, nil
}

// readCertificates returns the system's authorities and those in the file of --ca-cert, or nil without one.
func readCertificates(path string) (*x509.CertPool, error) {
	if path == "" {
		return nil, nil
	}
	data, err := readFileHead(path, maxCertificateFile)
	if err != nil {
		return nil, fmt.Errorf("--ca-cert: %w", err)
	}
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool() // a system with no authorities can still trust the user's
	}
	if der, err := x509.ParseCertificate(data); err == nil {
		pool.AddCert(der)
	} else if !pool.AppendCertsFromPEM(data) {
		return nil, fmt.Errorf("--ca-cert %s holds no certificate in PEM or DER form", path)
	}
	return pool, nil
}

// readFileHead reads at most limit bytes.
func readFileHead(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit))
}

type proxyFunc = func(*http.Request) (*url.URL, error)

// parseProxy returns the proxy of --proxy, or else those of the environment.
func parseProxy(given string) (proxyFunc, error) {
	if given == "" {
		return proxyFromVariables()
	}
	proxy, err := parseProxyURL(given)
	if err != nil {
		return nil, fmt.Errorf("--proxy %w", err)
	}
	return http.ProxyURL(proxy), nil
}

// proxyFromVariables refuses a bad value, which net/http would answer by going direct.
func proxyFromVariables() (proxyFunc, error) {
	cfg := httpproxy.FromEnvironment()
	for scheme, proxy := range map[string]*string{"http": &cfg.HTTPProxy, "https": &cfg.HTTPSProxy} {
		names := []string{strings.ToUpper(scheme) + "_PROXY", scheme + "_proxy", "ALL_PROXY", "all_proxy"}
		i := slices.IndexFunc(names, func(name string) bool { return os.Getenv(name) != "" })
		if i < 0 {
			continue
		}
		parsed, err := parseProxyURL(os.Getenv(names[i]))
		if err != nil {
			return nil, fmt.Errorf("%s %w", names[i], err)
		}
		*proxy = parsed.String()
	}
	choose := cfg.ProxyFunc()
	return func(req *http.Request) (*url.URL, error) { return choose(req.URL) }, nil
}

// parseProxyURL never quotes its input, which may hold a password.
func parseProxyURL(given string) (*url.URL, error) {
	if !strings.Contains(given, "://") {
		given = "http://" + given
	}
	proxy, err := url.Parse(given)
	// A stray @ means that the start of a password was read as the address.
	if err != nil || proxy.Hostname() == "" || strings.Contains(proxy.Path+proxy.RawQuery+proxy.Fragment, "@") ||
		!slices.Contains([]string{"http", "https", "socks5", "socks5h"}, proxy.Scheme) {
		return nil, errors.New("is not an http, https or socks5 URL (percent-encode any punctuation in a password)")
	}
	return proxy, nil
}
