package statedb

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"maps"
	"net/url"
	"slices"

	"go.etcd.io/bbolt"

	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/internal/text/urls"
	"github.com/collycrawl/collycrawl/progress"
)

// bucketsV1 gives, for each bucket of version 1, what later versions have in place of one of its entries.
var bucketsV1 = map[string]func(key, value []byte) ([]change, error){
	"hosts": noteFromV1("hosts"), "listings": noteFromV1("listings"), "urls": urlFromV1,
}

// checkV1 tries the conversion without writing, so that a damaged file is left as it is.
func checkV1(tx *bbolt.Tx) error {
	for name, convert := range bucketsV1 {
		err := tx.Bucket([]byte(name)).ForEach(func(key, value []byte) error {
			_, err := convert(key, value)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// migrate checks the file, and converts it if it has version 1, or what a kill in an earlier conversion
// left of that. Version 2 only lacks three tables. The version changes first, so that no older program misreads it.
func (s *Store) migrate() error {
	var found int
	var old []string
	err := s.view(func(tx *bbolt.Tx) (err error) {
		if found, err = readVersion(tx); err != nil {
			return err
		}
		old = slices.DeleteFunc(slices.Sorted(maps.Keys(bucketsV1)), func(name string) bool { return tx.Bucket([]byte(name)) == nil })
		if err = checkFile(tx); err != nil || found > 1 {
			return err
		}
		return checkV1(tx)
	})
	if err == nil && found != version {
		err = s.update(createBuckets)
	}
	for _, name := range old {
		if err == nil {
			err = s.drain(name, nil, bucketsV1[name])
		}
		if err == nil {
			err = s.update(func(tx *bbolt.Tx) error { return tx.DeleteBucket([]byte(name)) })
		}
	}
	return err
}

func noteFromV1(topic string) func(name, value []byte) ([]change, error) {
	return func(name, value []byte) ([]change, error) {
		if !json.Valid(value) {
			return nil, errDamaged
		}
		return []change{{bucketNotes, noteKey(topic, string(name)), bytes.Clone(value)}}, nil
	}
}

// urlFromV1 converts a URL, whose key is its serial number. It is a job until it has an outcome.
func urlFromV1(key, value []byte) (changes []change, err error) {
	var old struct {
		frontier.Result
		Bulk bool `json:"bulk"`
	}
	if len(key) != 8 || json.Unmarshal(value, &old) != nil {
		return nil, errDamaged
	}
	old.ID = binary.BigEndian.Uint64(key) + 1 // IDs start at 1
	old.Key, old.Host, old.Lane = frontier.KeyOf(old.URL), "invalid", frontier.Discovered
	if u, err := url.Parse(old.URL); err == nil {
		old.Host = urls.Host(u)
	}
	if old.Bulk {
		old.Lane = frontier.Bulk
	}
	if old.Named {
		changes = append(changes, change{bucketNotes, noteKey("seeds", old.Host), []byte{}})
	}
	if old.Outcome == "" {
		return append(changes, jobChange(old.Job)), nil
	}
	if old.FinalURL != "" {
		old.Marks = append(old.Marks, frontier.KeyOf(old.FinalURL))
	}
	if old.Outcome == progress.Read || old.Reason == "content-type" {
		old.Marks = append(old.Marks, frontier.KeyOf(cmp.Or(old.FinalURL, old.URL)).Fetched())
	}
	return append(changes, resultChange(old.Result)), nil
}
