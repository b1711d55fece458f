package logonce_test

import (
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"github.com/collycrawl/collycrawl/internal/text/logonce"
)

func TestOnlyTheFirstOfAKindOnAHostStandsOut(t *testing.T) {
	var out strings.Builder
	once, log, silent := logonce.New(), zerolog.New(&out), zerolog.Nop()
	once.Event(&silent, "skip", "a", "noai").Send() // nobody heard this one
	once.Event(&log, "skip", "a", "noai").Send()
	once.Event(&log, "skip", "a", "noai").Send()
	once.Event(&log, "skip", "a", "robots").Send()
	once.Event(&log, "skip", "b", "noai").Send()
	once.Note(&log, "delay", "a", "").Send()
	once.Note(&log, "delay", "a", "").Send()

	want := `{"level":"warn","event":"skip","host":"a","reason":"noai"}
{"level":"debug","event":"skip","host":"a","reason":"noai"}
{"level":"warn","event":"skip","host":"a","reason":"robots"}
{"level":"warn","event":"skip","host":"b","reason":"noai"}
{"level":"info","event":"delay","host":"a"}
{"level":"debug","event":"delay","host":"a"}
`
	if out.String() != want {
		t.Errorf("got\n%swant\n%s", &out, want)
	}
}
