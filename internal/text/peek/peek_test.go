package peek_test

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/collycrawl/collycrawl/internal/text/peek"
)

func TestEveryByteAndTheErrorStayInPlace(t *testing.T) {
	for _, size := range []int{0, 9, 10, 11, 64 << 10, 1 << 20} {
		for _, wantErr := range []error{nil, io.ErrUnexpectedEOF} {
			text := strings.Repeat("abcdefg", size)[:size]
			source := io.Reader(strings.NewReader(text))
			if wantErr != nil {
				source = io.MultiReader(source, iotest.ErrReader(wantErr))
			}
			head, whole := peek.Head(source, 10)
			if string(head) != text[:min(size, 10)] {
				t.Errorf("%d bytes: the head is %q", size, head)
			}
			all, err := io.ReadAll(whole)
			peek.Head(strings.NewReader("the buffers are used again"), 10)
			if string(all) != text || !errors.Is(err, wantErr) {
				t.Errorf("%d bytes and %v: got %d and %v", size, wantErr, len(all), err)
			}
		}
	}
}
