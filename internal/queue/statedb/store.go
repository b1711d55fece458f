// Package statedb is the file state.db: a frontier.Store on bbolt, and what the
// command keeps beside its queue for a refresh. Package boltstore is its public face.
package statedb

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.etcd.io/bbolt"

	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/internal/queue/keyset"
)

const (
	// Changes are written once this many wait, or the first has waited this long.
	largeBacklog = 20_000
	longestWait  = 200 * time.Millisecond
)

// Store is an open folder, and implements frontier.Store. It keeps about 10 bytes
// of memory for each key, and nothing else of a job.
type Store struct {
	db   *bbolt.DB
	dir  string
	seen keyset.Set[frontier.Key]

	mu      sync.Mutex
	lastID  uint64
	taken   map[string]uint64 // the last ID taken from each lane, by its prefix
	backlog []change
	changes uint64 // so far
	flusher *time.Timer

	writing sync.Mutex
	written uint64
	err     error
}

// change deletes the key if value is nil.
type change struct {
	bucket     string
	key, value []byte
}

// Mark implements frontier.Store.
func (s *Store) Mark(key frontier.Key) bool { return s.seen.Add(key) }

// Marked implements frontier.Store.
func (s *Store) Marked(key frontier.Key) bool { return s.seen.Has(key) }

// Load implements frontier.Store.
func (s *Store) Load(load frontier.Loader) error {
	if err := s.Sync(); err != nil {
		return err
	}
	s.mu.Lock()
	clear(s.taken)
	s.mu.Unlock()
	return s.view(func(tx *bbolt.Tx) error { return scan(tx, load, func(frontier.Job) {}) })
}

// Add implements frontier.Store.
func (s *Store) Add(job frontier.Job) error {
	if len(job.Host) > maxHostLength {
		return fmt.Errorf("a host name of %d bytes cannot be stored", len(job.Host))
	}
	value := encode(job)
	s.mu.Lock()
	s.lastID++
	job.ID = s.lastID
	return s.putAndUnlock(change{bucketQueue, jobKey(job), value})
}

// Take implements frontier.Store.
func (s *Store) Take(host, lane string) (frontier.Job, error) {
	job, found, err := s.takeWritten(lanePrefix(host, lane))
	if err == nil && !found {
		if err = s.Sync(); err == nil {
			job, found, err = s.takeWritten(lanePrefix(host, lane))
		}
	}
	if err == nil && !found {
		err = fmt.Errorf("no job waits in the lane %s of %s", lane, host)
	}
	return job, err
}

func (s *Store) takeWritten(prefix []byte) (job frontier.Job, found bool, err error) {
	err = s.view(func(tx *bbolt.Tx) (err error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		key, value := tx.Bucket([]byte(bucketQueue)).Cursor().Seek(binary.BigEndian.AppendUint64(prefix, s.taken[string(prefix)]+1))
		if found = bytes.HasPrefix(key, prefix); !found {
			return nil
		}
		if job, err = parseJobKey(key); err != nil {
			return err
		}
		s.taken[string(prefix)] = job.ID
		return json.Unmarshal(value, &job)
	})
	return job, found, err
}

// Update implements frontier.Store.
func (s *Store) Update(job frontier.Job) error {
	return s.put(change{bucketQueue, jobKey(job), encode(job)})
}

// Finish implements frontier.Store.
func (s *Store) Finish(result frontier.Result) error {
	return s.put(change{bucketQueue, jobKey(result.Job), nil}, resultChange(result))
}

// PutNote implements frontier.Store.
func (s *Store) PutNote(topic, name string, value []byte) error {
	return s.put(change{bucketNotes, noteKey(topic, name), append([]byte{}, value...)})
}

func (s *Store) put(changes ...change) error {
	s.mu.Lock()
	return s.putAndUnlock(changes...)
}

func (s *Store) putAndUnlock(changes ...change) error {
	if len(s.backlog) == 0 {
		s.flusher = time.AfterFunc(longestWait, func() { _ = s.Sync() }) // the next Sync returns its error
	}
	s.backlog = append(s.backlog, changes...)
	s.changes++
	large := len(s.backlog) >= largeBacklog
	s.mu.Unlock()
	if large {
		return s.Sync()
	}
	return nil
}

// Sync implements frontier.Store. Callers that wait together share one transaction. After an
// error nothing more is written, so that the disk never holds a later change without an earlier one.
func (s *Store) Sync() error {
	s.mu.Lock()
	wanted := s.changes
	s.mu.Unlock()

	s.writing.Lock()
	defer s.writing.Unlock()
	if s.err != nil || s.written >= wanted {
		return s.err
	}
	s.mu.Lock()
	batch := s.backlog
	s.backlog, s.written = nil, s.changes
	s.flusher.Stop()
	s.mu.Unlock()
	if err := guarded(func() error { return s.db.Update(func(tx *bbolt.Tx) error { return apply(tx, batch) }) }); err != nil {
		s.err = fmt.Errorf("cannot save the crawl's state in %s (what was saved before is intact): %w", s.dir, err)
	}
	return s.err
}

func apply(tx *bbolt.Tx, changes []change) (err error) {
	tx.Bucket([]byte(bucketQueue)).FillPercent = 0.9 // a lane's keys only grow
	// bbolt splits a node only at the commit, so keys out of order would each move all the others.
	slices.SortStableFunc(changes, func(a, b change) int { return bytes.Compare(a.key, b.key) })
	for _, c := range changes {
		if bucket := tx.Bucket([]byte(c.bucket)); c.value == nil {
			err = bucket.Delete(c.key)
		} else {
			err = bucket.Put(c.key, c.value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) view(read func(*bbolt.Tx) error) error {
	if err := guarded(func() error { return s.db.View(read) }); err != nil {
		return fmt.Errorf("cannot use the state in %s: %w", s.dir, err)
	}
	return nil
}

// Close saves what is left and unlocks the folder.
func (s *Store) Close() error { return cmp.Or(s.Sync(), s.db.Close()) }
