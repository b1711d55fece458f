// Package peek looks at the start of a stream without using it up.
package peek

import (
	"bytes"
	"io"
)

// Head returns the first n bytes of r, or fewer if r ends or fails, and a reader
// of all of r. Unlike bufio.Reader.Peek, it leaves r's error in its place.
func Head(r io.Reader, n int) (head []byte, whole io.Reader) {
	var buffer bytes.Buffer
	if _, err := io.CopyN(&buffer, r, int64(n)); err != nil {
		r = ended{err}
	}
	return buffer.Bytes(), io.MultiReader(bytes.NewReader(buffer.Bytes()), r)
}

type ended struct{ err error }

func (e ended) Read([]byte) (int, error) { return 0, e.err }
