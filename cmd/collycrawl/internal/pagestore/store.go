// Package pagestore saves pages as files under one directory.
package pagestore

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"mime"
	"net/url"
	"os"
	"path"
	"regexp"
	"strings"

	"github.com/collycrawl/collycrawl/internal/text/mediatype"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// Unfinished files are hidden, and no page's name starts with a dot.
const partialPrefix = ".collycrawl-partial-"

// A Store saves each page whole or not at all. It is safe for concurrent use.
type Store struct {
	root *os.Root
	// isNew is set if Open made the directory. umask holds the permissions that nothing in it gets.
	isNew bool
	umask fs.FileMode
}

// Open creates dir if need be, checks that it can be written to, and clears
// the unfinished files of a run that was killed.
func Open(dir string) (*Store, error) {
	_, err := os.Stat(dir)
	s := &Store{isNew: err != nil}
	err = os.MkdirAll(dir, 0o777)
	if err == nil {
		s.root, err = os.OpenRoot(dir)
	}
	if err == nil {
		// An empty file proves that the directory is writable.
		if err = s.writeSynced(partialPrefix+rand.Text(), nil); err != nil {
			s.root.Close()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot save pages in %q: %w", dir, err)
	}
	partials, _ := fs.Glob(s.root.FS(), partialPrefix+"*") // it fails only on a bad pattern
	for _, name := range partials {
		_ = s.root.Remove(name) // one that stays is hidden and harmless
	}
	return s, nil
}

// Save stores a page under a name from [Name], replacing an earlier copy.
func (s *Store) Save(name string, body []byte) error {
	err := s.write(name, body)
	if errors.Is(err, fs.ErrNotExist) {
		// Another process that opens the directory clears our unfinished file.
		err = s.write(name, body)
	}
	if err != nil {
		return fmt.Errorf("cannot save %s in %q: %w", name, s.root.Name(), err)
	}
	s.syncFolder(path.Dir(name))
	return nil
}

// syncFolder makes a rename or a removal outlast a power cut. Not every system can sync a folder, so an error is none.
func (s *Store) syncFolder(name string) {
	if folder, err := s.root.Open(name); err == nil {
		_ = folder.Sync()
		_ = folder.Close()
	}
}

func (s *Store) write(name string, body []byte) error {
	partial := partialPrefix + rand.Text()
	err := s.writeSynced(partial, body)
	if err == nil && !s.Exists(path.Dir(name)) {
		err = s.root.MkdirAll(path.Dir(name), 0o777&^s.umask)
		s.syncFolder(".")
	}
	if err == nil {
		err = s.root.Rename(partial, name)
	}
	if err != nil {
		_ = s.root.Remove(partial)
	}
	return err
}

func (s *Store) writeSynced(name string, body []byte) error {
	file, err := s.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666&^s.umask)
	if err != nil {
		return err
	}
	_, err = file.Write(body)
	return cmp.Or(err, file.Sync(), file.Close())
}

// KeepPrivate makes what is saved from now on its owner's alone, and the directory too if Open made it.
// It must be called before Save.
func (s *Store) KeepPrivate() {
	if s.umask = 0o077; s.isNew {
		_ = s.root.Chmod(".", 0o700) // not every file system has permissions
	}
}

// Close releases the directory.
func (s *Store) Close() error { return s.root.Close() }

// Has reports whether a file is still there, at the size that it had.
func (s *Store) Has(name string, size int) bool {
	info, err := s.root.Lstat(name)
	return err == nil && info.Mode().IsRegular() && info.Size() == int64(size)
}

// Exists reports whether anything has this name.
func (s *Store) Exists(name string) bool {
	_, err := s.root.Lstat(name)
	return err == nil
}

// Read returns a file's content.
func (s *Store) Read(name string) ([]byte, error) { return s.root.ReadFile(name) }

// Hash returns the SHA-256 of a file in hex, or "" if it is not a plain file that can be read.
func (s *Store) Hash(name string) string {
	if info, err := s.root.Lstat(name); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := s.root.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	sum := sha256.New()
	if _, err := io.Copy(sum, file); err != nil {
		return ""
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// Remove deletes a file.
func (s *Store) Remove(name string) error {
	if err := s.root.Remove(name); err != nil {
		return fmt.Errorf("cannot remove %s from %q: %w", name, s.root.Name(), err)
	}
	s.syncFolder(path.Dir(name))
	return nil
}

// Find returns the file of at most limit bytes that Save wrote for u, when its content type is not known.
func (s *Store) Find(u *url.URL, limit int) (name string, body []byte) {
	for _, contentType := range []string{"text/html", mime.TypeByExtension(path.Ext(u.Path)), "text/plain"} {
		name = Name(u, contentType)
		if info, err := s.root.Lstat(name); err == nil && info.Mode().IsRegular() && info.Size() <= int64(limit) {
			if body, err = s.root.ReadFile(name); err == nil {
				return name, body
			}
		}
	}
	return "", nil
}

const (
	maxHostLength = 64
	maxSlugLength = 48
	hashLength    = 20 // 100 bits, too many for a site to find a collision
)

var (
	notInHost     = regexp.MustCompile(`[^a-z0-9.-]+`)
	notInSlug     = regexp.MustCompile(`[^a-z0-9]+`)
	fileExtension = regexp.MustCompile(`\.[a-z][a-z0-9]{1,4}$`)
	windowsDevice = regexp.MustCompile(`^(con|prn|aux|nul|com\d|lpt\d)(\.|$)`)
)

// Name returns the name of the file for the page at u, relative to the directory and with forward slashes.
// It uses only lower-case ASCII, which every file system keeps apart. The hash makes the name unique; the rest is for people.
func Name(u *url.URL, contentType string) string {
	return path.Join(hostFolder(u), slug(u)+"-"+hash(u)+extension(contentType))
}

func hostFolder(u *url.URL) string {
	name := shorten(notInHost.ReplaceAllString(urls.Host(u), "-"), maxHostLength)
	if name == "" || windowsDevice.MatchString(name) {
		name = "_" + name
	}
	return name
}

func slug(u *url.URL) string {
	// What follows a semicolon is a parameter, often a session's secret.
	words, _, _ := strings.Cut(strings.ToLower(u.Path), ";")
	route, _, _ := strings.Cut(strings.ToLower(urls.Route(u)), "?")
	words = notInSlug.ReplaceAllString(fileExtension.ReplaceAllString(words, "")+route, "-")
	if words = shorten(words, maxSlugLength); words == "" {
		return "index"
	}
	return words
}

func shorten(name string, limit int) string {
	name = strings.TrimLeft(name, ".-")
	return strings.TrimRight(name[:min(len(name), limit)], ".-")
}

func hash(u *url.URL) string {
	page := *u
	page.User, page.Fragment = nil, "" // a hash of a password could be searched
	sum := sha256.Sum256([]byte(page.String() + urls.Route(u)))
	return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:hashLength])
}

// extensions is by subtype. It stands in for the system's table of types, which
// differs between machines and would let a site choose ".exe".
var extensions = map[string]string{
	"html": ".html", "xhtml+xml": ".xhtml", "xml": ".xml", "json": ".json", "csv": ".csv", "css": ".css", "markdown": ".md",
	"png": ".png", "jpeg": ".jpg", "gif": ".gif", "webp": ".webp", "avif": ".avif", "svg+xml": ".svg",
	"mp4": ".mp4", "webm": ".webm", "ogg": ".ogg", "zip": ".zip", "gzip": ".gz",
	"pdf": ".pdf", "rtf": ".rtf", "epub+zip": ".epub", "msword": ".doc",

	"vnd.openxmlformats-officedocument.wordprocessingml.document":   ".docx",
	"vnd.openxmlformats-officedocument.spreadsheetml.sheet":         ".xlsx",
	"vnd.openxmlformats-officedocument.presentationml.presentation": ".pptx",
}

func extension(contentType string) string {
	switch kind, subtype, _ := strings.Cut(mediatype.Of(contentType), "/"); {
	case extensions[subtype] != "":
		return extensions[subtype]
	case strings.HasSuffix(subtype, "+xml"):
		return ".xml"
	case strings.HasSuffix(subtype, "+json"):
		return ".json"
	case kind == "text":
		return ".txt"
	}
	return ".bin"
}
