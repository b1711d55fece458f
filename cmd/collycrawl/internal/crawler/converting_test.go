package crawler

import (
	"bytes"
	"testing"
	"testing/synctest"

	"golang.org/x/sync/semaphore"
)

func TestPagesPastTheLimitWaitOnDiskAndComeBackWhole(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const size = maxWaitingBytes/2 + 1
		v := converters{room: semaphore.NewWeighted(2)}
		v.room.TryAcquire(2)
		pages := []*page{{body: bytes.Repeat([]byte("a"), size)}, {body: bytes.Repeat([]byte("b"), size)}}
		for _, p := range pages {
			go func() {
				if err := v.wait(t.Context(), p, 1); err != nil {
					t.Error(err)
				}
			}()
			synctest.Wait()
		}
		if pages[0].body == nil || pages[1].body != nil {
			t.Error("want the first page to wait in memory, and the second on disk")
		}
		v.room.Release(2)
		synctest.Wait()
		if bytes.Count(pages[1].body, []byte("b")) != size || v.waiting.Load() != 0 {
			t.Errorf("%d bytes came back, and %d still count as waiting", len(pages[1].body), v.waiting.Load())
		}
	})
}
