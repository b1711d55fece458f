// Package logonce keeps a repeated event from filling the log.
package logonce

import (
	"hash/maphash"
	"sync"

	"github.com/rs/zerolog"
)

// Log warns the first time that something happens on a host. Later times are debug events.
type Log struct {
	mu   sync.Mutex
	seed maphash.Seed
	seen map[uint64]struct{}
}

// New returns a Log that has seen nothing.
func New() *Log { return &Log{seed: maphash.MakeSeed(), seen: map[uint64]struct{}{}} }

// Event starts a log event with the fields event, host and, if not empty, reason.
func (l *Log) Event(log *zerolog.Logger, event, host, reason string) *zerolog.Event {
	return l.start(log, zerolog.WarnLevel, event, host, reason)
}

// Note is Event for what is expected: the first time is information, not a warning.
func (l *Log) Note(log *zerolog.Logger, event, host, reason string) *zerolog.Event {
	return l.start(log, zerolog.InfoLevel, event, host, reason)
}

func (l *Log) start(log *zerolog.Logger, level zerolog.Level, event, host, reason string) *zerolog.Event {
	if log.GetLevel() > level {
		return nil
	}
	key := maphash.Comparable(l.seed, [3]string{event, host, reason})
	l.mu.Lock()
	_, repeated := l.seen[key]
	l.seen[key] = struct{}{}
	l.mu.Unlock()

	if repeated {
		level = zerolog.DebugLevel
	}
	e := log.WithLevel(level).Str("event", event).Str("host", host)
	if reason != "" {
		e = e.Str("reason", reason)
	}
	return e
}
