package pace

import (
	"math/bits"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/collycrawl/collycrawl/internal/fetch/rateheader"
)

const (
	seatTime = 30 * time.Second

	// Without its store, a member sends no more often than this to a host.
	aloneInterval = time.Second
	// A member on its own that is later than this waits for its next moment.
	aloneLateness = 25 * time.Millisecond
)

// Roster gives each member of a fleet a seat, by which they keep apart if the
// store is lost. A free seat has no name.
type Roster struct {
	Header
	Seats []Claim `json:"seats"`
}

// Seat is a member's number, and how many numbers the fleet uses.
type Seat struct{ Number, Of int }

// GuessSeat is for a member that loses its store before it is given a seat. It avoids
// the low ones, which are the likeliest to be taken.
func GuessSeat() Seat { return Seat{Number: 8 + rand.N(8), Of: 16} }

func (r *Roster) expire(now time.Time) {
	for i, seat := range r.Seats {
		if seat.expired(now) {
			r.Seats[i] = Claim{}
		}
	}
}

// Attend returns member's seat. Once half of its time is over, the member takes
// the lowest free one afresh, so that the numbers shrink with the fleet.
func (r *Roster) Attend(now time.Time, member string) Seat {
	number := indexOf(r.Seats, member)
	if number < 0 || r.Seats[number].Until < now.Add(seatTime/2).UnixMilli() {
		if number >= 0 {
			r.Seats[number] = Claim{}
		}
		r.Seats = append(r.Seats, Claim{})
		number = slices.Index(r.Seats, Claim{})
		r.Seats[number] = Claim{Name: member, Until: now.Add(seatTime).UnixMilli()}
	}
	for r.Seats[len(r.Seats)-1] == (Claim{}) {
		r.Seats = r.Seats[:len(r.Seats)-1]
	}
	return Seat{Number: number, Of: len(r.Seats)}
}

// Moment returns when a member without its store may next send to a host: not
// before earliest, and a cycle after its own last request. A result that is not
// after now means now. All times are on the store's clock.
//
// Each seat has one moment in a cycle that is long enough to give every seat an
// interval. Seats 0, 1, 2, 3, 4 are at 0, 1/2, 1/4, 3/4, 1/8 of it, so a seat's
// place in the cycle does not move when others join.
func (s Seat) Moment(now, earliest, last time.Time, interval time.Duration) time.Time {
	width := bits.Len(uint(s.Of - 1))
	parts := time.Duration(1) << width
	part := max(aloneInterval/parts, min(interval+aloneLateness, 100*rateheader.LongestWait/parts))
	cycle := parts * part
	moment := part * time.Duration(bits.Reverse64(uint64(s.Number))>>(64-width))

	earliest = Latest(earliest, last.Add(cycle-aloneLateness), now.Add(-aloneLateness))
	intoCycle := time.Duration(earliest.UnixNano()) % cycle
	return earliest.Add((moment - intoCycle + cycle) % cycle)
}
