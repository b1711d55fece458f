package statedb

import (
	"cmp"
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
)

// Long enough for a process that was just killed to let go of the lock.
const lockWait = 500 * time.Millisecond

// Open opens or starts the state in dir, and locks it until Close. A state of an
// older format is converted. One that is damaged or newer is an error, and is left as it is.
func Open(dir string) (*Store, error) {
	path := filepath.Join(dir, fileName)
	if info, err := os.Stat(path); err != nil {
		if err := create(dir, path); err != nil {
			return nil, fmt.Errorf("cannot start the crawl's state in %s: %w", dir, err)
		}
	} else if info.Size() == 0 { // create never leaves such a file
		return nil, fmt.Errorf("cannot use the state in %s: %w: it is empty; delete it to start again", dir, errDamaged)
	}
	s := &Store{dir: dir, taken: map[string]uint64{}}
	err := guarded(func() error { return s.open(path) })
	if err != nil && s.db != nil {
		_ = s.db.Close()
	}
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, fmt.Errorf("the state in %s is in use by another process", dir)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the state in %s: %w", dir, err)
	}
	return s, nil
}

// create builds the file under another name, so that a kill or a full disk never leaves half of one.
func create(dir, path string) error {
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return err
	}
	draft, err := os.CreateTemp(dir, fileName+".new-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if err := draft.Close(); err != nil {
		return err
	}
	db, err := bbolt.Open(draft.Name(), 0o600, nil)
	if err != nil {
		return err
	}
	if err := cmp.Or(db.Update(createBuckets), db.Close()); err != nil {
		return err
	}
	// A link, unlike a rename, cannot replace the file of a process that came first.
	if err := os.Link(draft.Name(), path); err == nil {
		return nil
	}
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.Rename(draft.Name(), path) // not every file system has links
}

func createBuckets(tx *bbolt.Tx) error {
	for _, name := range []string{bucketMeta, bucketQueue, bucketDone, bucketNotes, bucketPages} {
		if _, err := tx.CreateBucketIfNotExists([]byte(name)); err != nil {
			return err
		}
	}
	return tx.Bucket([]byte(bucketMeta)).Put([]byte(keyVersion), []byte(strconv.Itoa(version)))
}

func (s *Store) open(path string) (err error) {
	if s.db, err = bbolt.Open(path, 0o600, &bbolt.Options{Timeout: lockWait}); err != nil {
		if _, fromSystem := errors.AsType[syscall.Errno](err); !fromSystem && !errors.Is(err, bolterrors.ErrTimeout) {
			err = fmt.Errorf("%w: %w", errDamaged, err)
		}
		return err
	}
	var found int
	err = s.db.View(func(tx *bbolt.Tx) (err error) {
		if found, err = readVersion(tx); err != nil {
			return err
		}
		return checkFile(tx)
	})
	if err != nil {
		return err
	}
	if err := migrate(s.db, found); err != nil {
		return err
	}
	return s.db.View(s.readKeys)
}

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
