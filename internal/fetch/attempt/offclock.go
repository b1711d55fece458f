package attempt

import "context"

type (
	clockKey struct{}
	pauseKey struct{}
)

// OffTheClock runs wait without counting its time against the attempt that ctx belongs to. It
// is for delays of our own making. The attempt must be sending its request or reading its body.
func OffTheClock(ctx context.Context, wait func() error) error {
	if c, ok := ctx.Value(clockKey{}).(*clock); ok && c.pause() {
		defer c.resume()
	}
	if pause, ok := ctx.Value(pauseKey{}).(func() func()); ok {
		defer pause()()
	}
	return wait()
}

// WithPause is for a caller that keeps a clock of its own. OffTheClock calls pause, and afterwards its result.
func WithPause(ctx context.Context, pause func() (resume func())) context.Context {
	return context.WithValue(ctx, pauseKey{}, pause)
}
