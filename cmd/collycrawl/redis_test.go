package main

import (
	"net"
	"strings"
	"testing"
	"time"

	"github.com/collycrawl/collycrawl/internal/testsite"
)

func TestARedisThatDoesNotAnswerIsExitOneBeforeAnyRequest(t *testing.T) {
	t.Parallel()
	// The port stays the test's own, so that no other server can be reached on it.
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = conn.Close()
		}
	}()
	s, address := serve(t, testsite.Routes{}), listener.Addr().String()
	o := newProcess(t, "--progress", "--redis", "redis://:s3cr3t@"+address, s.URL).start().wait().exits(1, "Redis at "+address)
	equal(t, "lines", len(o.events()), 1)
	equal(t, "the password is shown", strings.Contains(o.stderr.String(), "s3cr3t"), false)
	equal(t, "requests", len(s.Arrivals()), 0)
}

func TestTwoProcessesOnOneRedisShareOnePace(t *testing.T) {
	t.Parallel()
	redis, s := testsite.StartRedis(t), serve(t, testsite.Routes{})
	var fleet []process
	began := time.Now()
	for _, prefix := range []string{"/a", "/b"} {
		fleet = append(fleet, newProcess(t, append(testsite.Numbered(s.URL+prefix, 20), "--redis", redis.URL())...).start())
	}
	for _, p := range fleet {
		p.wait().exits(0, "20 read")
	}
	equal(t, "pages", len(s.Arrivals().Pages()), 40)
	wantPaceSince(t, began, s.Arrivals(), 100*time.Millisecond)
}
