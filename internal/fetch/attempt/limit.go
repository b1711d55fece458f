package attempt

import (
	"time"
)

// MinSpeed is the bytes a second below which a body counts as stalled.
const MinSpeed = 1 << 10

// Limit bounds an attempt's time. The zero value is no limit.
type Limit struct {
	// Whole covers the answer and its body.
	Whole time.Duration
	// Stall applies if Whole is 0. It covers the wait for the answer, and is then
	// how far the body may fall behind MinSpeed. Being ahead earns no time.
	Stall time.Duration
}
