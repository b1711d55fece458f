// Package dropintest tests the promise that a Colly program works as before with the one call. It runs
// a program on stock Colly and with Polite, against the same healthy site, and compares what the server
// received and what each callback saw. Only the differences that docs/colly.md lists may remain.
package dropintest
