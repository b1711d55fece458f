package state

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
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
)

// FileName is the database's name inside the state folder.
const FileName = "state.db"

// Long enough for a process that was just killed to let go of the lock.
const lockWait = 500 * time.Millisecond

// Loader is told all that a folder holds: first the hosts, then the listings,
// then the URLs in the order in which they were found.
type Loader struct {
	Host    func(Host)
	Listing func(Listing)
	URL     func(URL)
}

// Open opens or starts the state in dir, locks it, and reads it to load.
func Open(dir string, load Loader) (*Store, error) {
	path := filepath.Join(dir, FileName)
	if info, err := os.Stat(path); err != nil || info.Size() == 0 {
		if err := create(dir, path); err != nil {
			return nil, fmt.Errorf("cannot start the crawl's state in %s: %w", dir, err)
		}
	}
	db, err := open(path, load)
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, fmt.Errorf("the state in %s is in use by another process", dir)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the state in %s: %w", dir, err)
	}
	return &Store{db: db, dir: dir}, nil
}

// create builds the file under another name, so that a kill or a full disk never leaves half of one.
func create(dir, path string) error {
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return err
	}
	draft, err := os.CreateTemp(dir, FileName+".new-*")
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
	err = db.Update(func(tx *bbolt.Tx) error {
		for _, name := range []string{bucketMeta, bucketURLs, bucketHosts, bucketListings} {
			if _, err := tx.CreateBucket([]byte(name)); err != nil {
				return err
			}
		}
		return tx.Bucket([]byte(bucketMeta)).Put([]byte(keyVersion), []byte(strconv.Itoa(Version)))
	})
	if err := cmp.Or(err, db.Close()); err != nil {
		return err
	}
	// A link, unlike a rename, cannot replace the file of a process that came first.
	if err := os.Link(draft.Name(), path); err == nil {
		return nil
	}
	if info, err := os.Stat(path); err == nil && info.Size() > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.Rename(draft.Name(), path) // not every file system has links
}

func open(path string, load Loader) (db *bbolt.DB, err error) {
	// bbolt panics, or faults in its memory map, on a file that was cut short or overwritten.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%s is damaged: %v", FileName, cause)
		}
		if err != nil && db != nil {
			_ = db.Close()
		}
	}()
	if db, err = bbolt.Open(path, 0o600, &bbolt.Options{Timeout: lockWait}); err != nil {
		if _, fromSystem := errors.AsType[syscall.Errno](err); !fromSystem && !errors.Is(err, bolterrors.ErrTimeout) {
			err = fmt.Errorf("%s is damaged: %w", FileName, err)
		}
		return nil, err
	}
	return db, db.View(func(tx *bbolt.Tx) error {
		if err := checkVersion(tx); err != nil {
			return err
		}
		return cmp.Or(
			each(tx, bucketHosts, func(key []byte, h Host) { h.Name = string(key); load.Host(h) }),
			each(tx, bucketListings, func(key []byte, l Listing) { l.Origin = string(key); load.Listing(l) }),
			each(tx, bucketURLs, func(key []byte, u URL) { u.ID = binary.BigEndian.Uint64(key); load.URL(u) }),
		)
	})
}

func checkVersion(tx *bbolt.Tx) error {
	meta := tx.Bucket([]byte(bucketMeta))
	if meta == nil {
		return fmt.Errorf("%s was not written by collycrawl", FileName)
	}
	stated := meta.Get([]byte(keyVersion))
	switch version, _ := strconv.Atoi(string(stated)); {
	case version > Version:
		return fmt.Errorf("it has format %d, which is newer than this program's %d; use a newer collycrawl", version, Version)
	case version != Version:
		return fmt.Errorf("%s has the unknown format %q", FileName, stated)
	}
	return nil
}

func each[T record](tx *bbolt.Tx, bucket string, use func(key []byte, value T)) error {
	return tx.Bucket([]byte(bucket)).ForEach(func(key, data []byte) error {
		var value T
		if err := json.Unmarshal(data, &value); err != nil {
			return fmt.Errorf("%s is damaged: %w", FileName, err)
		}
		use(key, value)
		return nil
	})
}
