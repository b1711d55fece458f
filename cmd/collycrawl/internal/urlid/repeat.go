package urlid

import (
	"slices"
	"strings"
)

const (
	maxBlockRepeats  = 2  // of several segments, in a row
	maxNameRepeats   = 4  // of one segment, anywhere
	maxNumberRepeats = 11 // dates, map tiles and padded ids repeat their numbers
	// maxSegments bounds the work. A runaway path grows at its end.
	maxSegments = 64
)

// IsRunaway reports whether a path repeats itself: /a/b/a/b/a/b/, or one name five times.
// Such paths come from a relative link on a site that gives the same page for every path.
func IsRunaway(path string) bool {
	segments := strings.Split(strings.Trim(path, "/"), "/")
	segments = segments[max(0, len(segments)-maxSegments):]
	for i, segment := range segments {
		count, limit := 1, maxNameRepeats
		if isNumber(segment) {
			limit = maxNumberRepeats
		}
		for j := i + 1; j < len(segments); j++ {
			if segments[j] != segment {
				continue
			}
			count++
			if count > limit || startsWithRepeats(segments[i:], j-i) {
				return true
			}
		}
	}
	return false
}

// startsWithRepeats reports whether the first size segments come too often in a row.
func startsWithRepeats(segments []string, size int) bool {
	end := size * (maxBlockRepeats + 1)
	return size > 1 && end <= len(segments) && slices.Equal(segments[:end-size], segments[size:end]) &&
		slices.ContainsFunc(segments[:size], func(s string) bool { return !isNumber(s) })
}

func isNumber(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }
