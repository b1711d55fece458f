//go:build linux

package realsite

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/collycrawl/collycrawl/internal/testsite"
)

// Crawl builds the command and runs it from a path. A proxy that is not there keeps it from all but loopback.
func (s *Server) Crawl(ctx context.Context, path string, flags ...string) ([]testsite.Record, error) {
	program, site := filepath.Join(s.Dir, "collycrawl"), "http://"+s.Address
	if said, err := exec.CommandContext(ctx, "go", "build", "-o", program, "github.com/collycrawl/collycrawl/cmd/collycrawl").CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%w: %s", err, said)
	}
	nobody, err := testsite.FreeAddress()
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, program, append(flags, "--quiet", "--timeout=1m", "--rate=50", site+path)...)
	cmd.Env, cmd.Stderr = []string{"ALL_PROXY=" + nobody}, os.Stderr
	output, err := cmd.Output()
	records, readErr := testsite.ReadRecords(output)
	for i := range records {
		records[i].URL = strings.TrimPrefix(records[i].URL, site)
	}
	return records, cmp.Or(err, readErr)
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
	state, out := "--state="+s.Dir+"/state", "--out="+s.Dir+"/out"
	if _, err := s.Crawl(ctx, start, state, out); err != nil {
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
	records, err := s.Crawl(ctx, start, state, out, "--refresh")
	for _, record := range records {
		if record.Change != "unchanged" {
			result.Named[record.URL] = record.Change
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
