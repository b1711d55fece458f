package statedb

import (
	"bytes"

	"go.etcd.io/bbolt"

	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/internal/queue/keyset"
	"github.com/collycrawl/collycrawl/internal/queue/scheduler"
)

// Requeue puts every job that has ended back in the queue, in the lane scheduler.Refresh,
// with the Data that data makes of its result. It must come before the store is given to
// a queue. If it is cut short, no job is lost, and another call does the rest.
func (s *Store) Requeue(data func(frontier.Result) []byte) error {
	err := s.drain(bucketDone, nil, func(key, value []byte) ([]change, error) {
		result, err := parseResult(key, value)
		if err != nil {
			return nil, err
		}
		job := result.Job
		s.lastID++
		job.ID, job.Lane, job.Data = s.lastID, scheduler.Refresh, data(result)
		return []change{jobChange(job)}, nil
	})
	if err != nil {
		return err
	}
	s.seen = keyset.Set[frontier.Key]{} // the results' marks are gone
	return s.view(s.readKeys)
}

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

// PutPage saves what its caller knows of the page with this key. Unlike a note, it is read only when asked for.
func (s *Store) PutPage(key frontier.Key, value []byte) error {
	return s.put(change{bucketPages, resultKey(key), append([]byte{}, value...)})
}

// Page returns what PutPage had saved by the last Sync, or nil.
func (s *Store) Page(key frontier.Key) ([]byte, error) { return s.get(bucketPages, resultKey(key)) }

func (s *Store) get(bucket string, key []byte) (value []byte, err error) {
	err = s.view(func(tx *bbolt.Tx) error {
		value = bytes.Clone(tx.Bucket([]byte(bucket)).Get(key))
		return nil
	})
	return value, err
}
