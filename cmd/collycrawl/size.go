package main

import (
	"errors"
	"math"
	"strings"

	"github.com/dustin/go-humanize"
)

// size is a flag's number of bytes, written as people do: 500k, 1.5 MB, 2GiB.
type size int64

// Set implements pflag.Value.
func (s *size) Set(text string) error {
	bytes, err := humanize.ParseBytes(strings.TrimSpace(text))
	switch {
	case err != nil || bytes > math.MaxInt64:
		return errors.New("not a size such as 500k, 1.5 MB or 2GiB")
	case strings.Contains(text, ","): // it would read 1,5 MB as 15 MB
		return errors.New("write a size without commas, such as 1.5 MB")
	case bytes == 0 && strings.ContainsAny(text, "123456789"): // 0 would mean no limit
		return errors.New("less than one byte")
	}
	*s = size(bytes)
	return nil
}

func (s *size) String() string {
	if *s == 0 {
		return "0"
	}
	return humanize.Bytes(uint64(*s))
}

// Type implements pflag.Value.
func (*size) Type() string { return "size" }
