//go:build !unix

package filelimit

func openFiles() int { return most }
