package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"

	"github.com/rs/zerolog"
)

// recordStart is how every record begins.
const recordStart = `{"url":"`

// mendLastLine sees to it that the records which are appended to a file start on a line of their own. Half a record,
// which a kill or a full disk has left, is cut off: its URL was not done, so it gets a whole one.
func mendLastLine(stdout io.Writer, log *zerolog.Logger) {
	file, ok := stdout.(*os.File)
	if !ok {
		return
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return
	}
	// The shell opens it for writing only. Where it cannot be opened again, a line break is harmless.
	line, err := lastLine(fmt.Sprint("/dev/fd/", file.Fd()), info.Size())
	switch {
	case info.Size() == 0, err == nil && len(line) == 0:
	case err == nil && bytes.HasPrefix([]byte(recordStart), line[:min(len(line), len(recordStart))]) && !json.Valid(line) &&
		file.Truncate(info.Size()-int64(len(line))) == nil:
		_, _ = file.Seek(0, io.SeekEnd)
		log.Warn().Str("event", "output").Msg("the output ended in half a record, which was cut off")
	default:
		_, _ = file.WriteString("\n") // the first record meets any error again
	}
}

// lastLine returns what follows the last line break in a file of this size.
func lastLine(name string, size int64) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	const longestRecord = 256 << 20
	for n := int64(4096); n <= longestRecord; n *= 4 {
		tail := make([]byte, min(n, size))
		if _, err := file.ReadAt(tail, size-int64(len(tail))); err != nil {
			return nil, err
		}
		if at := bytes.LastIndexByte(tail, '\n'); at >= 0 || n >= size {
			return tail[at+1:], nil
		}
	}
	return nil, bufio.ErrTooLong
}
