//go:build linux

package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"time"

	"github.com/collycrawl/collycrawl/internal/testsite"
)

const megabyte = 1e6

// usage is what one run of a process took.
type usage struct {
	// resident and anonymous are peaks, in megabytes. Anonymous memory leaves out mapped files.
	resident, anonymous float64
	took, cpu           time.Duration
	// finished is set if the process succeeded or its work was done before the limit.
	finished bool
}

// watch runs cmd to its end. It kills it at the limit, or once done, which may be nil, reports true.
func watch(cmd *exec.Cmd, limit time.Duration, done func() bool) (u usage) {
	check(cmd.Start())
	start, exited := time.Now(), make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	for tick := time.Tick(20 * time.Millisecond); ; {
		select {
		case err := <-exited:
			u.finished = u.finished || err == nil
			u.cpu = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
			return u
		case <-tick:
		}
		u.resident = max(u.resident, memoryOf(cmd.Process.Pid, peakResident))
		u.anonymous = max(u.anonymous, memoryOf(cmd.Process.Pid, anonymousNow))
		u.took, u.finished = time.Since(start), done != nil && done()
		if u.finished || u.took >= limit {
			_ = cmd.Process.Kill()
			tick = nil
		}
	}
}

// watchRecords runs the command to its end or the limit, and also returns its records.
func watchRecords(cmd *exec.Cmd, limit time.Duration) (usage, []testsite.Record) {
	var out bytes.Buffer
	cmd.Stdout = &out
	used := watch(cmd, limit, nil)
	return used, must(testsite.ReadRecords(out.Bytes()))
}

var (
	// The peak from wait4 would not do: it includes the parent's, from before the exec.
	peakResident = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)
	anonymousNow = regexp.MustCompile(`RssAnon:\s*(\d+) kB`)
)

// memoryOf returns a field of a live process's status in megabytes, or 0.
func memoryOf(pid int, field *regexp.Regexp) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if match := field.FindSubmatch(status); match != nil {
		return must(strconv.ParseFloat(string(match[1]), 64)) * 1024 / megabyte
	}
	return 0
}

func count[E any](list []E, matches func(E) bool) (n int) {
	for _, element := range list {
		if matches(element) {
			n++
		}
	}
	return n
}
