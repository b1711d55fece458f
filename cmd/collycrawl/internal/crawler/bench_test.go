package crawler_test

import (
	"context"
	"fmt"
	"hash/crc32"
	"net"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/crawler"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

// BenchmarkHostsVisitedOnce is the command's part of "go run ./internal/bench idle", which serves the site.
func BenchmarkHostsVisitedOnce(b *testing.B) {
	const hosts = 100_000
	addresses := strings.Fields(os.Getenv("COLLYCRAWL_BENCH_SITE"))
	if len(addresses) == 0 {
		b.Skip("needs the site of: go run ./internal/bench idle")
	}
	cfg := crawler.DefaultConfig()
	cfg.NoSitemaps = true
	cfg.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, addresses[crc32.ChecksumIEEE([]byte(address))%uint32(len(addresses))])
	}
	c, err := crawler.New(cfg)
	if err != nil {
		b.Fatal(err)
	}
	busy, idle := testsite.LiveHeap(func() {
		for i := range hosts {
			c.AddSeed(&url.URL{Scheme: "http", Host: fmt.Sprintf("host%d.test", i), Path: "/"}, false)
		}
		err = c.Run(b.Context())
	})
	if err != nil || c.Stats().Read != hosts {
		b.Fatalf("read %d pages: %v", c.Stats().Read, err)
	}
	fmt.Println("live heap:", busy, idle)
}
