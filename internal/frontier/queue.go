package frontier

import "encoding/binary"

const chunkSize = 32 << 10

// Item is a URL that waits for its first turn.
type Item struct {
	ID    uint64
	URL   string
	Depth int
	// Bulk puts it in the lane of listed URLs rather than that of links.
	Bulk bool
	// Named is set for a URL that the user gave, and Start if it was an argument.
	Named, Start bool
}

// queue is a first-in, first-out list of items, packed so that a million fit in
// a few tens of megabytes. Each URL is stored as what differs from the one before.
type queue struct {
	chunks             [][]byte
	len                int
	lastPush, lastTake string
}

func (q *queue) push(item Item) {
	shared := 0
	for shared < min(len(item.URL), len(q.lastPush)) && item.URL[shared] == q.lastPush[shared] {
		shared++
	}
	if n := len(q.chunks); n == 0 || len(q.chunks[n-1]) >= chunkSize {
		q.chunks = append(q.chunks, nil)
	}
	flags := uint64(0)
	for bit, set := range [...]bool{item.Bulk, item.Named, item.Start} {
		if set {
			flags |= 1 << bit
		}
	}
	chunk := q.chunks[len(q.chunks)-1]
	for _, field := range [...]uint64{item.ID, uint64(item.Depth), flags, uint64(shared), uint64(len(item.URL) - shared)} {
		chunk = binary.AppendUvarint(chunk, field)
	}
	q.chunks[len(q.chunks)-1] = append(chunk, item.URL[shared:]...)
	q.lastPush = item.URL
	q.len++
}

// take needs a queue that is not empty.
func (q *queue) take() Item {
	chunk := q.chunks[0]
	var fields [5]uint64
	for i := range fields {
		var width int
		fields[i], width = binary.Uvarint(chunk)
		chunk = chunk[width:]
	}
	id, depth, flags, shared, rest := fields[0], fields[1], fields[2], fields[3], fields[4]
	q.lastTake = q.lastTake[:shared] + string(chunk[:rest])
	if q.chunks[0] = chunk[rest:]; len(q.chunks[0]) == 0 {
		q.chunks[0], q.chunks = nil, q.chunks[1:]
	}
	q.len--
	return Item{ID: id, URL: q.lastTake, Depth: int(depth), Bulk: flags&1 != 0, Named: flags&2 != 0, Start: flags&4 != 0}
}
