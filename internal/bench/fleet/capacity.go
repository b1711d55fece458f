package fleet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"github.com/collycrawl/collycrawl/internal/testsite"
	"github.com/collycrawl/collycrawl/internal/testsite/worker"
	"github.com/collycrawl/collycrawl/limits"
	"github.com/collycrawl/collycrawl/limits/redislimit"
)

const (
	hosts    = 1000
	warmUp   = 6 * time.Second // until every member has had a first turn at every host
	measured = 6 * time.Second
)

// counter stands in for every site, so that only the pace costs anything.
type counter struct{ slots atomic.Int64 }

func (c *counter) RoundTrip(*http.Request) (*http.Response, error) {
	c.slots.Add(1)
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
}

// capacity has each of some members ask for every host's turns as fast as it may.
func capacity(ctx context.Context, out io.Writer, server *testsite.Redis, members int) error {
	var site counter
	var outages atomic.Int64
	log := zerolog.New(io.Discard).Level(zerolog.WarnLevel).Hook(zerolog.HookFunc(func(*zerolog.Event, zerolog.Level, string) { outages.Add(1) }))

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var load errgroup.Group
	for range members {
		store, err := redislimit.Open(ctx, server.URL(), redislimit.WithPrefix(fmt.Sprint("capacity", members)))
		if err != nil {
			return err
		}
		defer store.Close()
		limiter := limits.New(limits.WithStore(store), limits.WithRate(limits.MaxRate), limits.WithLogger(log))
		client := &http.Client{Transport: &limits.Transport{Limiter: limiter, Base: &site}}
		for i := range hosts {
			load.Go(func() error { return readUntilStopped(ctx, client, fmt.Sprintf("http://host%d.test/", i)) })
		}
	}

	info := redis.NewClient(&redis.Options{Addr: server.Addr})
	defer info.Close()
	first, firstErr := sampleAfter(ctx, warmUp, info, &site)
	last, lastErr := sampleAfter(ctx, measured, info, &site)
	stop()
	if err := errors.Join(firstErr, lastErr, load.Wait()); err != nil {
		return err
	}

	slots := float64(last.slots - first.slots)
	cpuEach := (last.cpu - first.cpu) / slots
	_, err := fmt.Fprintf(out, `fleet: %d hosts, members on each: %d, client and Redis on one machine
  slots a second: %.0f; outages under the load: %d (target 0: %s)
  Redis CPU a slot: %.0f µs, so one core of Redis gives %.0f slots a second
`, hosts, members, slots/last.at.Sub(first.at).Seconds(), outages.Load(), verdict(outages.Load() == 0), cpuEach*1e6, 1/cpuEach)
	return err
}

func readUntilStopped(ctx context.Context, client *http.Client, url string) error {
	for {
		if err := worker.Read(ctx, client, url); errors.Is(err, context.Canceled) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

type sample struct {
	at    time.Time
	slots int64
	cpu   float64 // Redis' own, in seconds
}

func sampleAfter(ctx context.Context, wait time.Duration, client *redis.Client, site *counter) (sample, error) {
	select {
	case <-time.After(wait):
	case <-ctx.Done():
		return sample{}, ctx.Err()
	}
	info := client.InfoMap(ctx, "cpu")
	if info.Err() != nil {
		return sample{}, info.Err()
	}
	system, systemErr := strconv.ParseFloat(info.Item("CPU", "used_cpu_sys"), 64)
	user, userErr := strconv.ParseFloat(info.Item("CPU", "used_cpu_user"), 64)
	return sample{time.Now(), site.slots.Load(), system + user}, errors.Join(systemErr, userErr)
}
