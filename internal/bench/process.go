//go:build linux

package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
)

const megabyte = 1e6

var scratchDir string

// scratch returns a path in a folder that is removed at the end.
func scratch(name string) string {
	if scratchDir == "" {
		dir, err := os.MkdirTemp("", "collycrawl-bench-")
		if err != nil {
			panic(err)
		}
		scratchDir = dir
	}
	return filepath.Join(scratchDir, name)
}

func removeScratch() {
	if scratchDir != "" {
		_ = os.RemoveAll(scratchDir)
	}
}

var binary = sync.OnceValue(func() string {
	path := scratch("collycrawl")
	build := exec.Command("go", "build", "-o", path, "github.com/collycrawl/collycrawl/cmd/collycrawl")
	build.Stderr = os.Stderr
	check(build.Run())
	return path
})

// command prepares a run of the real binary on a list of n URLs.
func command(n int, page func(i int) string, args ...string) *exec.Cmd {
	file := must(os.Create(scratch("urls.txt")))
	list := bufio.NewWriter(file)
	for i := range n {
		fmt.Fprintln(list, page(i))
	}
	check(list.Flush())
	check(file.Close())
	return exec.Command(binary(), append([]string{"--quiet", "--urls", file.Name()}, args...)...)
}

var peakField = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// peakResident returns the most memory, in megabytes, that a live process has held, or 0.
// The figure from wait4 would not do: it includes the parent's, from before the exec.
func peakResident(pid int) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if match := peakField.FindSubmatch(status); match != nil {
		return must(strconv.ParseFloat(string(match[1]), 64)) * 1024 / megabyte
	}
	return 0
}

const childVariable = "COLLYCRAWL_BENCH_CHILD"

// childCommand prepares one of child's jobs, in a process with a heap of its own.
func childCommand(job string, args ...string) *exec.Cmd {
	cmd := exec.Command(must(os.Executable()), args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), childVariable+"="+job), os.Stderr
	return cmd
}

func inChild(job string, args []string) string {
	return string(must(childCommand(job, args...).Output()))
}

func child() bool {
	switch job := os.Getenv(childVariable); job {
	case "":
		return false
	case defaultPoolJob:
		playTurns(withDefaultPool, os.Args[1], os.Args[2])
	case largePoolJob:
		playTurns(withLargePool, os.Args[1], os.Args[2])
	case cpuJob:
		playTurns(cpuUse, os.Args[1], os.Args[2])
	case stockHostsJob, politeHostsJob:
		readHosts(job, os.Args[1:])
	case asyncQueueJob:
		asyncQueue(os.Args[1])
	default:
		visitHostsOnce(job, os.Args[1:])
	}
	return true
}
