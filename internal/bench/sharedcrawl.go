//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/extensions/frontier/redisstore"
	"github.com/collycrawl/collycrawl/internal/queue/sharedstore"
	"github.com/collycrawl/collycrawl/internal/testsite"
	"github.com/collycrawl/collycrawl/progress"
)

// sharedCrawl takes URLs through a Redis store as a queue does, with no site behind them.
// Redis runs scripts on one core, so its CPU time gives what it sustains beside any number of workers.
func sharedCrawl() {
	const hosts, urls, knownLinks = 2000, 100_000, 10
	server, err := testsite.NewRedis("--appendonly", "yes", "--auto-aof-rewrite-percentage", "0")
	if errors.Is(err, testsite.ErrNoRedis) {
		row("shared", "skipped, since redis-server is not on PATH")
		return
	}
	check(err)
	defer server.Close()
	opened := must(redisstore.Open(context.Background(), server.URL(), "bench"))
	defer opened.Close()
	store := opened.(sharedstore.Store)
	store.WaitWhile(context.Background())

	job := func(i int) frontier.Job {
		host := fmt.Sprintf("www.site%04d.test", i%hosts)
		address := fmt.Sprintf("https://%s/articles/2024/some-title-%09d", host, i)
		return frontier.Job{Key: frontier.KeyOf(address), URL: address, Host: host, Lane: frontier.Discovered, Depth: 3}
	}
	empty := redisFigure(server, "used_memory")
	measure := func(what, memory string, do func()) {
		cpu := func() float64 { return redisFigure(server, "used_cpu_sys") + redisFigure(server, "used_cpu_user") }
		began, before := time.Now(), cpu()
		do()
		row(what, fmt.Sprintf("%.0f URLs a second of Redis' CPU, %.0f by the clock; %.0f bytes a %s URL",
			urls/(cpu()-before), urls/time.Since(began).Seconds(), (redisFigure(server, "used_memory")-empty)/urls, memory))
	}

	measure("queue", "queued", func() {
		for i := range urls {
			check(store.AddOnce(job(i)))
		}
		check(store.Sync())
	})
	measure("claim and finish", "finished", func() {
		for ended := 0; ended < urls; {
			for _, claimed := range must(store.Claim(context.Background(), 256, 0)).Jobs {
				taken := must(store.Take(claimed.Host, claimed.Lane))
				for range 2 { // before the request, and when its page arrives
					store.Marked(taken.Key.Fetched())
				}
				for link := range knownLinks {
					check(store.AddOnce(job((ended + link*hosts) % urls)))
				}
				store.LeaveHost(taken, sharedstore.HostPace{Parallel: 1})
				check(store.Finish(frontier.Result{Job: taken, Outcome: progress.Read, Requested: true, Marks: []frontier.Key{taken.Key.Fetched()}}))
				ended++
			}
			check(store.Sync())
		}
	})
}

// redisFigure returns a number from INFO.
func redisFigure(server *testsite.Redis, name string) float64 {
	match := regexp.MustCompile(`(?m)^` + name + `:([\d.]+)`).FindStringSubmatch(must(server.Do("INFO")))
	return must(strconv.ParseFloat(match[1], 64))
}
