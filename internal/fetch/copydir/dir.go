// Package copydir is the folder in which extensions.WithRevalidation keeps its copies of pages.
package copydir

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/collycrawl/collycrawl/extensions/revalidate"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// version is the format of a Dir. docs/refresh.md describes it.
const version = 1

const (
	formatFile = "revalidation.json"
	pagesDir   = "revalidation"
	// MaxBody is the largest page that a Dir keeps.
	MaxBody = 32 << 20
)

// pageName matches a page's file, and one that a kill left unfinished.
var pageName = regexp.MustCompile(`^[0-9a-f]{32}-[0-9a-f]{32}(\.\d+)?$`)

// Dir keeps copies of pages in a folder, one file for each URL and user. It is safe
// for concurrent use, also by several processes.
type Dir struct {
	path, salt string

	mu   sync.Mutex
	size int64
}

type format struct {
	Version int    `json:"version"`
	Salt    string `json:"salt"`
}

// entry is the first line of a page's file.
type entry struct {
	revalidate.Copy
	Vary string `json:"vary"`
}

// Open opens or starts a folder. One of a newer format is an error, and is left as it is.
func Open(path string) (*Dir, error) {
	found, err := readFormat(path)
	if err != nil {
		return nil, fmt.Errorf("cannot keep pages in %s: %w", path, err)
	}
	d := &Dir{path: filepath.Join(path, pagesDir), salt: found.Salt}
	_, d.size = d.files()
	return d, nil
}

func readFormat(path string) (found format, err error) {
	name := filepath.Join(path, formatFile)
	text, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		found = format{version, rand.Text()}
		text, _ = json.Marshal(found)
		return found, writeWhole(name, text)
	}
	switch {
	case err != nil:
	case json.Unmarshal(text, &found) != nil || found.Version < 1:
		err = errors.New(formatFile + " is damaged")
	case found.Version > version:
		err = fmt.Errorf("it has format %d, which is newer than this program's %d", found.Version, version)
	}
	return found, err
}

func writeWhole(name string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(name), filepath.Base(name)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(content)
	if err = cmp.Or(err, draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), name)
}

func (d *Dir) name(req *http.Request) string {
	key := d.urlKey(req)
	return filepath.Join(d.path, key[:3], key+"-"+d.userKey(req))
}

// Get returns the copy for req, or nil. A damaged one counts as none.
func (d *Dir) Get(req *http.Request) *revalidate.Copy {
	content, _ := os.ReadFile(d.name(req))
	line, body, _ := bytes.Cut(content, []byte("\n"))
	var found entry
	if json.Unmarshal(line, &found) != nil || found.Vary != d.varyKey(req, found.Header) || found.SHA256 != revalidate.ContentHash(body) {
		return nil
	}
	found.Body = body
	return &found.Copy
}

// Find implements revalidate.Store.
func (d *Dir) Find(req *http.Request) *revalidate.Copy {
	if found := d.Get(req); found != nil && found.YoungerThan(revalidate.DefaultMaxAge) {
		return found
	}
	return nil
}

// Trusted implements revalidate.Store. The site is always asked.
func (d *Dir) Trusted(*http.Request) *revalidate.Copy { return nil }

// Put keeps a page as the answer to req. Past limit bytes, those that were used longest ago make room.
func (d *Dir) Put(req *http.Request, page revalidate.Copy, limit int64) error {
	line, _ := json.Marshal(entry{Copy: page, Vary: d.varyKey(req, page.Header)})
	name, content := d.name(req), slices.Concat(line, []byte("\n"), page.Body)
	d.remove(name)
	if int64(len(content)) > limit {
		return nil
	}
	if err := writeWhole(name, content); err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.size += int64(len(content)); d.size > limit {
		d.shrink(limit - limit/10) // so that the next page need not walk the folder again
	}
	return nil
}

// Remove deletes the copy for req.
func (d *Dir) Remove(req *http.Request) { d.remove(d.name(req)) }

// RemoveAll deletes every user's copy of req's URL, and reports whether there was one.
func (d *Dir) RemoveAll(req *http.Request) (found bool) {
	key := d.urlKey(req)
	folder := filepath.Join(d.path, key[:3])
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if pageName.MatchString(entry.Name()) && entry.Name()[:keyLength] == key {
			found = true
			d.remove(filepath.Join(folder, entry.Name()))
		}
	}
	return found
}

func (d *Dir) remove(name string) {
	if info, err := os.Lstat(name); err == nil && os.Remove(name) == nil {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.size -= info.Size()
	}
}

type file struct {
	name string
	size int64
	used time.Time
}

// files lists our own files, and no others.
func (d *Dir) files() (files []file, size int64) {
	_ = filepath.WalkDir(d.path, func(name string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.Type().IsRegular() && pageName.MatchString(entry.Name()) {
			if info, err := entry.Info(); err == nil {
				files, size = append(files, file{name, info.Size(), info.ModTime()}), size+info.Size()
			}
		}
		return nil
	})
	return files, size
}

// shrink needs d.mu.
func (d *Dir) shrink(target int64) {
	var files []file
	files, d.size = d.files()
	slices.SortFunc(files, func(a, b file) int { return a.used.Compare(b.used) })
	for _, f := range files {
		if d.size > target && os.Remove(f.name) == nil {
			d.size -= f.size
		}
	}
}

// keyLength is that of each half of a file's name, in hex digits.
const keyLength = 32

// hash is salted, so that no table gives back the credentials that go into it.
func (d *Dir) hash(text string) string {
	sum := sha256.Sum256([]byte(d.salt + text))
	return hex.EncodeToString(sum[:])[:keyLength]
}

func (d *Dir) urlKey(req *http.Request) string {
	u := *req.URL
	u.User, u.Fragment = nil, ""
	return d.hash(u.String() + urls.Route(req.URL))
}

// userKey takes any header for a credential, unless it is known to be none.
func (d *Dir) userKey(req *http.Request) string {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(req.Header)), func(name string) bool {
		switch name {
		case "User-Agent", "Referer", "Cache-Control", "Pragma", "Traceparent", "Tracestate", "X-Request-Id":
			return true
		}
		return false
	})
	return d.hash(fmt.Sprintf("%q %q %s", req.URL.User, req.Host, valuesOf(req.Header, names)))
}

// varyKey stands for the request's headers that the answer says it depends on.
func (d *Dir) varyKey(req *http.Request, answer http.Header) string {
	return d.hash(valuesOf(req.Header, revalidate.Vary(answer)))
}

func valuesOf(header http.Header, names []string) (text string) {
	for _, name := range names {
		text += fmt.Sprintf("%q %q %q\n", name, header[name], header.Values(name)) // a program may spell a name its own way
	}
	return text
}

// MayKeep reports whether an answer to req may be stored. sent is req as the network got it, or nil.
func MayKeep(req, sent *http.Request, answer http.Header) bool {
	for _, name := range [...]string{"Authorization", "Cookie"} {
		if sent != nil && sent.Header.Get(name) != req.Header.Get(name) {
			return false // the program's own transport added it, so the key cannot tell its users apart
		}
	}
	return !revalidate.NoStore(answer) && !slices.Contains(revalidate.Vary(answer), "*")
}
