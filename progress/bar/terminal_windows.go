package bar

import "golang.org/x/sys/windows"

// enableEscapes asks the console to obey escape codes, and reports whether it will.
func enableEscapes(file descriptor) bool {
	console := windows.Handle(file.Fd())
	var mode uint32
	return windows.GetConsoleMode(console, &mode) == nil &&
		windows.SetConsoleMode(console, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) == nil
}
