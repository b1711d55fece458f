package memlimit

import (
	"context"
	"runtime"
	"runtime/debug"
	"testing"
	"testing/synctest"
	"time"
)

func TestTheLimitFollowsTheLiveHeapUnlessTheUserSetOne(t *testing.T) {
	t.Setenv("GOGC", "")
	t.Setenv("GOMEMLIMIT", "1GiB")
	original := debug.SetMemoryLimit(-1)
	Follow(t.Context()) // returns at once

	t.Setenv("GOMEMLIMIT", "")
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		go Follow(ctx)
		for _, size := range []int{1, 300 << 20, 1} {
			held := make([]byte, size)
			runtime.GC()
			time.Sleep(time.Second)
			if limit := debug.SetMemoryLimit(-1); limit < int64(size)*4/3 || (limit == floor) != (size == 1) {
				t.Errorf("limit %d with %d bytes held", limit, size)
			}
			runtime.KeepAlive(held)
		}
		stop()
	})
	if got := debug.SetMemoryLimit(-1); got != original {
		t.Errorf("limit %d afterwards, want %d", got, original)
	}
}
