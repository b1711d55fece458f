package collyhook

import (
	"regexp"
	"runtime"
	"strconv"
	"unsafe"

	"github.com/gocolly/colly/v2"
)

// A traceback shows a method's receiver first, and puts "?" after a value that it is not sure of.
var fetchFrame = regexp.MustCompile(`(?m)^github\.com/gocolly/colly/v2\.\(\*Collector\)\.fetch\((?:0x([0-9a-f]+),)?`)

// callingCollector returns the collector whose request this goroutine is making, or nil if that is not certain.
//
// Nothing that Colly gives a transport leads to a plain clone, but the goroutine's traceback has
// its address. The clone is on the heap, where nothing moves, and its own frame keeps it alive.
// This is slow, and so is only for plain clones.
func callingCollector() *colly.Collector {
	trace := make([]byte, 16<<10) // the frame is among the first dozen
	frame := fetchFrame.FindSubmatch(trace[:runtime.Stack(trace, false)])
	if frame == nil {
		return nil
	}
	address, err := strconv.ParseUint(string(frame[1]), 16, strconv.IntSize)
	if err != nil {
		return nil
	}
	return *(**colly.Collector)(unsafe.Pointer(new(uintptr(address))))
}
