package memlimit

import (
	"context"
	"runtime"
	"runtime/debug"
	"testing"
	"testing/synctest"
	"time"
)

func TestTheLimitLeavesRoomForStacks(t *testing.T) {
	const stackSize, stacks = 64 << 10, 3000
	t.Setenv("GOGC", "")
	t.Setenv("GOMEMLIMIT", "")
	defer runtime.GC() // frees the stacks before the next test
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		go Follow(ctx)
		for i := range stacks {
			go func() {
				var frame [stackSize / 2]byte
				frame[i] = 1
				<-ctx.Done()
				runtime.KeepAlive(&frame)
			}()
		}
		time.Sleep(time.Second)
		if limit := debug.SetMemoryLimit(-1); limit < stackSize*stacks {
			t.Errorf("limit %d with %d bytes of stacks", limit, stackSize*stacks)
		}
	})
}
