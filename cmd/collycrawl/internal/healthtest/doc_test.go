// Package healthtest has only tests. They hold every way of using collycrawl, a plain
// and an Async collector, the queue and the command, to the same sites in trouble,
// both alone and with the pace in a fleet's store.
package healthtest
