package pdf

import "time"

func WithMaxPages(n int) Option          { return func(s *settings) { s.maxPages = n } }
func WithMaxOutput(n int) Option         { return func(s *settings) { s.maxOutput = n } }
func WithMaxTime(d time.Duration) Option { return func(s *settings) { s.maxTime = d } }
