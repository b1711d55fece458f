package pace_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/collycrawl/collycrawl/limits/internal/pace"
)

func nineOClock(after time.Duration) time.Time {
	return time.Date(2026, 1, 5, 9, 0, 0, 0, time.UTC).Add(after)
}

// A change that breaks this test needs a new Version.
func TestVersion1Records(t *testing.T) {
	const host = `{"v":1,"born":1767603000000000,"state":{"sent":41,` +
		`"crawl_delay":{"delay":500000000,"seen":"2026-01-05T09:00:00Z"},` +
		`"hold":{"until":"2026-01-05T09:00:30Z","asked":30000000000,"reason":"retry-after"},` +
		`"streak":{"count":10,"since":"2026-01-05T09:00:00Z","covered":40,"gave_up":true},` +
		`"quota":{"remaining":7,"reset":"2026-01-05T09:01:00Z","asked":60000000000,"seq":39},` +
		`"slowed":{"rate":1,"refused":2,"since":"2026-01-05T09:00:30Z","successes":3}},` +
		`"last":"2026-01-05T09:00:00Z","leases":[{"n":"A.0/f","u":1767603606000}],"line":[{"n":"B.0","u":1767603630500}]}`
	now, later := nineOClock(0), nineOClock(30*time.Second)
	want := &pace.Host{
		Header: pace.Header{Version: 1, Born: nineOClock(-10 * time.Minute).UnixMicro()},
		State: pace.State{
			Sent:       41,
			CrawlDelay: pace.CrawlDelay{Delay: time.Second / 2, Seen: now},
			Hold:       pace.Hold{Until: later, Asked: 30 * time.Second, Reason: pace.ReasonRetryAfter},
			Streak:     pace.Streak{Count: 10, Since: now, Covered: 40, GaveUp: true},
			Quota:      pace.Quota{Remaining: 7, Reset: nineOClock(time.Minute), Asked: time.Minute, Seq: 39},
			Slowed:     pace.Slowed{Rate: 1, Refused: 2, Since: later, Successes: 3},
		},
		Last:   now,
		Leases: []pace.Claim{{Name: "A.0/f", Until: now.UnixMilli() + 6000}},
		Line:   []pace.Claim{{Name: "B.0", Until: later.UnixMilli() + 500}},
	}
	got := &pace.Host{}
	if err := pace.Decode([]byte(host), now, got); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("decoded %+v, %v", got, err)
	}
	keep := want.Keep(now, pace.Config{})
	if data, err := json.Marshal(want); string(data) != host || keep != 24*time.Hour+time.Minute || err != nil {
		t.Errorf("encoded %s for %v, %v", data, keep, err)
	}

	const members = `{"v":1,"born":1767603000000000,"seats":[{"n":"","u":0},{"n":"B.0","u":1767603630000}]}`
	roster := &pace.Roster{}
	if err := pace.Decode([]byte(members), now, roster); err != nil {
		t.Fatal(err)
	}
	seat := roster.Attend(now, "B.0")
	if data, err := json.Marshal(roster); seat != (pace.Seat{Number: 1, Of: 2}) || string(data) != members || err != nil {
		t.Errorf("seat %v in %s, %v", seat, data, err)
	}
}

func TestOtherRecordsAreRefused(t *testing.T) {
	for record, want := range map[string]string{`{"v":2}`: "format 2", `{}`: "format 0", `null`: "format 0", `{"v":1`: "damaged"} {
		for _, into := range []pace.Record{&pace.Host{}, &pace.Domain{}, &pace.Roster{}} {
			if err := pace.Decode([]byte(record), nineOClock(0), into); !strings.Contains(fmt.Sprint(err), want) {
				t.Errorf("%s as a %T: got %v, want %q", record, into, err, want)
			}
		}
	}
}

func TestOnlyAMemberThatWouldOversleepIsWoken(t *testing.T) {
	cfg := pace.Config{Interval: 100 * time.Millisecond, Parallel: 1}
	for name, c := range map[string]struct {
		asks time.Duration
		want string
	}{
		"it was told when its slot is":  {10 * time.Millisecond, ""},
		"it waits for a request to end": {200 * time.Millisecond, "b"},
	} {
		var s pace.Host
		s.Ask(nineOClock(0), time.Time{}, cfg, "a", "a/1")
		s.Ask(nineOClock(c.asks), time.Time{}, cfg, "b", "b/1")
		before := s.Next(nineOClock(c.asks), cfg)
		s.Release("a/1")
		if after := s.Next(nineOClock(c.asks), cfg); before != "" || after != c.want {
			t.Errorf("%s: woke %q before the release and %q after", name, before, after)
		}
	}
}

func TestSeatsShrinkWithTheFleet(t *testing.T) {
	var data []byte
	attend := func(after time.Duration, member string) pace.Seat {
		roster := &pace.Roster{}
		if err := pace.Decode(data, nineOClock(after), roster); err != nil {
			t.Fatal(err)
		}
		seat := roster.Attend(nineOClock(after), member)
		data, _ = json.Marshal(roster)
		return seat
	}
	got := []pace.Seat{attend(0, "a"), attend(0, "b"), attend(0, "c"), attend(20*time.Second, "c"), attend(31*time.Second, "d"), attend(40*time.Second, "c")}
	if want := "[{0 1} {1 2} {2 3} {2 3} {0 3} {1 2}]"; fmt.Sprint(got) != want {
		t.Errorf("seats %v, want %v", got, want)
	}
}

func TestMembersOnTheirOwnKeepThePaceTogether(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		members, interval := 1+random.IntN(40), time.Duration(20+random.IntN(3000))*time.Millisecond
		// Up to eight at the default rate need not even know of those who joined after them.
		stale := random.IntN(4) == 0
		if stale {
			members, interval = 1+random.IntN(8), 100*time.Millisecond
		}
		var sent []time.Time
		for number := range members {
			seat := pace.Seat{Number: number, Of: members}
			if stale {
				seat.Of = number + 1
			}
			now, last := nineOClock(time.Duration(random.Int64N(int64(time.Second)))), time.Time{}
			for range 5 {
				slot := seat.Moment(now, nineOClock(0), last, interval)
				if slot.Sub(last) < time.Second {
					t.Fatalf("seat %v has two slots within %v", seat, slot.Sub(last))
				}
				// As late as Moment still allows.
				now = slot.Add(time.Duration(random.Int64N(int64(25 * time.Millisecond))))
				if again := seat.Moment(now, nineOClock(0), last, interval); !again.Equal(slot) {
					t.Fatalf("seat %v lost its slot by being %v late", seat, now.Sub(slot))
				}
				sent, last = append(sent, now), slot
			}
		}
		slices.SortFunc(sent, time.Time.Compare)
		for i := 1; i < len(sent); i++ {
			if gap := sent[i].Sub(sent[i-1]); gap < interval {
				t.Fatalf("%d members: a gap of %v at an interval of %v", members, gap, interval)
			}
		}
	}
}
