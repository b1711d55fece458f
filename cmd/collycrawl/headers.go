package main

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/crawler"
	"github.com/collycrawl/collycrawl/internal/text/secret"
	"github.com/collycrawl/collycrawl/internal/text/urls"
	"github.com/collycrawl/collycrawl/progress"
)

// allHosts stands in place of a host before a header that is meant for every named site.
const allHosts = "*"

// parseHeaders puts the values of --header in cfg: 'Name: value' or 'HOST=Name: value'. It
// never quotes them, since they may be credentials.
func (f *flags) parseHeaders(cfg *crawler.Config) error {
	cfg.Header, cfg.HostHeader, f.audience = http.Header{}, map[string]http.Header{}, audience{unnamed: map[string]int{}}
	for i, line := range f.headers {
		name, value, found := strings.Cut(line, ":")
		host, bareName, hasHost := strings.Cut(name, "=") // no header's name has one
		if hasHost {
			host, name = urls.HostName(host), bareName
		}
		isValid := found && httpguts.ValidHeaderFieldName(name) && httpguts.ValidHeaderFieldValue(value)
		switch value = strings.TrimSpace(value); {
		case !isValid, hasHost && host == "":
			return fmt.Errorf("--header number %d is not of the form 'Name: value' or 'HOST=Name: value', with no scheme or port", i+1)
		case value == "": // without quotes, the value would be taken for a URL
			return fmt.Errorf("--header number %d has no value; put quotes around 'Name: value'", i+1)
		case strings.EqualFold(name, "User-Agent"):
			return errors.New("--header cannot set User-Agent; use --user-agent")
		case hasHost && host != allHosts:
			if cfg.HostHeader[host] == nil {
				cfg.HostHeader[host] = http.Header{}
			}
			cfg.HostHeader[host].Add(name, value)
			f.audience.unnamed[host] = i + 1
		default:
			cfg.Header.Add(name, value)
			if !hasHost && secret.IsHeader(name) {
				f.audience.header = name
			}
		}
	}
	return nil
}

// audience keeps a credential that names no host from going to more than one domain.
type audience struct {
	// header is the name of such a credential, or "". host is that of the first named URL.
	header, host string
	// unnamed holds the hosts that have a header of their own and no URL so far, each with that header's number.
	unnamed map[string]int
}

// complete is called after the last named URL. A mistyped host would leave its site without the header.
func (a *audience) complete() error {
	for _, number := range a.unnamed {
		return fmt.Errorf("--header number %d is for a host that none of the URLs has", number)
	}
	return nil
}

// admit takes in a named URL.
func (a *audience) admit(u *url.URL) error {
	host := urls.Host(u)
	if delete(a.unnamed, host); a.header == "" {
		return nil
	}
	if a.host == "" {
		a.host = host
	}
	if progress.Scope(host) == progress.Scope(a.host) {
		return nil
	}
	return fmt.Errorf("the header %[1]s would go to both %[2]s and %[3]s; write -H '%[2]s=%[1]s: ...' to give it to one site, or -H '*=%[1]s: ...' to give it to all",
		a.header, a.host, host)
}
