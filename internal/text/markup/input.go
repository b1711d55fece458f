package markup

import (
	"bytes"
	"errors"
	"io"
)

const minFill = 16 << 10

var errLongTag = errors.New("stopped at a long tag")

// input feeds an html.Tokenizer, and stops it at a long start tag.
type input struct {
	source   io.Reader
	maxToken int
	err      error // what follows window; nil while source has more

	window      bytes.Buffer // starts at the token being read
	fed         int          // how much of window the tokenizer has
	inRawText   bool         // the token being read is no tag, whatever it looks like
	longTagSize int          // of the tag at which the tokenizer was stopped
}

// Read gives at most longTag bytes, so a longer tag cannot pass between two calls.
// It stops after a ">", so that the tokenizer seldom holds bytes past the end of a tag.
func (in *input) Read(p []byte) (int, error) {
	if in.window.Len() < in.fed+len("<a") {
		in.fill()
	}
	size := 0
	if !in.inRawText && startsWithTag(in.window.Bytes()) {
		switch size = in.tagSize(); {
		case size < 0:
			return 0, in.err
		case size > longTag:
			in.longTagSize = size
			return 0, errLongTag
		}
	}
	if in.fed == in.window.Len() {
		return 0, in.err
	}
	next := in.window.Bytes()[in.fed:min(in.window.Len(), in.fed+longTag)]
	if size > in.fed {
		next = next[:size-in.fed]
	} else if end := bytes.IndexByte(next, '>'); end >= 0 {
		next = next[:end+1]
	}
	n := copy(p, next)
	in.fed += n
	return n, nil
}

// tagSize reads to the end of the tag that starts the window. It returns -1 if
// the input ends first.
func (in *input) tagSize() int {
	for {
		size, _ := ScanTag(in.window.Bytes(), func(Attribute) {})
		if size >= 0 || in.err != nil {
			return size
		}
		in.fill()
	}
}

// fill doubles the window, which keeps the repeated scans of one tag linear.
func (in *input) fill() {
	size := in.window.Len()
	switch {
	case in.err != nil:
	case size >= in.maxToken:
		in.err = ErrTooLong
	default:
		_, in.err = io.CopyN(&in.window, in.source, int64(min(max(size, minFill), in.maxToken-size)))
	}
}

// advance takes a token of that size off the window.
func (in *input) advance(size int) []byte {
	in.fed -= size
	return in.window.Next(size)
}
