// Package pagestore saves pages as files under one directory.
package pagestore

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
)

// Unfinished files are hidden, and no page's name starts with a dot.
const partialPrefix = ".collycrawl-partial-"

// A Store saves each page whole or not at all. It is safe for concurrent use.
type Store struct {
	root *os.Root
}

// Open creates dir if need be, checks that it can be written to, and clears
// the unfinished files of a run that was killed.
func Open(dir string) (*Store, error) {
	s, err := open(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot save pages in %q: %w", dir, err)
	}
	return s, nil
}

func open(dir string) (*Store, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	s := &Store{root: root}
	// An empty file proves that the directory is writable.
	if _, err = s.writePartial(nil); err == nil {
		err = s.clearPartials()
	}
	if err != nil {
		root.Close()
		return nil, err
	}
	return s, nil
}

func (s *Store) clearPartials() error {
	names, err := fs.Glob(s.root.FS(), partialPrefix+"*")
	for _, name := range names {
		_ = s.root.Remove(name) // one that stays is hidden and harmless
	}
	return err
}

// Save stores the page at u, replacing an earlier copy, and returns the file's
// name relative to the directory, with forward slashes.
func (s *Store) Save(u *url.URL, contentType string, body []byte) (name string, err error) {
	name = fileName(u, contentType)
	err = s.write(name, body)
	if errors.Is(err, fs.ErrNotExist) {
		// Another process that opens the directory clears our unfinished file.
		err = s.write(name, body)
	}
	if err != nil {
		return "", fmt.Errorf("cannot save %s in %q: %w", name, s.root.Name(), err)
	}
	return name, nil
}

func (s *Store) write(name string, body []byte) error {
	partial, err := s.writePartial(body)
	if err != nil {
		return err
	}
	if err = s.root.Mkdir(path.Dir(name), 0o777); err == nil || errors.Is(err, fs.ErrExist) {
		err = s.root.Rename(partial, name)
	}
	if err != nil {
		_ = s.root.Remove(partial)
	}
	return err
}

func (s *Store) writePartial(body []byte) (name string, err error) {
	name = partialPrefix + rand.Text()
	file, err := s.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return "", err
	}
	if _, err = file.Write(body); err == nil {
		err = file.Sync()
	}
	if err := cmp.Or(err, file.Close()); err != nil {
		_ = s.root.Remove(name)
		return "", err
	}
	return name, nil
}

// Close releases the directory.
func (s *Store) Close() error { return s.root.Close() }
