package attempt

import "context"

// EndTurn lets the host's next request go, although the body of the attempt with this
// context is still open. It is for a reader that cannot go on until another request has.
func EndTurn(ctx context.Context) {
	if c, ok := ctx.Value(clockKey{}).(*clock); ok {
		c.ended(nil)
	}
}
