package crawler_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/crawler"
	"github.com/collycrawl/collycrawl/internal/testsite"
	"github.com/collycrawl/collycrawl/limits"
	"github.com/collycrawl/collycrawl/progress"
)

const manual = "/usr/share/doc/python3.11/html"

const nginxConfig = `daemon off;
master_process off;
pid nginx.pid;
events {}
http {
	types { text/html html; text/plain txt; text/css css; }
	default_type application/octet-stream;
	client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
	log_format short '$status $request_uri';
	access_log access.log short;
	limit_req_zone $binary_remote_addr zone=one:1m rate=30r/s;
	limit_req_status 429;
	server { listen %s; root %s; %s }
}`

// startNginx serves the manual on a loopback port, and returns the port's address and the access log's path.
func startNginx(t *testing.T, directive string) (address, accessLog string) {
	dir := t.TempDir()
	address, err := testsite.FreeAddress()
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, "nginx.conf"), fmt.Appendf(nil, nginxConfig, address, manual, directive), 0o600))
	nginx := exec.CommandContext(t.Context(), "nginx", "-p", dir, "-c", "nginx.conf", "-e", "error.log")
	must(t, nginx.Start())
	t.Cleanup(func() { _ = nginx.Wait() })
	// It writes this file once the port is its own.
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if _, err := os.Stat(filepath.Join(dir, "nginx.pid")); err == nil {
			return address, filepath.Join(dir, "access.log")
		}
	}
	log, _ := os.ReadFile(filepath.Join(dir, "error.log"))
	t.Fatalf("nginx did not start: %s", log)
	return "", ""
}

// pagesByWget returns the paths of the HTML pages that wget finds.
func pagesByWget(t *testing.T, address string) (paths []string) {
	dir, site := t.TempDir(), "http://"+address+"/"
	// The pattern keeps wget off the host's other ports, as its default does off other hosts.
	wget := exec.CommandContext(t.Context(), "wget", "--no-config", "--no-proxy", "--no-hsts", "--quiet", "-r", "-nH", "-P", dir,
		"--accept-regex", "^"+strings.ReplaceAll(site, ".", `\.`), site)
	const someLinkIsBroken = 8
	if err := wget.Run(); err != nil && wget.ProcessState.ExitCode() != someLinkIsBroken {
		t.Fatal("wget: ", err)
	}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(name, ".html") {
			paths = append(paths, name)
		}
		return err
	}))
	return paths
}

// onlyAddress fails the test on any lookup, and on any connection but to one address.
type onlyAddress struct {
	t       *testing.T
	address string
}

func (o onlyAddress) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if address != o.address {
		o.t.Errorf("tried to connect to %s", address)
		return nil, errors.New("refused by the test")
	}
	return new(net.Dialer).DialContext(ctx, network, address)
}

func (o onlyAddress) LookupNetIP(_ context.Context, _, host string) ([]netip.Addr, error) {
	o.t.Errorf("tried to look up %s", host)
	return nil, errors.New("refused by the test")
}

func TestThePythonManualIsReadWholeThroughNginxsRateLimit(t *testing.T) {
	for _, program := range []string{"nginx", "wget"} {
		if _, err := exec.LookPath(program); err != nil {
			testsite.Missing(t, program+" on PATH")
		}
	}
	if _, err := os.Stat(manual); err != nil {
		testsite.Missing(t, "Debian's python3.11-doc")
	}
	open, _ := startNginx(t, "")
	wanted := pagesByWget(t, open)
	if len(wanted) < 500 {
		t.Fatalf("wget found only %d pages", len(wanted))
	}

	address, accessLog := startNginx(t, "limit_req zone=one burst=5 nodelay;")
	var records bytes.Buffer
	cfg, only := crawler.DefaultConfig(), onlyAddress{t, address}
	cfg.Records, cfg.Dial, cfg.Timeout = &records, only.dial, time.Minute
	cfg.Limits, cfg.Resolver = []limits.Option{limits.WithRate(50)}, only
	c, err := crawler.New(cfg)
	must(t, err)
	c.AddSeed(&url.URL{Scheme: "http", Host: address, Path: "/"}, true)
	began := time.Now()
	must(t, c.Run(t.Context()))
	must(t, c.Close())

	read, missed := map[string]bool{}, 0
	for line := range bytes.Lines(records.Bytes()) {
		var record crawler.Record
		must(t, json.Unmarshal(line, &record))
		read[record.URL] = record.Outcome == progress.Read
	}
	read["http://"+address+"/index.html"] = read["http://"+address+"/"] // they are one page
	for _, path := range wanted {
		if !read["http://"+address+"/"+path] {
			missed++
			t.Errorf("%s was not read", path)
		}
	}
	log, err := os.ReadFile(accessLog)
	must(t, err)
	requests, refusals, stats := bytes.Count(log, []byte("\n")), bytes.Count(log, []byte("429 /")), c.Stats()
	if refusals > 3 || refusals != stats.Throttled || requests < len(wanted) {
		t.Errorf("nginx logged %d requests and %d refusals, and the crawler counted %d refusals", requests, refusals, stats.Throttled)
	}
	t.Logf("read %d of the %d HTML pages that wget finds in %v, with %d 429s in %d requests; in all %d read, failed %v, skipped %v, dropped %v",
		len(wanted)-missed, len(wanted), time.Since(began).Round(100*time.Millisecond), refusals, requests,
		stats.Read, stats.FailedBy, stats.SkippedBy, stats.Dropped)
}
