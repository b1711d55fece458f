package crawler

import (
	"context"
	"fmt"
	"os"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
)

// A page's tree takes many times its size, so conversions are bounded by their bytes as well as by their number.
const (
	maxConversions     = 4
	maxConvertingBytes = 8 << 20
	// Past this many bytes of pages that wait for a conversion, the others wait on disk.
	maxWaitingBytes = 32 << 20
	// A host's next request goes out while a page of up to this size is converted.
	maxOverlappedPage = 1 << 20
)

// converters bounds the memory of the pages that are converted, and of those that wait for it.
type converters struct {
	room    *semaphore.Weighted
	waiting atomic.Int64
}

// beginConversion waits until a page may be converted. Only then does it free the
// page's host, so that no host has more pages waiting than it may have in flight.
func (c *Crawler) beginConversion(p *page) (done func(), err error) {
	if !c.cfg.Format.converts() || p.unchanged {
		return func() {}, nil
	}
	share := int64(min(max(len(p.body), maxConvertingBytes/maxConversions), maxConvertingBytes))
	if !c.converters.room.TryAcquire(share) {
		if err := c.converters.wait(c.collector.Context, p, share); err != nil {
			return nil, err
		}
	}
	if len(p.body) <= maxOverlappedPage {
		p.LeaveHost()
	}
	return func() { c.converters.room.Release(share) }, nil
}

func (v *converters) wait(ctx context.Context, p *page, share int64) error {
	size := int64(len(p.body))
	if v.waiting.Add(size) <= maxWaitingBytes {
		defer v.waiting.Add(-size)
		return v.room.Acquire(ctx, share)
	}
	v.waiting.Add(-size)
	file, err := os.CreateTemp("", "collycrawl-page-")
	if err == nil {
		if os.Remove(file.Name()) != nil { // where an open file can be removed, not even a kill leaves it behind
			defer os.Remove(file.Name())
		}
		defer file.Close()
		_, err = file.Write(p.body)
	}
	if err != nil {
		return fmt.Errorf("cannot keep a page on disk until it is converted: %w", err)
	}
	p.body = nil
	if err := v.room.Acquire(ctx, share); err != nil {
		return err
	}
	p.body = make([]byte, size)
	if _, err := file.ReadAt(p.body, 0); err != nil {
		v.room.Release(share)
		return fmt.Errorf("cannot read back a page that waited on disk: %w", err)
	}
	return nil
}
