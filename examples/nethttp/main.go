// Command nethttp fetches URLs politely with a plain http.Client and no Colly. It
// keeps each host's pace, and obeys robots.txt and opt-outs.
//
//	go run ./examples/nethttp https://example.com/a https://example.com/b
package main

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"time"

	"github.com/collycrawl/collycrawl/extensions/optout"
	"github.com/collycrawl/collycrawl/extensions/robots"
	"github.com/collycrawl/collycrawl/limits"
)

const userAgent = "nethttp-example/1.0"

// obedient asks robots.txt before each request. As a transport, it sees redirects too.
type obedient struct {
	rules *robots.Client
	paced *limits.Transport
}

func (o obedient) RoundTrip(req *http.Request) (*http.Response, error) {
	verdict := o.rules.CheckRequest(req)
	switch verdict.Decision {
	case robots.Refused:
		return nil, fmt.Errorf("refused by robots.txt line %d: %s", verdict.Line, verdict.Rule)
	case robots.Unknown:
		return nil, verdict.Err
	}
	o.paced.Limiter.SetCrawlDelay(req.URL.Hostname(), verdict.CrawlDelay)
	return o.paced.RoundTrip(req)
}

func main() {
	if len(os.Args) < 2 {
		log.Fatal("usage: nethttp URL...")
	}
	// The timeout goes here, since the client's own would run while a request waits.
	paced := &limits.Transport{Limiter: limits.New(limits.WithRate(5)), Timeout: 30 * time.Second}
	rules := robots.NewClient(userAgent)
	rules.Transport = paced
	client := &http.Client{Transport: obedient{rules, paced}}

	for _, address := range os.Args[1:] {
		result, err := fetch(client, address)
		if err != nil {
			result = err.Error()
		}
		fmt.Printf("%s: %s\n", address, result)
	}
}

func fetch(client *http.Client, address string) (string, error) {
	req, err := http.NewRequest(http.MethodGet, address, nil)
	if err != nil {
		return "", err
	}
	req.Header.Set("User-Agent", userAgent)
	resp, err := client.Do(req)
	if err != nil {
		return "", err
	}
	policy := optout.Policy{Agents: []string{robots.ProductToken(userAgent)}}
	signals, err := policy.Response(optout.Site{}, resp, 0)
	defer resp.Body.Close() // which ends the host's turn
	if err != nil {
		return "", err
	}
	if signal, skip := signals.Skip(); skip {
		return "skipped for " + signal.String(), nil
	}
	size, err := io.Copy(io.Discard, resp.Body)
	return fmt.Sprintf("status %d, %d bytes", resp.StatusCode, size), err
}
