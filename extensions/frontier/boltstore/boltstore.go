// Package boltstore keeps a queue on disk, so that a crawl can go on after any kind of stop.
//
//	store, err := boltstore.Open("crawl.state")
//	defer store.Close()
//	q, err := crawl.Queue(extensions.WithQueueStore(store))
package boltstore

import (
	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/internal/queue/statedb"
)

// Store is an open folder. It keeps about 10 bytes of memory for each key, and nothing else of a job.
type Store interface {
	frontier.Store
	// Close saves what is left and unlocks the folder.
	Close() error
}

// Open opens or starts the state in dir, and locks it until Close. A state of an
// older format is converted. One that is damaged or newer is an error, and is left as it is.
func Open(dir string) (Store, error) {
	store, err := statedb.Open(dir)
	if err != nil {
		return nil, err
	}
	return store, nil
}
