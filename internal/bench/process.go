//go:build linux

package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
)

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

// urlList writes n URLs to a new file, and returns its path.
func urlList(n int, page func(i int) string) string {
	file := must(os.CreateTemp(scratch(""), "urls-"))
	list := bufio.NewWriter(file)
	for i := range n {
		fmt.Fprintln(list, page(i))
	}
	check(list.Flush())
	check(file.Close())
	return file.Name()
}

// command prepares a run of the real binary on a list of n URLs.
func command(n int, page func(i int) string, args ...string) *exec.Cmd {
	return exec.Command(binary(), append([]string{"--quiet", "--urls", urlList(n, page)}, args...)...)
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
	case queueProgramJob:
		queueProgram(os.Args[1], os.Args[2:])
	case asyncQueueJob:
		asyncQueue(os.Args[1])
	default:
		visitHostsOnce(job, os.Args[1:])
	}
	return true
}
