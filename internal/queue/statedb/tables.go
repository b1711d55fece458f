package statedb

import (
	"bytes"

	"go.etcd.io/bbolt"
)

// A Table holds what the command knows of its corpus. Unlike a note, an entry is read only when it is asked for.
type Table string

// The tables. docs/state.md describes their entries.
const (
	Pages   Table = "pages"
	Records Table = "records"
	Files   Table = "files"
	Staged  Table = "staged"
)

// Put saves an entry, in order with all other changes. A nil value deletes it.
func (s *Store) Put(table Table, key string, value []byte) error {
	return s.put(change{string(table), []byte(key), value})
}

// Get returns what Put had saved by the last Sync, or nil.
func (s *Store) Get(table Table, key string) ([]byte, error) {
	return s.get(string(table), []byte(key))
}

// Each visits the entries whose keys have a prefix, in the order of the keys. visit may change the store.
func (s *Store) Each(table Table, prefix string, visit func(key string, value []byte) error) error {
	return s.each(string(table), []byte(prefix), func(key, value []byte) error { return visit(string(key), value) })
}

// EachNote visits the names of a topic's notes.
func (s *Store) EachNote(topic string, visit func(name string)) error {
	prefix := noteKey(topic, "")
	return s.each(bucketNotes, prefix, func(key, _ []byte) error {
		visit(string(key[len(prefix):]))
		return nil
	})
}

// each reads in batches, and calls visit between them: bbolt cannot grow the file while a transaction reads it.
func (s *Store) each(bucket string, prefix []byte, visit func(key, value []byte) error) error {
	const batchSize = 1000
	for from := prefix; ; {
		var batch []change
		err := s.syncAndView(func(tx *bbolt.Tx) error {
			cursor := tx.Bucket([]byte(bucket)).Cursor()
			for key, value := cursor.Seek(from); key != nil && bytes.HasPrefix(key, prefix) && len(batch) < batchSize; key, value = cursor.Next() {
				batch = append(batch, change{bucket, bytes.Clone(key), bytes.Clone(value)})
			}
			return nil
		})
		for _, entry := range batch {
			if err == nil {
				err = visit(entry.key, entry.value)
			}
		}
		if err != nil || len(batch) < batchSize {
			return err
		}
		from = append(bytes.Clone(batch[batchSize-1].key), 0)
	}
}
