package progress_test

import (
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"strings"

	"github.com/collycrawl/collycrawl/progress"
)

func ExampleTracker() {
	tracker := progress.NewTracker(progress.Config{Output: os.Stdout})
	tracker.Queue("www.example.com")
	tracker.Finish("www.example.com", progress.Skipped, "noai")
	if err := tracker.Close(); err != nil {
		log.Fatal(err)
	}
	fmt.Println(tracker.Stats().SkippedBy)
	// Output:
	// {"event":"progress","v":1,"scope":"example.com","phase":"pages","read":0,"failed":0,"queued":0,"skipped":1,"throttled":0,"rate":0,"eta_s":0}
	// {"event":"progress","v":1,"scope":"example.com","phase":"done","read":0,"failed":0,"queued":0,"skipped":1,"throttled":0,"rate":0,"eta_s":0}
	// map[noai:1]
}

func ExampleReader() {
	stderr := strings.NewReader(`{"level":"warn","message":"rate halved"}
{"event":"progress","v":1,"scope":"example.com","phase":"pages","read":12,"failed":1,"queued":40,"total":120}
`)
	lines := progress.NewReader(stderr)
	for {
		line, err := lines.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			log.Fatal(err)
		}
		if line.Total != nil {
			fmt.Printf("%s: %d of %d\n", line.Scope, line.Read+line.Failed, *line.Total)
		}
	}
	// Output: example.com: 13 of 120
}
