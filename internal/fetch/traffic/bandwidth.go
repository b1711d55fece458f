package traffic

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/collycrawl/collycrawl/internal/fetch/retry"
)

// unstoppable is about how much of a response a server sends whether we read it or not, since the socket's buffer takes it.
const unstoppable = 128 << 10

// maxArrears is how far a host may fall behind the others and still catch up. It
// is out of the line between two requests, and larger pages may go meanwhile.
const maxArrears = 2 * unstoppable

// Bandwidth is a number of bytes a second that hosts share evenly. It is safe for concurrent use.
//
// To read slowly would not be enough, since most pages have arrived whole before the first read. So:
//
//   - A request waits in line before it leaves, and pays for a response of the usual size.
//   - What the start of its response costs beyond that is paid ahead of the line, as it has arrived already.
//   - For each further piece it waits in line again. What it has not used is given back.
//
// The line moves whenever the bucket is out of debt, and the host that has had the fewest bytes goes first.
type Bandwidth struct {
	bucket *rate.Limiter
	piece  int

	mu    sync.Mutex
	usual int // a moving mean of the responses' sizes, which leans to the large ones
	line  []*Flow
	timer *time.Timer // moves the line
	// had counts each host's bytes. A new host starts from level, which keeps
	// up with the hosts that are being served. So nobody is owed for the time before it came.
	had   map[string]*int64
	level int64
}

// NewBandwidth needs a positive number of bytes a second. A quarter of a second's worth may come at once.
func NewBandwidth(perSecond int64) *Bandwidth {
	burst := int(min(max(perSecond/4, 1), math.MaxInt32))
	return &Bandwidth{bucket: rate.NewLimiter(rate.Limit(perSecond), burst), piece: int(min(max(perSecond/50, 1), unstoppable)), usual: unstoppable}
}

// Flow returns one for a request to host. The caller must close it.
func (b *Bandwidth) Flow(host string) *Flow {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.had[host] == nil {
		if b.had == nil || len(b.had) >= countedHosts {
			b.had = map[string]*int64{} // all start level again
		}
		b.had[strings.Clone(host)] = new(b.level)
	}
	return &Flow{Bandwidth: b, hostHad: b.had[host]}
}

// moveLine needs b.mu.
func (b *Bandwidth) moveLine() {
	for len(b.line) > 0 {
		if debt := -b.bucket.Tokens(); debt >= 1 {
			b.moveLineAfter(time.Duration(math.Ceil(debt / float64(b.bucket.Limit()) * float64(time.Second))))
			return
		}
		f := slices.MinFunc(b.line, func(f, g *Flow) int { return cmp.Compare(*f.hostHad, *g.hostHad) })
		n := b.piece
		if !f.admitted {
			n, f.admitted = max(n, min(b.usual, b.bucket.Burst())), true
		}
		b.level = max(b.level, *f.hostHad)
		b.leaveLine(f)
		f.buy(n)
		close(f.turn)
	}
}

func (b *Bandwidth) moveLineAfter(delay time.Duration) {
	if b.timer != nil {
		b.timer.Stop()
	}
	b.timer = time.AfterFunc(delay, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.moveLine()
	})
}

// leaveLine needs b.mu.
func (b *Bandwidth) leaveLine(f *Flow) {
	b.line = slices.DeleteFunc(b.line, func(other *Flow) bool { return other == f })
}

// Flow is one request's use of a Bandwidth. Its methods must not overlap.
type Flow struct {
	*Bandwidth
	hostHad      *int64
	turn         chan struct{} // closed when it leaves the line
	admitted     bool
	used, credit int
}

// Piece returns the most bytes to read between two calls of Pay.
func (f *Flow) Piece() int { return f.piece }

// Admit waits until the request may leave.
func (f *Flow) Admit(ctx context.Context) error { return f.waitInLine(ctx) }

// Owe counts bytes without waiting for them, and returns when they will be paid. Whoever comes next waits longer.
func (f *Flow) Owe(n int) (paid time.Time) {
	if f.used, f.credit = f.used+n, f.credit-n; f.credit >= 0 {
		return paid
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.buy(-f.credit)
}

// Pay counts up to a piece of bytes that were read, and waits until the bandwidth allows them.
func (f *Flow) Pay(ctx context.Context, n int) error {
	if f.used > unstoppable && n > f.credit {
		if err := f.waitInLine(ctx); err != nil {
			return err
		}
	}
	if paid := f.Owe(n); time.Until(paid) > 0 {
		retry.Sleep(ctx, paid, nil)
		return retry.Ended(ctx)
	}
	return nil
}

func (f *Flow) waitInLine(ctx context.Context) error {
	f.mu.Lock()
	f.turn = make(chan struct{})
	*f.hostHad, f.line = max(*f.hostHad, f.level-maxArrears), append(f.line, f)
	f.moveLine()
	f.mu.Unlock()
	retry.Sleep(ctx, time.Time{}, f.turn)
	err := retry.Ended(ctx)
	if err != nil {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.leaveLine(f)
	}
	return err
}

// buy takes n bytes from the bucket, which may leave it in debt, and returns when
// that will be paid. A negative n gives bytes back. It needs f.mu.
func (f *Flow) buy(n int) (paid time.Time) {
	f.credit, *f.hostHad = f.credit+n, *f.hostHad+int64(n)
	for now := time.Now(); n != 0; {
		part := min(n, f.bucket.Burst())
		paid, n = now.Add(f.bucket.ReserveN(now, part).DelayFrom(now)), n-part
	}
	return paid
}

// Close gives back what was paid for and not used.
func (f *Flow) Close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch size := min(f.used, unstoppable); {
	case !f.admitted:
	case size > f.usual: // to expect too little lets too many requests go at once
		f.usual += (size - f.usual) / 2
	default:
		f.usual -= (f.usual - size) / 16
	}
	// Only new hosts may be being served, and then the level must still rise, or the others would never be.
	f.level += int64(f.used / (2 * (len(f.line) + 1)))
	f.buy(-f.credit)
	f.moveLine()
}
