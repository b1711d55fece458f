// Package peek looks at the start of a stream without using it up.
package peek

import (
	"bytes"
	"io"
	"sync"
)

// maxPooled keeps a rare large head from holding memory for later ones.
const maxPooled = 256 << 10

// Every page passes here, and growing a new buffer for each would be most of a crawl's garbage.
var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// Head returns the first n bytes of r, or fewer if r ends or fails, and a reader
// of all of r. head is valid only until that is read from. Unlike bufio.Reader.Peek,
// it leaves r's error in its place.
func Head(r io.Reader, n int) (head []byte, whole io.Reader) {
	replay := fill(r, n)
	return replay.head.Bytes(), replay
}

// All is io.ReadAll, but allocates only the result for a stream of a usual page's size.
func All(r io.Reader) ([]byte, error) {
	replay := fill(r, maxPooled/4)
	if replay.err == nil {
		return io.ReadAll(replay)
	}
	defer replay.release()
	all := append([]byte{}, replay.head.Bytes()...)
	if replay.err == io.EOF { //nolint:errorlint // as for io.ReadAll, a wrapped EOF is a failure
		return all, nil
	}
	return all, replay.err
}

// replay gives head, and then err if there is one, or else the rest.
type replay struct {
	head *bytes.Buffer // nil once it is back in the pool
	rest io.Reader
	err  error
}

func fill(r io.Reader, n int) *replay {
	head := buffers.Get().(*bytes.Buffer)
	_, err := io.CopyN(head, r, int64(n))
	return &replay{head, r, err}
}

func (r *replay) Read(p []byte) (int, error) {
	if r.head != nil && r.head.Len() > 0 {
		return r.head.Read(p)
	}
	r.release()
	if r.err != nil {
		return 0, r.err
	}
	return r.rest.Read(p)
}

func (r *replay) release() {
	if r.head != nil && r.head.Cap() <= maxPooled {
		r.head.Reset()
		buffers.Put(r.head)
	}
	r.head = nil
}
