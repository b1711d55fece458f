package testsite

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// ErrNoRedis means that redis-server is not on PATH.
var ErrNoRedis = errors.New("redis-server is not installed")

// Redis is a real redis-server on a loopback port, which saves nothing. Its
// methods are not safe for concurrent use.
type Redis struct {
	Addr string

	dir  string
	args []string
	cmd  *exec.Cmd
}

// NewRedis starts a server with more arguments, if any. The caller closes it.
func NewRedis(args ...string) (*Redis, error) {
	if _, err := exec.LookPath("redis-server"); err != nil {
		return nil, ErrNoRedis
	}
	dir, err := os.MkdirTemp("", "redis")
	if err != nil {
		return nil, err
	}
	r := &Redis{dir: dir, args: args}
	// Another program may take the port first.
	for range 3 {
		if r.Addr, err = FreeAddress(); err == nil {
			if err = r.Start(); err == nil {
				return r, nil
			}
		}
	}
	r.Close()
	return nil, err
}

// StartRedis runs a server until the test ends, or skips the test if none is installed.
func StartRedis(t interface {
	Skipper
	Cleaner
}, args ...string) *Redis {
	t.Helper()
	r, err := NewRedis(args...)
	if errors.Is(err, ErrNoRedis) {
		Missing(t, "redis-server on PATH")
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Close)
	return r
}

// URL returns the server's redis:// URL.
func (r *Redis) URL() string { return "redis://" + r.Addr }

// Dump returns the file that SAVE writes.
func (r *Redis) Dump() string { return filepath.Join(r.dir, "dump.rdb") }

// Start runs a stopped server again on the same port, with only what it was told to save.
func (r *Redis) Start() error {
	host, port, _ := net.SplitHostPort(r.Addr)
	args := []string{"--bind", host, "--port", port, "--dir", r.dir, "--save", "", "--appendonly", "no"}
	cmd := exec.Command("redis-server", append(args, r.args...)...)
	output, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	r.cmd = cmd
	patience := time.AfterFunc(20*time.Second, func() { _ = cmd.Process.Kill() })
	defer patience.Stop()

	// Its own word, unlike an answer on the port, shows that this server is the one listening.
	last := ""
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if last = lines.Text(); strings.Contains(last, "Ready to accept connections") {
			go func() { _, _ = io.Copy(io.Discard, output) }()
			return nil
		}
	}
	r.Stop()
	return fmt.Errorf("redis-server did not start: %s", last)
}

// Stop kills the server, as a crash would.
func (r *Redis) Stop() {
	if r.cmd != nil {
		_ = r.cmd.Process.Kill()
		_ = r.cmd.Wait()
		r.cmd = nil
	}
}

// Close stops the server and removes its directory.
func (r *Redis) Close() {
	r.Stop()
	_ = os.RemoveAll(r.dir)
}
