// Package traffic counts the requests and bytes of a crawl, and keeps them within a bandwidth.
package traffic

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/collycrawl/collycrawl/progress"
)

const (
	heaviestHosts = 10
	// With more hosts than this, the lighter half is forgotten. Their bytes stay in the total.
	countedHosts = 10_000
)

// Counter is safe for concurrent use, and its zero value has counted nothing.
type Counter struct {
	mu       sync.Mutex
	all      progress.Traffic
	hosts    map[string]*progress.HostTraffic
	heaviest []*progress.HostTraffic // in no order
}

// Add counts requests to a host, and bytes to or from it.
func (c *Counter) Add(host string, requests, bytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	h := c.host(host)
	c.all.Requests, c.all.Bytes = c.all.Requests+requests, c.all.Bytes+int64(bytes)
	h.Requests, h.Bytes = h.Requests+requests, h.Bytes+int64(bytes)
	if slices.Contains(c.heaviest, h) {
		return
	}
	if len(c.heaviest) < heaviestHosts {
		c.heaviest = append(c.heaviest, h)
	} else if lightest := slices.MaxFunc(c.heaviest, heavierFirst); h.Bytes > lightest.Bytes {
		c.heaviest[slices.Index(c.heaviest, lightest)] = h
	}
}

func (c *Counter) host(name string) *progress.HostTraffic {
	if h := c.hosts[name]; h != nil {
		return h
	}
	if c.hosts == nil {
		c.hosts = map[string]*progress.HostTraffic{}
	}
	if len(c.hosts) >= countedHosts {
		for _, light := range slices.SortedFunc(maps.Values(c.hosts), heavierFirst)[countedHosts/2:] {
			if !slices.Contains(c.heaviest, light) {
				delete(c.hosts, light.Host)
			}
		}
	}
	h := &progress.HostTraffic{Host: strings.Clone(name)} // or it would keep a whole URL alive
	c.hosts[h.Host] = h
	return h
}

func heavierFirst(a, b *progress.HostTraffic) int {
	return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Host, b.Host))
}

// Traffic returns the counts so far.
func (c *Counter) Traffic() progress.Traffic {
	c.mu.Lock()
	defer c.mu.Unlock()
	all := c.all
	for _, h := range slices.SortedFunc(slices.Values(c.heaviest), heavierFirst) {
		all.HeaviestHosts = append(all.HeaviestHosts, *h)
	}
	return all
}

// Bytes returns those of all hosts.
func (c *Counter) Bytes() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.all.Bytes
}

// RequestSize returns the bytes that req takes in HTTP/1.1, less a body of unknown length.
func RequestSize(req *http.Request) int {
	const framing = len("  HTTP/1.1\r\nHost: \r\n\r\n")
	return framing + len(req.Method) + len(req.URL.RequestURI()) + len(req.URL.Host) + fieldsSize(req.Header) + int(max(req.ContentLength, 0))
}

// HeaderSize returns the bytes that come before resp's body in HTTP/1.1.
func HeaderSize(resp *http.Response) int {
	return len("HTTP/1.1 \r\n\r\n") + len(resp.Status) + fieldsSize(resp.Header)
}

func fieldsSize(header http.Header) (size int) {
	for name, values := range header {
		for _, value := range values {
			size += len(name) + len(": \r\n") + len(value)
		}
	}
	return size
}
