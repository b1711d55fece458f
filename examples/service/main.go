// Command service scrapes for its callers over HTTP. Each request is a job on one
// shared crawl, so however many come at once, every site sees one polite client.
// Ctrl-C or SIGTERM ends it cleanly.
//
//	go run ./examples/service localhost:8080
//	curl 'localhost:8080/titles?url=https://example.com/a&url=https://example.com/b'
//
// It refuses private addresses, but for those of the hosts named after its own address.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions"
)

const (
	maxURLs = 100
	grace   = 20 * time.Second
)

func main() {
	if len(os.Args) < 2 {
		log.Fatal("usage: service ADDRESS [PRIVATE-HOST...]")
	}
	if err := serve(os.Args[1], os.Args[2:]); err != nil {
		log.Fatal(err)
	}
}

func serve(address string, privateHosts []string) error {
	// The callers choose the URLs, so they must not reach what only this machine can.
	crawl, err := extensions.New(extensions.WithPublicAddressesOnly(privateHosts...))
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	signalled, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	fmt.Println("listening on", listener.Addr())

	routes := http.NewServeMux()
	routes.Handle("GET /titles", titles{crawl})
	server, failed := &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second}, make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-signalled.Done():
	}

	// The crawl goes first. Its waits end at once, so each handler soon answers with what it has.
	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	return errors.Join(crawl.Shutdown(ctx), server.Shutdown(ctx))
}

type titles struct{ crawl *extensions.Crawl }

type answer struct {
	Titles map[string]string `json:"titles"`
	Missed map[string]string `json:"missed"` // the reason for each URL that was skipped or failed
	Read   int               `json:"read"`
}

func (t titles) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	urls := r.URL.Query()["url"]
	if len(urls) == 0 || len(urls) > maxURLs {
		http.Error(w, fmt.Sprintf("give the parameter url 1 to %d times", maxURLs), http.StatusBadRequest)
		return
	}
	// With the request's context, the job ends when its caller leaves.
	c := colly.NewCollector(colly.UserAgent("service-example/1.0"), colly.StdlibContext(r.Context()))
	job, err := t.crawl.Job(c)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}

	found, status := answer{Titles: map[string]string{}, Missed: map[string]string{}}, http.StatusOK
	c.OnHTML("title", func(e *colly.HTMLElement) { found.Titles[e.Request.URL.String()] = e.Text })
	for _, url := range urls {
		err := c.Visit(url)
		if err != nil {
			_, found.Missed[url] = extensions.Classify(err)
		}
		if errors.Is(err, extensions.ErrInterrupted) {
			status = http.StatusServiceUnavailable
		}
	}
	found.Read = job.Stats().Read
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(found)
}
