package statedb_test

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.etcd.io/bbolt"

	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/internal/queue/statedb"
)

// contents maps a bucket's name to its keys and values.
type contents map[string]map[string]string

// versionOne is the first format, which must always open.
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
	Notes   map[string]string
	Results []frontier.Result
	Jobs    []frontier.Job
}

// open returns the store and all that it holds.
func open(dir string) (store *statedb.Store, got loaded, err error) {
	if store, err = statedb.Open(dir); err != nil {
		return nil, got, err
	}
	got.Notes = map[string]string{}
	var waiting []frontier.Job
	err = store.Load(frontier.Loader{
		Note:   func(topic, name string, value []byte) error { got.Notes[topic+" "+name] = string(value); return nil },
		Result: func(r frontier.Result) { got.Results = append(got.Results, r) },
		Lane: func(host, lane string, jobs int) {
			waiting = append(waiting, slices.Repeat([]frontier.Job{{Host: host, Lane: lane}}, jobs)...)
		},
	})
	for _, place := range waiting {
		job, takeErr := store.Take(place.Host, place.Lane)
		got.Jobs, err = append(got.Jobs, job), cmp.Or(err, takeErr)
	}
	return store, got, err
}

func numbered(n int) frontier.Job {
	address := fmt.Sprint("https://a.test/", n)
	return frontier.Job{Key: frontier.KeyOf(address), URL: address, Host: "a.test", Lane: frontier.Bulk}
}

func contentsOf(t *testing.T, dir string) contents {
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
	return got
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
			for _, key := range slices.Sorted(maps.Keys(values)) {
				must(t, bucket.Put([]byte(key), []byte(values[key])))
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
	defer store.Close()
	start, final := frontier.KeyOf("https://a.test/"), frontier.KeyOf("https://a.test/en/")
	want := loaded{
		map[string]string{"hosts a.test": versionOne()["hosts"]["a.test"], "listings https://a.test": `{"found":true}`, "seeds a.test": ""},
		[]frontier.Result{{
			Job:     frontier.Job{Key: start, Host: "a.test", Lane: "bulk", URL: "https://a.test/", Named: true, Start: true},
			Outcome: "skipped", Reason: "noai", FinalURL: "https://a.test/en/", Requested: true, Marks: []frontier.Key{final},
		}},
		[]frontier.Job{{ID: 257, Key: frontier.KeyOf("https://a.test/b"), Host: "a.test", Lane: "discovered", URL: "https://a.test/b", Depth: 3}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
	if !store.Marked(final) {
		t.Error("the redirect's target is not marked")
	}
}

func TestAVersionTwoStateKeepsAllThatItHolds(t *testing.T) {
	old := contents{
		"meta": {"version": "2"}, "notes": {"seeds\x00a.test": ""}, "pages": {"12345678": `{"sha256":"ab"}`},
		"queue": {"a.test\x00bulk\x000000000112345678": `{"url":"u"}`}, "done": {"87654321": `{"url":"v","outcome":"read"}`},
	}
	dir := build(t, old)
	store, _, err := open(dir)
	must(t, cmp.Or(err, store.Close()))
	maps.Copy(old, contents{"meta": {"version": "3"}, "records": {}, "files": {}, "staged": {}})
	if got := contentsOf(t, dir); !reflect.DeepEqual(got, old) {
		t.Errorf("got %q", got)
	}
}

// Changing what this test expects needs a new version, and a migration.
func TestAVersionThreeStateIsWritten(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "folder")
	store, _, err := open(dir)
	must(t, err)
	must(t, store.PutNote("hosts", "a.test", []byte("{}")))
	must(t, store.Add(numbered(1)))
	must(t, store.Add(frontier.Job{Key: 7, Host: "b.test", Lane: "discovered", URL: "u", Depth: 2, Named: true, Start: true, Sent: true, Data: []byte("d")}))
	job, err := store.Take("a.test", "bulk")
	must(t, err)
	must(t, store.Finish(frontier.Result{Job: job, Outcome: "failed", Reason: "error", FinalURL: "f", Requested: true, Marks: []frontier.Key{9}}))
	must(t, store.Close())
	hash := sha256.Sum256([]byte("https://a.test/1"))
	want := contents{
		"meta":  {"version": "3"},
		"notes": {"hosts\x00a.test": "{}"},
		"pages": {}, "records": {}, "files": {}, "staged": {},
		"queue": {
			"b.test\x00discovered\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\x00\x00\x00\x00\x00\x00\x07": `{"url":"u","depth":2,"named":true,"start":true,"sent":true,"data":"ZA=="}`,
		},
		"done": {
			string(hash[:8]): `{"url":"https://a.test/1","outcome":"failed","reason":"error","final_url":"f","requested":true,"marks":[9],"host":"a.test","lane":"bulk"}`,
		},
	}
	if got := contentsOf(t, dir); !reflect.DeepEqual(got, want) {
		t.Errorf("got %q", got)
	}
	if files, _ := os.ReadDir(dir); len(files) != 1 {
		t.Errorf("the folder holds %v", files)
	}
}

func TestAMigrationThatIsKilledLosesNothing(t *testing.T) {
	const variable, urls = "COLLYCRAWL_TEST_MIGRATE", 40_000
	if dir := os.Getenv(variable); dir != "" {
		_, err := statedb.Open(dir)
		must(t, err)
		return
	}
	old := versionOne()
	clear(old["urls"])
	for id := range urls {
		old["urls"][string(binary.BigEndian.AppendUint64(nil, uint64(id)))] = fmt.Sprintf(`{"url":"https://a.test/%d"}`, id)
	}
	dir, halfDone := build(t, old), 0
	for left := urls; left > 0; {
		// Each child is killed as soon as it has committed anything: a commit ends by writing one of the first two pages.
		roots := func() string { return string(head(t, dir, 2*os.Getpagesize())) }
		before, child := roots(), exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), variable+"="+dir)
		must(t, child.Start())
		for deadline := time.Now().Add(time.Minute); roots() == before; time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("the migration made no step")
			}
		}
		_ = child.Process.Kill()
		_ = child.Wait()
		if left = len(contentsOf(t, dir)["urls"]); left > 0 {
			halfDone++
		}
	}
	store, got, err := open(dir)
	must(t, err)
	must(t, store.Close())
	if halfDone == 0 || len(got.Jobs) != urls {
		t.Fatalf("%d URLs after %d kills in the middle", len(got.Jobs), halfDone)
	}
	for i, job := range got.Jobs {
		if job.URL != numbered(i).URL {
			t.Fatalf("job %d is %s", i, job.URL)
		}
	}
}

func head(t *testing.T, dir string, n int) []byte {
	file, err := os.Open(filepath.Join(dir, "state.db"))
	must(t, err)
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, int64(n)))
	must(t, err)
	return data
}

func TestAStateThatCannotBeUsedIsNamedAndLeftAsItIs(t *testing.T) {
	with := func(changes contents) string {
		buckets := versionOne()
		maps.Copy(buckets, changes)
		return build(t, buckets)
	}
	good := fileIn(t, build(t, versionOne()))
	for _, c := range []struct{ dir, want string }{
		{with(contents{"meta": {"version": "4"}}), "format 4, which is newer"},
		{with(contents{"meta": {"version": "one"}}), "unknown format"},
		{build(t, contents{"other": {}}), "not written by collycrawl"},
		{build(t, contents{"meta": {"version": "1"}}), "damaged"},
		{with(contents{"urls": {"12345678": "{"}}), "damaged"},
		{with(contents{"urls": {"short": "{}"}}), "damaged"},
		{folderWith(t, nil), "damaged"},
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
	for id := range urls {
		must(t, store.Add(numbered(id)))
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
			must(t, store.Add(numbered(urls)))
			if err := store.Close(); err != nil || len(got.Jobs) != urls {
				t.Errorf("page %d: %d URLs, %v", start/size, len(got.Jobs), err)
			}
		}
	}
	if refused == 0 {
		t.Error("no damage was noticed")
	}
}

func TestAFlippedBitInTheFreeListIsAnErrorAtOnce(t *testing.T) {
	dir := t.TempDir()
	store, _, err := open(dir)
	must(t, err)
	for id := range 300 {
		must(t, store.Add(numbered(id)))
		if id%100 == 0 {
			must(t, store.Sync())
		}
	}
	must(t, store.Close())

	var listPage, listed int
	db, err := bbolt.Open(filepath.Join(dir, "state.db"), 0o600, nil)
	must(t, err)
	must(t, db.View(func(tx *bbolt.Tx) error {
		for ; ; listPage++ {
			if page, err := tx.Page(listPage); err != nil || page.Type == "freelist" {
				listed = page.Count
				return err
			}
		}
	}))
	must(t, db.Close())

	const header, entry = 16, 8
	good := fileIn(t, dir)
	for bit := range 8 * (header + entry*min(listed, 2)) {
		damaged := bytes.Clone(good)
		damaged[listPage*os.Getpagesize()+bit/8] ^= 1 << (bit % 8)
		dir := folderWith(t, damaged)
		if _, err := statedb.Open(dir); err == nil || !strings.Contains(err.Error(), "damaged") || !bytes.Equal(fileIn(t, dir), damaged) {
			t.Errorf("bit %d: got %v, want the file refused and left alone", bit, err)
		}
	}
}

func TestAFolderHasOneUserAtATime(t *testing.T) {
	dir := t.TempDir()
	stores, errs := make([]*statedb.Store, 3), make([]error, 3)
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
	dir := t.TempDir()
	store, _, err := open(dir)
	must(t, err)
	defer store.Close()
	var writers sync.WaitGroup
	for id := range 50 {
		writers.Go(func() {
			if err := cmp.Or(store.Add(numbered(id)), store.Sync()); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	copied, got, err := open(folderWith(t, fileIn(t, dir)))
	must(t, err)
	must(t, copied.Close())
	if len(got.Jobs) != 50 {
		t.Errorf("%d URLs", len(got.Jobs))
	}
}
