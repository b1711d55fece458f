// Package frontier defines what a queue keeps of its jobs. Colly programs use the queue
// through extensions.Queue, and meet this package only to choose or write a [Store].
package frontier

import (
	"crypto/sha256"
	"encoding/binary"
	"net/url"
	"regexp"
	"strings"

	"github.com/collycrawl/collycrawl/progress"
)

// The lanes of a host. It may have more, such as one for each kind of link, so a Store must take any name.
// Bulk takes turns with all the others together, and those take turns among themselves.
const (
	// Bulk is the lane of start URLs and sitemap entries.
	Bulk = "bulk"
	// Discovered is the lane of links.
	Discovered = "discovered"
)

// Job is a request that waits for its first turn. It is plain data, so that any Store can hold it.
type Job struct {
	// ID is the Store's own, and set by Take.
	ID   uint64 `json:"-"`
	Key  Key    `json:"-"`
	Host string `json:"-"`
	Lane string `json:"-"`

	URL   string `json:"url"`
	Depth int    `json:"depth,omitempty"`
	// FoundOn is the page or sitemap that first led to URL, if that is known.
	FoundOn string `json:"found_on,omitempty"`
	// Named is set for a URL that the user gave, and Start if it was the command's argument.
	Named bool `json:"named,omitempty"`
	Start bool `json:"start,omitempty"`
	// Sent is set while a request that is not safe to repeat may have reached its site.
	Sent bool `json:"sent,omitempty"`
	// Panics counts the runs in which one of its callbacks panicked.
	Panics int `json:"panics,omitempty"`
	// Reopened counts the times that it had failed for good, and was queued again.
	Reopened int `json:"reopened,omitempty"`
	// Data is the rest of the request, in a form that only its reader knows.
	Data []byte `json:"data,omitempty"`
}

// Result is a job that has ended for good.
type Result struct {
	Job
	Outcome progress.Outcome `json:"outcome"`
	Reason  string           `json:"reason,omitempty"`
	// Error is a failure in words, if the queue's user gives them.
	Error string `json:"error,omitempty"`
	// FinalURL is where its redirects ended, if it had any.
	FinalURL string `json:"final_url,omitempty"`
	// Requested is set if it counts towards its scope's cap.
	Requested bool `json:"requested,omitempty"`
	// Change is how its page compared with an earlier copy, and BytesSaved what that spared.
	Change     string `json:"change,omitempty"`
	BytesSaved int    `json:"bytes_saved,omitempty"`
	// Content is a hash of its page, if no other job had found the like.
	Content uint64 `json:"content,omitempty"`
	// Marks are the keys that it marked besides its own.
	Marks []Key `json:"marks,omitempty"`
}

// Key is a hash of what makes a request differ from others. It is the same in every
// process. Among ten million, the odds that any two are taken for one are 3 in a million.
type Key uint64

// KeyOf returns the key of a URL, and of anything else that sets the request apart.
// The fragment plays no part, and neither does a needless escape such as %7E for ~.
func KeyOf(address string, more ...string) Key {
	address, _, _ = strings.Cut(address, "#")
	text := append(make([]byte, 0, 256), sameEscapes(address)...)
	for _, part := range more {
		text = append(binary.AppendUvarint(append(text, 0), uint64(len(part))), part...)
	}
	sum := sha256.Sum256(text)
	return Key(binary.BigEndian.Uint64(sum[:]))
}

// Fetched returns the key that is marked once the page with key k was fetched, for whichever job.
func (k Key) Fetched() Key { return ^k }

var escape = regexp.MustCompile(`%[[:xdigit:]]{2}`)

// sameEscapes gives one spelling to URLs that RFC 3986 holds equal.
func sameEscapes(address string) string {
	if !strings.Contains(address, "%") {
		return address
	}
	return escape.ReplaceAllStringFunc(address, func(escaped string) string {
		if plain, _ := url.PathUnescape(escaped); url.QueryEscape(plain) == plain {
			return plain
		}
		return strings.ToUpper(escaped)
	})
}

// A Store keeps a queue's jobs. One that outlives its process must save changes in
// the order in which they were made. A Store is safe for concurrent use.
type Store interface {
	// Load tells of all that the store holds. Jobs that were taken and not finished wait again.
	Load(Loader) error
	// Mark adds a key to the set of those seen, and reports whether it is new. After
	// a restart the set holds the keys of the jobs, and the Marks of the results.
	Mark(Key) (isNew bool)
	// Marked reports whether a key is in that set.
	Marked(Key) bool
	// Add puts a job at the back of its host's lane.
	Add(Job) error
	// Take returns the first job of a lane that is not empty. It stays saved until Finish.
	Take(host, lane string) (Job, error)
	// Update replaces a job that was taken.
	Update(Job) error
	// Finish replaces a job that was taken with its result.
	Finish(Result) error
	// PutNote saves a value beside the jobs, such as a host's hold.
	PutNote(topic, name string, value []byte) error
	// Sync returns when every change so far is safe.
	Sync() error
}

// Loader is told what a Store holds: first the notes, then the results, then the lanes.
type Loader struct {
	Note   func(topic, name string, value []byte) error
	Result func(Result)
	Lane   func(host, lane string, jobs int)
}
