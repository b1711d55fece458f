package crawler

import (
	"encoding/json"
	"fmt"
	"strings"
)

// The topics of the crawler's notes in its store.
const (
	// topicSeeds has a note for each host that the user named, and topicJoined for each that their redirects brought in.
	topicSeeds  = "seeds"
	topicJoined = "joined"
	// topicMoved has a note for each named URL whose redirects changed the folders: that URL, a space and the target.
	topicMoved = "moved"
	// The queue's notes on the URLs that it dropped and the sitemaps that it read, which a refresh starts without.
	topicDropped, topicListings = "dropped", "listings"

	// These topics have one note each.
	topicCounts, noteTotals = "counts", "totals"
	topicRefresh, noteRound = "refresh", "round"
)

// restoreNote takes in a note of an earlier run or, at any time, of another worker of a shared crawl.
func (c *Crawler) restoreNote(topic, name string, _ []byte) error {
	switch {
	case topic == topicSeeds && c.cfg.Shared != nil:
		// Whoever can write to Redis can name a host, so that opens no private address.
		c.scope.namedInFleet.Store(strings.Clone(name), true)
	case topic == topicSeeds:
		c.scope.name(name)
	case topic == topicJoined:
		c.scope.join(name)
	case topic == topicMoved:
		from, to, _ := strings.Cut(name, " ")
		c.scope.folders.move(from, to)
	}
	return nil
}

// note saves a name for restoreNote. It leaves an error to the store's next Sync.
func (c *Crawler) note(topic, name string) {
	if c.store != nil {
		_ = c.store.PutNote(topic, name, nil)
	}
}

// loadNote reads a note of the state, if it is there. An error says what the note is about.
func loadNote[T round | savedCounts](c *Crawler, topic, name, about string, into *T) error {
	note, err := c.state.Note(topic, name)
	if note != nil && json.Unmarshal(note, into) != nil {
		return fmt.Errorf("cannot use the state in %s: its note on %s is damaged", c.cfg.StateDir, about)
	}
	return err
}
