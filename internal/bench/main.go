//go:build linux

// Command bench measures collycrawl against its targets, beside stock Colly, and
// draws the plot in docs/performance.md. Run it from the module's root:
//
//	go run ./internal/bench [NAME...]
//
// It talks only to servers that it starts on loopback.
package main

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"

	"github.com/collycrawl/collycrawl/internal/bench/fleet"
)

type benchmark struct {
	name string
	run  func()
}

var benchmarks = []benchmark{
	{"pace", oneHost},
	{"delay", crawlDelay},
	{"throttle", throttledSite},
	{"stated", statedLimit},
	{"hidden", hiddenLimit},
	{"outage", outages},
	{"bandwidth", sharedBandwidth},
	{"hosts", hundredHosts},
	{"robots", largeRobots},
	{"wget2", besideWget2},
	{"stall", stalledBodies},
	{"hang", hangingHosts},
	{"slowhost", oneSlowHost},
	{"kills", tenKills},
	{"remembered", rememberedHosts},
	{"throughput", tenThousandHosts},
	{"cpu", cpuPerPage},
	{"queue", millionURLs},
	{"sitemaps", tenMillionURLs},
	{"links", manyLinks},
	{"endless", endlessInput},
	{"idle", idleHosts},
	{"faults", plantedFaults},
	{"manuals", manualsAsFolders},
	{"throttled-links", throttledLinks},
	{"many-links", tenMillionLinks},
	{"sites", realSites},
	{"convert", convertedPace},
	{"large", largePagesConverted},
	{"render", renderedSites},
	{"render-auto", renderAuto},
	{"render-memory", renderMemory},
	{"render-speed", renderSpeed},
	{"fleet", func() { check(fleet.Run(context.Background(), os.Stdout)) }},
	{"shared", sharedCrawl},
}

func main() {
	if fleet.Child() || child() {
		return
	}
	chosen := benchmarks
	if len(os.Args) > 1 {
		chosen = nil
	}
	for _, name := range os.Args[1:] {
		i := slices.IndexFunc(benchmarks, func(b benchmark) bool { return b.name == name })
		if i < 0 {
			check(fmt.Errorf("there is no benchmark %q; docs/performance.md lists them", name))
		}
		chosen = append(chosen, benchmarks[i])
	}
	defer removeScratch()
	fmt.Printf("%s, %d cores\n", runtime.Version(), runtime.NumCPU())
	for _, b := range chosen {
		fmt.Printf("\n== %s\n", b.name)
		b.run()
	}
}

func check(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		removeScratch()
		os.Exit(1)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// row prints a result that has no target.
func row(who, result string) { fmt.Printf("  %-22s %s\n", who, result) }

// judged prints a result and whether it meets its target.
func judged(who, result string, met bool) {
	verdict := "MISSED"
	if met {
		verdict = "met"
	}
	row(who, result+": "+verdict)
}
