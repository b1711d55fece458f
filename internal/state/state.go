// Package state keeps a crawl on disk, so that it can go on after any kind of stop.
package state

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"go.etcd.io/bbolt"
)

// Version is the format that this program reads and writes.
const Version = 1

const (
	bucketMeta     = "meta"
	bucketURLs     = "urls"
	bucketHosts    = "hosts"
	bucketListings = "listings"
	keyVersion     = "version"

	// Past this many unwritten changes, Relieve writes them.
	largeBacklog = 20_000
)

// URL is one URL of the crawl. It is pending until it has an Outcome.
type URL struct {
	ID    uint64 `json:"-"`
	URL   string `json:"url"`
	Depth int    `json:"depth,omitempty"`
	Bulk  bool   `json:"bulk,omitempty"`
	// Named is set for a URL that the user gave, and Start if it was an argument.
	Named bool `json:"named,omitempty"`
	Start bool `json:"start,omitempty"`

	Outcome  string `json:"outcome,omitempty"`
	Reason   string `json:"reason,omitempty"`
	FinalURL string `json:"final_url,omitempty"`
	// Requested is set if the URL counts towards its scope's cap.
	Requested bool `json:"requested,omitempty"`
}

// Host is what a restart must not forget about a host's pace.
type Host struct {
	Name        string        `json:"-"`
	HoldUntil   time.Time     `json:"hold_until,omitzero"`
	HoldFor     time.Duration `json:"hold_for_ns,omitempty"`
	HoldReason  string        `json:"hold_reason,omitempty"`
	CrawlDelay  time.Duration `json:"crawl_delay_ns,omitempty"`
	SlowedRate  float64       `json:"slowed_rate,omitempty"`
	RefusedRate float64       `json:"refused_rate,omitempty"`
}

// Listing is an origin whose sitemaps have been read to the end.
type Listing struct {
	Origin string `json:"-"`
	Found  bool   `json:"found"`
}

// Store is an open state folder. Changes reach the disk in the order in which
// they were put. A nil *Store keeps nothing. It is safe for concurrent use.
type Store struct {
	db  *bbolt.DB
	dir string

	mu      sync.Mutex
	backlog []change
	put     uint64

	writing sync.Mutex
	written uint64
	err     error
}

type change struct {
	bucket     string
	key, value []byte
}

// PutURL adds or replaces a URL.
func (s *Store) PutURL(u URL) {
	if s != nil {
		put(s, bucketURLs, binary.BigEndian.AppendUint64(nil, u.ID), u)
	}
}

// PutHost adds or replaces a host.
func (s *Store) PutHost(h Host) { put(s, bucketHosts, []byte(h.Name), h) }

// PutListing adds a listing.
func (s *Store) PutListing(l Listing) { put(s, bucketListings, []byte(l.Origin), l) }

type record interface{ URL | Host | Listing }

func put[T record](s *Store, bucket string, key []byte, value T) {
	if s == nil {
		return
	}
	data, _ := json.Marshal(value) // these types hold nothing that JSON cannot
	s.mu.Lock()
	defer s.mu.Unlock()
	s.backlog = append(s.backlog, change{bucket, key, data})
	s.put++
}

// Sync returns when all that was put before it is on disk. Callers that wait
// together share one transaction. After an error nothing more is written, so
// that the disk never holds a later change without an earlier one.
func (s *Store) Sync() error {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	wanted := s.put
	s.mu.Unlock()

	s.writing.Lock()
	defer s.writing.Unlock()
	if s.err != nil || s.written >= wanted {
		return s.err
	}
	s.mu.Lock()
	batch, upTo := s.backlog, s.put
	s.backlog = nil
	s.mu.Unlock()

	err := s.db.Update(func(tx *bbolt.Tx) error {
		tx.Bucket([]byte(bucketURLs)).FillPercent = 0.8 // keys only grow
		for _, c := range batch {
			if err := tx.Bucket([]byte(c.bucket)).Put(c.key, c.value); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		s.err = fmt.Errorf("cannot save the crawl's state in %s (what was saved before is intact): %w", s.dir, err)
	}
	s.written = upTo
	return s.err
}

// Relieve syncs if the unwritten changes take much memory.
func (s *Store) Relieve() error {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	large := len(s.backlog) >= largeBacklog
	s.mu.Unlock()
	if large {
		return s.Sync()
	}
	return nil
}

// Close syncs and unlocks the folder.
func (s *Store) Close() error {
	if s == nil {
		return nil
	}
	return cmp.Or(s.Sync(), s.db.Close())
}
