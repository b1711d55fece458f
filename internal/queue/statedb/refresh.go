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
	for more := true; more; {
		var batch []change
		if err := s.Sync(); err != nil {
			return err
		}
		err := s.view(func(tx *bbolt.Tx) error {
			cursor := tx.Bucket([]byte(bucketDone)).Cursor()
			for key, value := cursor.First(); key != nil && len(batch) < largeBacklog; key, value = cursor.Next() {
				result, err := parseResult(key, value)
				if err != nil {
					return err
				}
				job := result.Job
				s.lastID++
				job.ID, job.Lane, job.Data = s.lastID, scheduler.Refresh, data(result)
				batch = append(batch, change{bucketQueue, jobKey(job), encode(job)}, change{bucketDone, bytes.Clone(key), nil})
			}
			return nil
		})
		if more = batch != nil; more && err == nil {
			err = s.put(batch...)
		}
		if err != nil {
			return err
		}
	}
	s.seen = keyset.Set[frontier.Key]{} // the results' marks are gone
	return s.view(s.readKeys)
}

// Note returns what PutNote saved, or nil.
func (s *Store) Note(topic, name string) ([]byte, error) {
	if err := s.Sync(); err != nil {
		return nil, err
	}
	return s.get(bucketNotes, noteKey(topic, name))
}

// DeleteNotes removes all notes of a topic.
func (s *Store) DeleteNotes(topic string) error {
	if err := s.Sync(); err != nil {
		return err
	}
	var batch []change
	err := s.view(func(tx *bbolt.Tx) error {
		cursor, prefix := tx.Bucket([]byte(bucketNotes)).Cursor(), noteKey(topic, "")
		for key, _ := cursor.Seek(prefix); bytes.HasPrefix(key, prefix); key, _ = cursor.Next() {
			batch = append(batch, change{bucketNotes, bytes.Clone(key), nil})
		}
		return nil
	})
	if err != nil || batch == nil {
		return err
	}
	return s.put(batch...)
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
