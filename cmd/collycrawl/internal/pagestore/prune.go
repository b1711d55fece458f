package pagestore

import (
	"fmt"
	"mime"
	"net/url"
	"path"
)

// Has reports whether the file that Save named is still there, at the size that it had.
func (s *Store) Has(name string, size int) bool {
	info, err := s.root.Lstat(name)
	return err == nil && info.Mode().IsRegular() && info.Size() == int64(size)
}

// Remove deletes a file that Save named.
func (s *Store) Remove(name string) error {
	if err := s.root.Remove(name); err != nil {
		return fmt.Errorf("cannot remove %s from %q: %w", name, s.root.Name(), err)
	}
	return nil
}

// Find returns the file of at most limit bytes that Save wrote for u, when its content type is not known.
func (s *Store) Find(u *url.URL, limit int) (name string, body []byte) {
	for _, contentType := range []string{"text/html", mime.TypeByExtension(path.Ext(u.Path)), "text/plain"} {
		name = fileName(u, contentType)
		if info, err := s.root.Lstat(name); err == nil && info.Mode().IsRegular() && info.Size() <= int64(limit) {
			if body, err = s.root.ReadFile(name); err == nil {
				return name, body
			}
		}
	}
	return "", nil
}
