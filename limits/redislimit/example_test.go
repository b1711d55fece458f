package redislimit_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"

	"github.com/collycrawl/collycrawl/limits"
	"github.com/collycrawl/collycrawl/limits/redislimit"
)

// Every process that runs this shares one pace for each host.
func Example() {
	store, err := redislimit.Open(context.Background(), "redis://localhost:6379")
	if err != nil {
		log.Fatal(err)
	}
	defer store.Close()
	client := &http.Client{Transport: &limits.Transport{Limiter: limits.New(limits.WithStore(store))}}
	if resp, err := client.Get("https://example.com/"); err == nil {
		resp.Body.Close()
	}
}

// A mistake in the URL can be told from a server that is down.
func ExampleOpen() {
	_, err := redislimit.Open(context.Background(), "localhost:6379")
	fmt.Println(errors.Is(err, redislimit.ErrBadURL))
	fmt.Println(err)
	// Output:
	// true
	// bad Redis URL: it must start with redis://, rediss:// or unix://
}
