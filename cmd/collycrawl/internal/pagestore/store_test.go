package pagestore

import (
	"bytes"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func openStore(t *testing.T, dir string) *Store {
	t.Helper()
	s, err := Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return s
}

func save(s *Store, u *url.URL, contentType string, body []byte) (name string, err error) {
	name = Name(u, contentType)
	return name, s.Save(name, body)
}

func wantFiles(t *testing.T, dir string, want ...string) {
	t.Helper()
	var got []string
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, d fs.DirEntry, err error) error {
		if err == nil && d.Type().IsRegular() {
			got = append(got, name)
		}
		return err
	})
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("files = %q, %v; want %q", got, err, want)
	}
}

func TestSaveReplacesTheEarlierCopy(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "out")
	s, u := openStore(t, dir), must(url.Parse("https://example.com/docs/intro.html"))
	first := must(save(s, u, "text/html", []byte("a longer first copy")))
	second := must(save(s, u, "text/html", []byte("second")))
	wantFiles(t, dir, first)
	if got := must(os.ReadFile(filepath.Join(dir, second))); string(got) != "second" {
		t.Errorf("content = %q", got)
	}
}

func TestNamesAreReadable(t *testing.T) {
	for _, tc := range [][3]string{
		{"https://example.com/docs/Intro.html", "Text/HTML; charset=utf-8", "example.com/docs-intro-*.html"},
		{"https://u:secret@example.com:8443/?key=secret", "text/plain", "example.com/index-*.txt"},
		{"https://example.com/cart;jsessionid=secret", "application/pdf", "example.com/cart-*.pdf"},
		{"https://example.com/run.exe", "application/x-msdownload", "example.com/run-*.bin"},
		{"https://example.com/feed", "application/atom+xml", "example.com/feed-*.xml"},
		{"https://example.com/a", "text/../../x", "example.com/a-*.txt"},
		{"https://con.example/nul", "", "_con.example/nul-*.bin"},
		{"https://bücher.example/日本", "image/jpeg", "xn--bcher-kva.example/index-*.jpg"},
	} {
		u := must(url.Parse(tc[0]))
		if got, want := Name(u, tc[1]), strings.Replace(tc[2], "*", hash(u), 1); got != want {
			t.Errorf("%s: name = %q, want %q", tc[0], got, want)
		}
	}
}

func TestEveryURLGetsItsOwnPortableFile(t *testing.T) {
	parent := t.TempDir()
	s := openStore(t, filepath.Join(parent, "out"))
	portable := regexp.MustCompile(`^[a-z0-9_]([a-z0-9.-]{0,63}[a-z0-9])?/[a-z0-9-]{1,70}\.html$`)
	long := strings.Repeat("long", 1000)
	var names []string
	for _, text := range []string{
		"https://a.test/a", "https://a.test/A", "https://a.test/a/", "https://a.test/a?", "https://a.test/a?x=1",
		"http://a.test/a", "https://a.test:81/a", "https://a.test/a/b", "https://a.test/a-b", "https://a.test/a%2Fb",
		"https://a.test/../../x", "https://a.test/%2e%2e%2f%2e%2e%5cx", "https://a.test/a%00b", "https://a.test/c:%5Cx::$DATA",
		"https://../x", "https://./x", "https://[::1]/", "https://.collycrawl-partial-x/",
		"https://a.test/" + long + "1", "https://a.test/" + long + "2", "https://" + long + ".test/",
	} {
		name := must(save(s, must(url.Parse(text)), "text/html", []byte(text)))
		if !portable.MatchString(name) {
			t.Errorf("%.50s: name %q is not portable", text, name)
		}
		names = append(names, "out/"+name)
	}
	slices.SortFunc(names, func(a, b string) int { return slices.Compare(strings.Split(a, "/"), strings.Split(b, "/")) })
	wantFiles(t, parent, names...)
}

func TestSymlinksDoNotLeadOutside(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	if err := os.Symlink(outside, filepath.Join(dir, "a.test")); err != nil {
		t.Skip("no symlinks here:", err)
	}
	s := openStore(t, dir)
	if name, err := save(s, must(url.Parse("https://a.test/")), "text/html", []byte("x")); err == nil {
		t.Errorf("saved %q through a linked folder", name)
	}
	wantFiles(t, dir)

	u := must(url.Parse("https://b.test/"))
	name := must(save(s, u, "text/html", nil))
	file := filepath.Join(dir, name)
	if os.Remove(file) != nil || os.Symlink(filepath.Join(outside, "victim"), file) != nil {
		t.Fatal("cannot plant the link")
	}
	must(save(s, u, "text/html", []byte("x")))
	wantFiles(t, dir, name)
	wantFiles(t, outside)
}

func TestOpenClearsOnlyUnfinishedFiles(t *testing.T) {
	dir := t.TempDir()
	must(os.Create(filepath.Join(dir, partialPrefix+"X"))).Close()
	must(os.Create(filepath.Join(dir, ".notes"))).Close()
	openStore(t, dir)
	wantFiles(t, dir, ".notes")
}

func TestOpenNamesADirectoryThatCannotBeUsed(t *testing.T) {
	dirs := []string{filepath.Join(t.TempDir(), "file")}
	must(os.Create(dirs[0])).Close()
	if runtime.GOOS != "windows" && os.Getuid() != 0 {
		dirs = append(dirs, filepath.Join(t.TempDir(), "read-only"))
		if err := os.Mkdir(dirs[1], 0o500); err != nil {
			t.Fatal(err)
		}
	}
	for _, dir := range dirs {
		if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), "cannot save pages in") || !strings.Contains(err.Error(), filepath.Base(dir)) {
			t.Errorf("Open(%q) = %v", dir, err)
		}
	}
}

func TestReadersNeverSeeAMixOfTwoSaves(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot replace a file that is open")
	}
	dir := t.TempDir()
	s, u := openStore(t, dir), must(url.Parse("https://a.test/"))
	const size = 100_000
	var group sync.WaitGroup
	for i := range 16 {
		group.Go(func() {
			name := must(save(s, u, "text/html", bytes.Repeat([]byte{byte(i)}, size)))
			if got := must(os.ReadFile(filepath.Join(dir, name))); len(got) != size || bytes.Count(got, got[:1]) != size {
				t.Errorf("read %d bytes that are not one whole save", len(got))
			}
		})
	}
	group.Wait()
	wantFiles(t, dir, Name(u, "text/html"))
}
