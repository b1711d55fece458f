// Package progress counts what a crawl has done and reports it, as JSON lines
// for a parent process and as a [Stats] snapshot.
//
// A [Tracker] writes the lines and a [Reader] reads them. Package bar draws
// Stats on a terminal, and package metrics serves them over HTTP.
package progress
