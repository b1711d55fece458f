package scheduler

import (
	"encoding/binary"
	"fmt"
	"strings"
	"sync"

	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/internal/queue/keyset"
)

const chunkSize = 32 << 10

// MemoryStore is a Store that lasts as long as its queue. It keeps no results or
// notes, and forgets a job that is taken. Its zero value is empty.
type MemoryStore struct {
	seen  keyset.Set[frontier.Key]
	mu    sync.Mutex
	lanes map[laneName]*packedLane
}

type laneName struct{ host, lane string }

// Load implements frontier.Store. A new queue finds nothing here.
func (s *MemoryStore) Load(frontier.Loader) error { return nil }

// Mark implements frontier.Store.
func (s *MemoryStore) Mark(key frontier.Key) bool { return s.seen.Add(key) }

// Marked implements frontier.Store.
func (s *MemoryStore) Marked(key frontier.Key) bool { return s.seen.Has(key) }

// Add implements frontier.Store.
func (s *MemoryStore) Add(job frontier.Job) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lanes == nil {
		s.lanes = map[laneName]*packedLane{}
	}
	l := s.lanes[laneName{job.Host, job.Lane}]
	if l == nil {
		l = &packedLane{}
		s.lanes[laneName{strings.Clone(job.Host), job.Lane}] = l
	}
	l.push(job)
	return nil
}

// Take implements frontier.Store.
func (s *MemoryStore) Take(host, lane string) (frontier.Job, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l := s.lanes[laneName{host, lane}]
	if l == nil {
		return frontier.Job{}, fmt.Errorf("no job waits in the lane %s of %s", lane, host)
	}
	job := l.take()
	job.Host, job.Lane = host, lane
	if l.len == 0 {
		delete(s.lanes, laneName{host, lane})
	}
	return job, nil
}

// Update implements frontier.Store.
func (s *MemoryStore) Update(frontier.Job) error { return nil }

// Finish implements frontier.Store.
func (s *MemoryStore) Finish(frontier.Result) error { return nil }

// PutNote implements frontier.Store.
func (s *MemoryStore) PutNote(string, string, []byte) error { return nil }

// Sync implements frontier.Store.
func (s *MemoryStore) Sync() error { return nil }

// packedLane is a first-in, first-out list of jobs, packed so that a million fit in
// a few tens of megabytes. Each URL is stored as what differs from the one before.
type packedLane struct {
	chunks             [][]byte
	len                int
	lastPush, lastTake string
	// A page's links come together, so FoundOn is stored only when it changes.
	pushedFoundOn, takenFoundOn string
}

func (l *packedLane) push(job frontier.Job) {
	shared := 0
	for shared < min(len(job.URL), len(l.lastPush)) && job.URL[shared] == l.lastPush[shared] {
		shared++
	}
	if n := len(l.chunks); n == 0 || len(l.chunks[n-1]) >= chunkSize {
		l.chunks = append(l.chunks, nil)
	}
	flags, foundOn, sameFoundOn := 0, job.FoundOn, job.FoundOn == l.pushedFoundOn
	if sameFoundOn {
		foundOn = ""
	}
	for bit, set := range [...]bool{job.Named, job.Start, sameFoundOn} {
		if set {
			flags |= 1 << bit
		}
	}
	chunk := binary.BigEndian.AppendUint64(l.chunks[len(l.chunks)-1], uint64(job.Key))
	for _, field := range [...]int{job.Depth, flags, shared, len(job.URL) - shared, len(job.Data), len(foundOn), job.Reopened} {
		chunk = binary.AppendVarint(chunk, int64(field))
	}
	l.chunks[len(l.chunks)-1] = append(append(append(chunk, foundOn...), job.URL[shared:]...), job.Data...)
	l.lastPush, l.pushedFoundOn = job.URL, job.FoundOn
	l.len++
}

func (l *packedLane) take() frontier.Job {
	key, chunk := frontier.Key(binary.BigEndian.Uint64(l.chunks[0])), l.chunks[0][8:]
	var fields [7]int64
	for i := range fields {
		var width int
		fields[i], width = binary.Varint(chunk)
		chunk = chunk[width:]
	}
	depth, flags, shared, rest, data := fields[0], fields[1], fields[2], fields[3], fields[4]
	if flags&4 == 0 {
		l.takenFoundOn, chunk = string(chunk[:fields[5]]), chunk[fields[5]:]
	}
	l.lastTake = l.lastTake[:shared] + string(chunk[:rest])
	l.chunks[0] = chunk[rest+data:]
	if len(l.chunks[0]) == 0 {
		l.chunks[0], l.chunks = nil, l.chunks[1:]
	}
	l.len--
	job := frontier.Job{Key: key, URL: l.lastTake, Depth: int(depth), FoundOn: l.takenFoundOn, Named: flags&1 != 0, Start: flags&2 != 0, Reopened: int(fields[6])}
	job.Data = append(job.Data, chunk[rest:rest+data]...)
	return job
}
