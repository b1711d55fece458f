package robots

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestParsedFilesAreBoundedInBytesAndTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		files := NewCache().parsed
		src := newSource([]byte("User-agent: *\n" + strings.Repeat("Disallow: /private\n", 10_000)))
		var records []*record
		held := func() (n int) {
			for _, r := range records {
				if r.parsed.Load() != nil {
					n++
				}
			}
			return n
		}
		for range 30 {
			r := &record{source: src}
			records = append(records, r)
			if first := files.of(r); files.of(r) != first {
				t.Fatal("a file in use was parsed twice")
			}
			// Each takes over a megabyte.
			if held() > maxParsedBytes>>20 {
				t.Fatalf("%d files are held", held())
			}
		}
		time.Sleep(workingLifetime + time.Second)
		if held() != 0 {
			t.Errorf("%d files outlived their time", held())
		}
		if v := files.of(records[0]).Test("/private"); v.Decision != Refused {
			t.Errorf("a dropped file gives %+v", v)
		}
	})
}
