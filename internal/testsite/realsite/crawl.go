//go:build linux

package realsite

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/collycrawl/collycrawl/internal/crawler"
	"github.com/collycrawl/collycrawl/limits"
)

// Crawl runs the command's crawler from a path, and lets it reach this server alone.
func (s *Server) Crawl(ctx context.Context, path string, configure func(*crawler.Config)) (records []crawler.Record, err error) {
	var output bytes.Buffer
	cfg := crawler.DefaultConfig()
	cfg.Records, cfg.Timeout, cfg.Limits = &output, time.Minute, []limits.Option{limits.WithRate(limits.MaxRate)}
	cfg.Dial, cfg.Resolver = s.dial, noNames{}
	configure(&cfg)
	c, err := crawler.New(cfg)
	if err != nil {
		return nil, err
	}
	c.AddSeed(&url.URL{Scheme: "http", Host: s.Address, Path: path}, true)
	err = cmp.Or(c.Run(ctx), c.Close())
	for line := range bytes.Lines(output.Bytes()) {
		var record crawler.Record
		err = cmp.Or(err, json.Unmarshal(line, &record))
		record.URL = strings.TrimPrefix(record.URL, "http://"+s.Address)
		records = append(records, record)
	}
	return records, err
}

func (s *Server) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if address != s.Address {
		return nil, fmt.Errorf("%s is not the server under test", address)
	}
	return new(net.Dialer).DialContext(ctx, network, address)
}

type noNames struct{}

func (noNames) LookupNetIP(_ context.Context, _, host string) ([]netip.Addr, error) {
	return nil, fmt.Errorf("%s is not the server under test", host)
}

// Refresh is what a refresh of Python's manual found.
type Refresh struct {
	// Named maps each URL that is not unchanged to its change, and Want says what was done to the site.
	Named, Want      map[string]string
	URLs, Downloaded int
}

// RefreshManual serves a copy of a folder of the manual, "." for all of it, and crawls it. It then
// changes three pages, adds one, deletes one, and refreshes.
func (s *Server) RefreshManual(ctx context.Context, serve func(*Server, string) error, folder string) (result Refresh, err error) {
	root, start := filepath.Join(s.Dir, "root"), filepath.Join("/", folder, "index.html")
	if err := cmp.Or(copyPages(root, folder), serve(s, root)); err != nil {
		return result, err
	}
	keep := func(cfg *crawler.Config) { cfg.StateDir, cfg.OutDir = s.Dir+"/state", s.Dir+"/out" }
	if _, err := s.Crawl(ctx, start, keep); err != nil {
		return result, err
	}
	result.Named, result.Want = map[string]string{}, map[string]string{"/tutorial/added.html": "new", "/tutorial/venv.html": "gone"}
	err = cmp.Or(os.WriteFile(root+"/tutorial/added.html", []byte("<title>Added</title>"), 0o644), os.Remove(root+"/tutorial/venv.html"))
	for _, page := range []string{"/tutorial/classes.html", "/tutorial/errors.html", "/tutorial/modules.html"} {
		content, readErr := os.ReadFile(root + page)
		err = cmp.Or(err, readErr, os.WriteFile(root+page, append(content, `<a href="added.html">More</a>`...), 0o644))
		result.Want[page] = "changed"
	}
	if err != nil {
		return result, err
	}
	records, err := s.Crawl(ctx, start, func(cfg *crawler.Config) { keep(cfg); cfg.Refresh = true })
	for _, record := range records {
		if record.Change != "unchanged" {
			result.Named[record.URL] = string(record.Change)
		}
		if record.Outcome == "read" && record.Status == 200 {
			result.Downloaded++
		}
	}
	result.URLs = len(records)
	return result, err
}

// copyPages dates the copies a day back, since Apache gives a file that has just changed a weak ETag.
func copyPages(root, folder string) error {
	yesterday := time.Now().Add(-24 * time.Hour)
	return fs.WalkDir(os.DirFS(Manual), folder, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(Manual, name))
		name = filepath.Join(root, name)
		return cmp.Or(err, os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, content, 0o644), os.Chtimes(name, yesterday, yesterday))
	})
}
