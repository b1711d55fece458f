//go:build !windows

package bar

// enableEscapes has nothing to do outside Windows.
func enableEscapes(descriptor) bool { return true }
