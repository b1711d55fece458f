package bar_test

import (
	"fmt"
	"os"

	"github.com/collycrawl/collycrawl/progress"
	"github.com/collycrawl/collycrawl/progress/bar"
)

func Example() {
	crawl := progress.NewTracker(progress.Config{})

	b := bar.Start(os.Stderr, crawl.Stats)
	defer b.Stop()

	records := b.Writer(os.Stdout)
	fmt.Fprintln(records, "this line appears above the bar")
	// Output: this line appears above the bar
}
