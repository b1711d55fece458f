package render

import "github.com/chromedp/chromedp"

// With returns a Browser with more options that uses b's process, since starting one is slow. It must not be closed.
func (b *Browser) With(opts ...Option) (*Browser, error) {
	process, err := b.running()
	if err != nil {
		return nil, err
	}
	other, err := New(append(opts, WithBrowserArgs(b.args...))...)
	if err == nil {
		other.process = process
	}
	return other, err
}

// PID returns the process id of the browser, or 0 if none was started.
func (b *Browser) PID() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.process == nil {
		return 0
	}
	return chromedp.FromContext(b.process).Browser.Process().Pid
}
