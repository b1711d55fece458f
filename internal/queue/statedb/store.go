// Package statedb is the file state.db: a frontier.Store on bbolt, and what the
// command keeps beside its queue for a refresh. Package boltstore is its public face.
package statedb

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.etcd.io/bbolt"

	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/internal/queue/backlog"
	"github.com/collycrawl/collycrawl/internal/queue/keyset"
	"github.com/collycrawl/collycrawl/internal/text/urls"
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

	backlog backlog.Backlog[change]
	err     error // of the first write that failed

	adding sync.Mutex // keeps jobs in the order of their IDs, on which Take relies
	lastID uint64

	taking sync.Mutex
	taken  map[string]uint64 // the last ID taken from each lane, by its prefix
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
	s.taking.Lock()
	clear(s.taken)
	s.taking.Unlock()
	return s.syncAndView(func(tx *bbolt.Tx) error { return scan(tx, load, func(frontier.Job) {}) })
}

// Add implements frontier.Store.
func (s *Store) Add(job frontier.Job) error {
	if len(job.Host) > urls.MaxLength {
		return fmt.Errorf("a host name of %d bytes cannot be stored", len(job.Host))
	}
	s.adding.Lock()
	defer s.adding.Unlock()
	s.lastID++
	job.ID = s.lastID
	return s.put(jobChange(job))
}

var errEmptyLane = errors.New("no job waits in the lane")

// Take implements frontier.Store.
func (s *Store) Take(host, lane string) (job frontier.Job, err error) {
	prefix := lanePrefix(host, lane)
	takeSaved := func(tx *bbolt.Tx) (err error) {
		s.taking.Lock()
		defer s.taking.Unlock()
		key, value := tx.Bucket([]byte(bucketQueue)).Cursor().Seek(binary.BigEndian.AppendUint64(prefix, s.taken[string(prefix)]+1))
		if !bytes.HasPrefix(key, prefix) {
			return fmt.Errorf("%w %s of %s", errEmptyLane, lane, host)
		}
		if job, err = parseJobKey(key); err != nil {
			return err
		}
		s.taken[string(prefix)] = job.ID
		return json.Unmarshal(value, &job)
	}
	if err = s.view(takeSaved); errors.Is(err, errEmptyLane) { // its jobs are still in the backlog
		err = s.syncAndView(takeSaved)
	}
	return job, err
}

// Update implements frontier.Store.
func (s *Store) Update(job frontier.Job) error { return s.put(jobChange(job)) }

// Finish implements frontier.Store.
func (s *Store) Finish(result frontier.Result) error {
	return s.put(change{bucketQueue, jobKey(result.Job), nil}, resultChange(result))
}

// PutNote implements frontier.Store.
func (s *Store) PutNote(topic, name string, value []byte) error {
	return s.put(change{bucketNotes, noteKey(topic, name), append([]byte{}, value...)})
}

func (s *Store) put(changes ...change) error {
	if s.backlog.Add(changes...) >= largeBacklog {
		return s.Sync()
	}
	return nil
}

// Sync implements frontier.Store. Callers that wait together share one transaction.
func (s *Store) Sync() error { return s.backlog.Flush() }

func (s *Store) save(batch []change, _ int) error {
	return s.update(func(tx *bbolt.Tx) error { return apply(tx, batch) })
}

// update writes nothing more after an error, so that the disk never holds a later change without an earlier one.
func (s *Store) update(write func(*bbolt.Tx) error) error {
	if s.err != nil {
		return s.err
	}
	if err := guarded(func() error { return s.db.Update(write) }); err != nil {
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
	return s.explain(guarded(func() error { return s.db.View(read) }))
}

func (s *Store) explain(err error) error {
	if err != nil {
		return fmt.Errorf("cannot use the state in %s: %w", s.dir, err)
	}
	return nil
}

func (s *Store) syncAndView(read func(*bbolt.Tx) error) error {
	if err := s.Sync(); err != nil {
		return err
	}
	return s.view(read)
}

// Close saves what is left and unlocks the folder.
func (s *Store) Close() error { return cmp.Or(s.Sync(), s.db.Close()) }

// DeleteNotes removes all notes of a topic.
func (s *Store) DeleteNotes(topic string) error {
	return s.drain(bucketNotes, noteKey(topic, ""), func(_, _ []byte) ([]change, error) { return nil, nil })
}

// drain deletes a bucket's entries with a prefix, and writes what replace makes of each in the
// same transaction, so that a kill loses none. It works in batches, to bound the memory it takes.
func (s *Store) drain(bucket string, prefix []byte, replace func(key, value []byte) ([]change, error)) error {
	for {
		var batch []change
		err := s.syncAndView(func(tx *bbolt.Tx) error {
			cursor := tx.Bucket([]byte(bucket)).Cursor()
			for key, value := cursor.Seek(prefix); key != nil && bytes.HasPrefix(key, prefix) && len(batch) < largeBacklog; key, value = cursor.Next() {
				changes, err := replace(key, value)
				if err != nil {
					return err
				}
				batch = append(append(batch, changes...), change{bucket, bytes.Clone(key), nil})
			}
			return nil
		})
		if err != nil || batch == nil {
			return err
		}
		s.backlog.Add(batch...)
	}
}

// Note returns what PutNote saved, or nil.
func (s *Store) Note(topic, name string) ([]byte, error) {
	if err := s.Sync(); err != nil {
		return nil, err
	}
	return s.get(bucketNotes, noteKey(topic, name))
}

func (s *Store) get(bucket string, key []byte) (value []byte, err error) {
	err = s.view(func(tx *bbolt.Tx) error {
		value = bytes.Clone(tx.Bucket([]byte(bucket)).Get(key))
		return nil
	})
	return value, err
}
