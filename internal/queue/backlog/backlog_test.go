package backlog_test

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/collycrawl/collycrawl/internal/queue/backlog"
)

func TestABatchThatFailedIsSavedAgainAsItWasAndFirst(t *testing.T) {
	var calls []string
	failure := errors.New("away")
	b := &backlog.Backlog[string]{Delay: time.Hour, Remind: func() {}, Save: func(batch []string, earlier int) error {
		calls = append(calls, fmt.Sprint(earlier, batch))
		return failure
	}}
	b.Add("a", "b")
	if err := b.Flush(); !errors.Is(err, failure) || b.IsEmpty() {
		t.Fatalf("got %v, want the failure and the changes kept", err)
	}
	b.Add("c")
	failure = nil
	if err := errors.Join(b.Flush(), b.Flush()); err != nil || !b.IsEmpty() {
		t.Fatalf("got %v, want all saved", err)
	}
	if want := []string{"0 [a b]", "0 [a b]", "2 [c]"}; !slices.Equal(calls, want) {
		t.Errorf("saved %q, want %q", calls, want)
	}
}

func TestChangesThatComeTogetherGetOneReminder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var reminders atomic.Int32
		b := &backlog.Backlog[int]{Delay: time.Second, Remind: func() { reminders.Add(1) }}
		for step, want := range []int32{0, 1, 1, 2} {
			b.Add(step)
			time.Sleep(time.Second / 2)
			synctest.Wait()
			if got := reminders.Load(); got != want {
				t.Errorf("%d reminders after step %d, want %d", got, step, want)
			}
		}
	})
}
