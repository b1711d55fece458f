package limits_test

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/collycrawl/collycrawl/internal/testsite"
	"github.com/collycrawl/collycrawl/limits"
)

func ExampleTransport() {
	// This site refuses the first request.
	site := httptest.NewServer(testsite.InTurn(testsite.Throttle("0"), testsite.Page()))
	defer site.Close()

	limiter := limits.New(limits.WithRate(20))
	client := &http.Client{Transport: &limits.Transport{Limiter: limiter, Timeout: 30 * time.Second}}

	resp, err := client.Get(site.URL)
	if err != nil {
		log.Print(err)
		return
	}
	defer resp.Body.Close()
	fmt.Println(resp.Status, "- now one request every", limiter.Status("127.0.0.1").Interval)
	// Output: 200 OK - now one request every 100ms
}
