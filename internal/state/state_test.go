package state_test

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"go.etcd.io/bbolt"

	"github.com/collycrawl/collycrawl/internal/state"
)

// contents maps a bucket's name to its keys and values.
type contents map[string]map[string]string

// versionOne and versionOneLoaded are the format. Changing them needs a new Version.
func versionOne() contents {
	return contents{
		"meta": {"version": "1"},
		"hosts": {"a.test": `{"hold_until":"2030-01-02T03:04:05Z","hold_for_ns":30000000000,"hold_reason":"retry-after",` +
			`"crawl_delay_ns":500000000,"slowed_rate":2.5,"refused_rate":5}`},
		"listings": {"https://a.test": `{"found":true}`},
		"urls": {
			"\x00\x00\x00\x00\x00\x00\x00\x02": `{"url":"https://a.test/","bulk":true,"named":true,"start":true,` +
				`"outcome":"skipped","reason":"noai","final_url":"https://a.test/en/","requested":true}`,
			"\x00\x00\x00\x00\x00\x00\x01\x00": `{"url":"https://a.test/b","depth":3}`,
		},
	}
}

type loaded struct {
	Hosts    []state.Host
	Listings []state.Listing
	URLs     []state.URL
}

func versionOneLoaded() loaded {
	return loaded{
		[]state.Host{{
			Name: "a.test", HoldUntil: time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC), HoldFor: 30 * time.Second, HoldReason: "retry-after",
			CrawlDelay: 500 * time.Millisecond, SlowedRate: 2.5, RefusedRate: 5,
		}},
		[]state.Listing{{Origin: "https://a.test", Found: true}},
		[]state.URL{
			{
				ID: 2, URL: "https://a.test/", Bulk: true, Named: true, Start: true,
				Outcome: "skipped", Reason: "noai", FinalURL: "https://a.test/en/", Requested: true,
			},
			{ID: 256, URL: "https://a.test/b", Depth: 3},
		},
	}
}

func open(dir string) (store *state.Store, got loaded, err error) {
	store, err = state.Open(dir, state.Loader{
		Host:    func(h state.Host) { got.Hosts = append(got.Hosts, h) },
		Listing: func(l state.Listing) { got.Listings = append(got.Listings, l) },
		URL:     func(u state.URL) { got.URLs = append(got.URLs, u) },
	})
	return store, got, err
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func build(t *testing.T, buckets contents) (dir string) {
	dir = t.TempDir()
	db, err := bbolt.Open(filepath.Join(dir, "state.db"), 0o600, nil)
	must(t, err)
	must(t, db.Update(func(tx *bbolt.Tx) error {
		for name, values := range buckets {
			bucket, err := tx.CreateBucket([]byte(name))
			must(t, err)
			for key, value := range values {
				must(t, bucket.Put([]byte(key), []byte(value)))
			}
		}
		return nil
	}))
	must(t, db.Close())
	return dir
}

func fileIn(t *testing.T, dir string) []byte {
	data, err := os.ReadFile(filepath.Join(dir, "state.db"))
	must(t, err)
	return data
}

func folderWith(t *testing.T, file []byte) string {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "state.db"), file, 0o600))
	return dir
}

func TestAVersionOneStateIsRead(t *testing.T) {
	store, got, err := open(build(t, versionOne()))
	must(t, err)
	must(t, store.Close())
	if want := versionOneLoaded(); !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestAVersionOneStateIsWritten(t *testing.T) {
	dir, values := filepath.Join(t.TempDir(), "new", "folder"), versionOneLoaded()
	store, _, err := open(dir)
	must(t, err)
	store.PutHost(values.Hosts[0])
	store.PutListing(values.Listings[0])
	store.PutURL(state.URL{ID: 2, URL: "replaced"})
	store.PutURL(values.URLs[1])
	store.PutURL(values.URLs[0])
	must(t, store.Close())

	db, err := bbolt.Open(filepath.Join(dir, "state.db"), 0o600, nil)
	must(t, err)
	defer db.Close()
	got := contents{}
	must(t, db.View(func(tx *bbolt.Tx) error {
		return tx.ForEach(func(name []byte, bucket *bbolt.Bucket) error {
			got[string(name)] = map[string]string{}
			return bucket.ForEach(func(key, value []byte) error {
				got[string(name)][string(key)] = string(value)
				return nil
			})
		})
	}))
	if !reflect.DeepEqual(got, versionOne()) {
		t.Errorf("got %q", got)
	}
	if files, _ := os.ReadDir(dir); len(files) != 1 {
		t.Errorf("the folder holds %v", files)
	}
}

func TestAStateThatCannotBeUsedIsNamedAndLeftAsItIs(t *testing.T) {
	with := func(changes contents) string {
		buckets := versionOne()
		maps.Copy(buckets, changes)
		return build(t, buckets)
	}
	good := fileIn(t, build(t, versionOne()))
	for _, c := range []struct{ dir, want string }{
		{with(contents{"meta": {"version": "2"}}), "format 2, which is newer"},
		{with(contents{"meta": {"version": "one"}}), "unknown format"},
		{build(t, contents{"other": {}}), "not written by collycrawl"},
		{build(t, contents{"meta": {"version": "1"}}), "damaged"},
		{with(contents{"urls": {"12345678": "{"}}), "damaged"},
		{with(contents{"urls": {"short": "{}"}}), "damaged"},
		{folderWith(t, []byte("some notes")), "damaged"},
		{folderWith(t, bytes.Repeat([]byte("some notes"), 5000)), "damaged"},
		{folderWith(t, good[:os.Getpagesize()+100]), "damaged"},
		{folderWith(t, good[:3*os.Getpagesize()]), "damaged"},
	} {
		before := fileIn(t, c.dir)
		if _, _, err := open(c.dir); err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), c.dir) {
			t.Errorf("got %v, want %q and the folder's name", err, c.want)
		}
		if !bytes.Equal(fileIn(t, c.dir), before) {
			t.Errorf("%s: the file changed", c.want)
		}
	}
}

func TestAnOverwrittenPageIsAnErrorOrLosesNothing(t *testing.T) {
	const urls = 500
	dir := t.TempDir()
	store, _, err := open(dir)
	must(t, err)
	for id := range uint64(urls) {
		store.PutURL(state.URL{ID: id, URL: fmt.Sprint("https://a.test/", id)})
	}
	must(t, store.Close())

	good, size, refused := fileIn(t, dir), os.Getpagesize(), 0
	// The first two pages are bbolt's roots, each of which stands in for the other.
	for start := 2 * size; start < min(len(good), 20*size); start += size {
		for _, fill := range []byte{0, 0xff} {
			damaged := bytes.Clone(good)
			copy(damaged[start:], bytes.Repeat([]byte{fill}, size))
			store, got, err := open(folderWith(t, damaged))
			if err != nil && strings.Contains(err.Error(), "damaged") {
				refused++
				continue
			}
			must(t, err)
			store.PutURL(state.URL{ID: urls})
			if err := store.Close(); err != nil || len(got.URLs) != urls {
				t.Errorf("page %d: %d URLs, %v", start/size, len(got.URLs), err)
			}
		}
	}
	if refused == 0 {
		t.Error("no damage was noticed")
	}
}

func TestAFolderHasOneUserAtATime(t *testing.T) {
	dir := t.TempDir()
	stores, errs := make([]*state.Store, 3), make([]error, 3)
	var opening sync.WaitGroup
	for i := range stores {
		opening.Go(func() { stores[i], _, errs[i] = open(dir) })
	}
	opening.Wait()
	users := 0
	for i, err := range errs {
		if err == nil {
			users++
			must(t, stores[i].Close())
		} else if !strings.Contains(err.Error(), "in use by another process") {
			t.Error(err)
		}
	}
	if users != 1 {
		t.Errorf("%d users", users)
	}
}

func TestWhatWasSyncedIsInTheFileWithoutAClose(t *testing.T) {
	dir := folderWith(t, nil) // an empty file is a state that was never begun
	store, _, err := open(dir)
	must(t, err)
	defer store.Close()
	var writers sync.WaitGroup
	for id := range uint64(50) {
		writers.Go(func() {
			store.PutURL(state.URL{ID: id})
			if err := store.Sync(); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	copied, got, err := open(folderWith(t, fileIn(t, dir)))
	must(t, err)
	must(t, copied.Close())
	if len(got.URLs) != 50 {
		t.Errorf("%d URLs", len(got.URLs))
	}
}
