package statedb

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"syscall"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/internal/queue/backlog"
)

// Long enough for a process that was just killed to let go of the lock.
const lockWait = 500 * time.Millisecond

// Open opens or starts the state in dir, and locks it until Close. A state of an
// older format is converted. One that is damaged or newer is an error, and is left as it is.
func Open(dir string) (*Store, error) {
	s := &Store{dir: dir, taken: map[string]uint64{}}
	// An error in a Sync that nobody asked for is returned by the next.
	s.backlog = backlog.Backlog[change]{Save: s.save, Remind: func() { _ = s.Sync() }, Delay: longestWait}
	if err := s.open(filepath.Join(dir, fileName)); err != nil {
		if s.db != nil {
			_ = s.db.Close()
		}
		return nil, err
	}
	return s, nil
}

func (s *Store) open(path string) error {
	if info, err := os.Stat(path); err != nil {
		if err := create(s.dir, path); err != nil {
			return fmt.Errorf("cannot start the crawl's state in %s: %w", s.dir, err)
		}
	} else if info.Size() == 0 { // create never leaves such a file
		return fmt.Errorf("cannot use the state in %s: %w: it is empty; delete it to start again", s.dir, errDamaged)
	}
	err := s.explain(guarded(func() (err error) {
		s.db, err = bbolt.Open(path, 0o600, &bbolt.Options{Timeout: lockWait})
		if _, fromSystem := errors.AsType[syscall.Errno](err); err != nil && !fromSystem {
			return fmt.Errorf("%w: %w", errDamaged, err)
		}
		return err
	}))
	if errors.Is(err, bolterrors.ErrTimeout) {
		return fmt.Errorf("the state in %s is in use by another process", s.dir)
	}
	if err != nil {
		return err
	}
	if err := s.migrate(); err != nil {
		return err
	}
	return s.view(s.readKeys)
}

// create builds the file under another name, so that a kill or a full disk never leaves half of one.
func create(dir, path string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	draft := path + ".new-" + rand.Text()
	defer os.Remove(draft)
	db, err := bbolt.Open(draft, 0o600, nil)
	if err != nil {
		return err
	}
	if err := cmp.Or(db.Update(createBuckets), db.Close()); err != nil {
		return err
	}
	// A link, unlike a rename, cannot replace the file of a process that came first.
	if err := os.Link(draft, path); err == nil {
		return nil
	}
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.Rename(draft, path) // not every file system has links
}

func createBuckets(tx *bbolt.Tx) error {
	for _, name := range []string{bucketMeta, bucketQueue, bucketDone, bucketNotes, string(Pages), string(Records), string(Files), string(Staged)} {
		if _, err := tx.CreateBucketIfNotExists([]byte(name)); err != nil {
			return err
		}
	}
	return tx.Bucket([]byte(bucketMeta)).Put([]byte(keyVersion), []byte(strconv.Itoa(version)))
}

// readKeys fills the set of seen keys, and finds the highest ID.
func (s *Store) readKeys(tx *bbolt.Tx) error {
	return scan(tx, frontier.Loader{
		Note: func(string, string, []byte) error { return nil },
		Lane: func(string, string, int) {},
		Result: func(r frontier.Result) {
			for _, key := range append(r.Marks, r.Key) {
				s.seen.Add(key)
			}
		},
	}, func(job frontier.Job) {
		s.seen.Add(job.Key)
		s.lastID = max(s.lastID, job.ID)
	})
}

// guarded turns into an error the panic, or the fault in its memory map, with
// which bbolt meets a file that was cut short or overwritten.
func guarded(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", errDamaged, cause)
		}
	}()
	return use()
}

func readVersion(tx *bbolt.Tx) (int, error) {
	meta := tx.Bucket([]byte(bucketMeta))
	if meta == nil {
		return 0, fmt.Errorf("%s was not written by collycrawl", fileName)
	}
	stated := meta.Get([]byte(keyVersion))
	found, _ := strconv.Atoi(string(stated))
	switch {
	case found > version:
		return 0, fmt.Errorf("it has format %d, which is newer than this program's %d; use a newer collycrawl", found, version)
	case found < 1:
		return 0, fmt.Errorf("%s has the unknown format %q", fileName, stated)
	}
	return found, nil
}

// checkFile finds the damage that reading alone would not, such as a wrong free
// list, which makes a later write panic or overwrite a page in use.
func checkFile(tx *bbolt.Tx) error {
	// tx.Check runs in its own goroutine, where a panic would end the program. So all
	// that it will read is read here first, where guarded turns a panic into an error.
	if err := cmp.Or(checkPages(tx), checkKeys(tx)); err != nil {
		return err
	}
	var first error
	for err := range tx.Check() {
		first = cmp.Or(first, err)
	}
	if first != nil {
		return fmt.Errorf("%w: %w", errDamaged, first)
	}
	return nil
}

// checkPages sees that every page, free or not, lies inside the file.
func checkPages(tx *bbolt.Tx) error {
	const metaPages = 2
	pages, free := int(tx.Size())/tx.DB().Info().PageSize, 0
	id := metaPages
	for ; id < pages; id++ {
		page, err := tx.Page(id)
		if err != nil {
			return err
		}
		if page.Type == "free" {
			free++
		} else {
			id += page.OverflowCount
		}
	}
	if id != pages || free != tx.DB().Stats().FreePageN {
		return fmt.Errorf("%w: its pages do not add up", errDamaged)
	}
	return nil
}

// checkKeys sees that a search finds every key.
func checkKeys(tx *bbolt.Tx) error {
	return tx.ForEach(func(_ []byte, bucket *bbolt.Bucket) error {
		if bucket == nil {
			return errDamaged
		}
		search := bucket.Cursor()
		return bucket.ForEach(func(key, _ []byte) error {
			if found, _ := search.Seek(key); string(found) != string(key) {
				return fmt.Errorf("%w: its keys are out of order", errDamaged)
			}
			return nil
		})
	})
}
