package statedb

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"net/url"

	"go.etcd.io/bbolt"

	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/internal/text/urls"
	"github.com/collycrawl/collycrawl/progress"
)

// The buckets of version 1. The last two became topics of notes.
const (
	bucketURLsV1     = "urls"
	bucketHostsV1    = "hosts"
	bucketListingsV1 = "listings"
)

// urlV1 is a URL in version 1. It waits until it has an outcome.
type urlV1 struct {
	frontier.Result
	Bulk bool `json:"bulk"`
}

// migrate brings a file of version 1 to version 2, or finishes doing so. The first
// transaction sets the version, so that no older program misreads the file. Each
// later one moves a batch of URLs, so a kill at any point loses none.
func migrate(db *bbolt.DB, from int) error {
	if from == 1 {
		if err := db.View(checkV1); err != nil { // a damaged file is left as it is
			return err
		}
		if err := db.Update(beginMigration); err != nil {
			return err
		}
	}
	for {
		var more bool
		err := db.View(func(tx *bbolt.Tx) error {
			more = tx.Bucket([]byte(bucketURLsV1)) != nil
			return nil
		})
		if err != nil || !more {
			return err
		}
		if err := db.Update(moveBatch); err != nil {
			return err
		}
	}
}

func checkV1(tx *bbolt.Tx) error {
	for _, name := range []string{bucketHostsV1, bucketListingsV1, bucketURLsV1} {
		err := tx.Bucket([]byte(name)).ForEach(func(key, value []byte) error {
			if name == bucketURLsV1 && len(key) != 8 || json.Unmarshal(value, &urlV1{}) != nil {
				return errDamaged
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func beginMigration(tx *bbolt.Tx) error {
	if err := createBuckets(tx); err != nil {
		return err
	}
	for _, topic := range []string{bucketHostsV1, bucketListingsV1} {
		err := tx.Bucket([]byte(topic)).ForEach(func(name, value []byte) error {
			return tx.Bucket([]byte(bucketNotes)).Put(noteKey(topic, string(name)), bytes.Clone(value))
		})
		if err != nil {
			return err
		}
		if err := tx.DeleteBucket([]byte(topic)); err != nil {
			return err
		}
	}
	return nil
}

func moveBatch(tx *bbolt.Tx) error {
	var changes []change
	cursor := tx.Bucket([]byte(bucketURLsV1)).Cursor()
	for key, value := cursor.First(); key != nil && len(changes) < largeBacklog; key, value = cursor.Next() {
		var old urlV1
		if err := json.Unmarshal(value, &old); err != nil {
			return errDamaged
		}
		old.ID = binary.BigEndian.Uint64(key) + 1 // IDs start at 1
		changes = append(append(changes, old.changes()...), change{bucketURLsV1, bytes.Clone(key), nil})
	}
	if changes == nil {
		return tx.DeleteBucket([]byte(bucketURLsV1))
	}
	return apply(tx, changes)
}

// changes returns what the command writes today for such a URL.
func (old urlV1) changes() (changes []change) {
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
		return append(changes, change{bucketQueue, jobKey(old.Job), encode(old.Job)})
	}
	if old.FinalURL != "" {
		old.Marks = append(old.Marks, frontier.KeyOf(old.FinalURL))
	}
	if old.Outcome == progress.Read || old.Reason == "content-type" {
		old.Marks = append(old.Marks, frontier.KeyOf(cmp.Or(old.FinalURL, old.URL)).Fetched())
	}
	return append(changes, resultChange(old.Result))
}
