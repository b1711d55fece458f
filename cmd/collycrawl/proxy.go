package main

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"golang.org/x/net/http/httpproxy"
)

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
