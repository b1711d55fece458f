package attempt

import "context"

type clockKey struct{}

// OffTheClock runs wait without counting its time against the attempt that ctx belongs to. It
// is for delays of our own making. The attempt must be sending its request or reading its body.
func OffTheClock(ctx context.Context, wait func() error) error {
	if c, ok := ctx.Value(clockKey{}).(*clock); ok && c.pause() {
		defer c.resume()
	}
	return wait()
}
