package extensions

import (
	"context"
	"encoding/json"
	"log/slog"
	"maps"
	"slices"

	"github.com/rs/zerolog"
)

// WithSlog is WithLogger for a program that logs with log/slog. Each event
// becomes a record with its level, its message and its fields as attributes.
func WithSlog(log *slog.Logger) Option {
	if log == nil {
		return WithLogger(zerolog.Nop())
	}
	return WithLogger(zerolog.New(slogWriter{log}))
}

var slogLevels = map[zerolog.Level]slog.Level{
	zerolog.DebugLevel: slog.LevelDebug, zerolog.InfoLevel: slog.LevelInfo, zerolog.WarnLevel: slog.LevelWarn, zerolog.ErrorLevel: slog.LevelError,
}

// slogWriter reads zerolog's JSON back, which is the one form in which that gives out an event's fields.
type slogWriter struct{ log *slog.Logger }

func (w slogWriter) Write(event []byte) (int, error) { return w.WriteLevel(zerolog.InfoLevel, event) }

func (w slogWriter) WriteLevel(level zerolog.Level, event []byte) (int, error) {
	if !w.log.Enabled(context.Background(), slogLevels[level]) {
		return len(event), nil
	}
	var fields map[string]any
	if err := json.Unmarshal(event, &fields); err != nil {
		return 0, err
	}
	var attrs []slog.Attr
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if name != zerolog.LevelFieldName && name != zerolog.MessageFieldName {
			attrs = append(attrs, slog.Any(name, fields[name]))
		}
	}
	message, _ := fields[zerolog.MessageFieldName].(string)
	w.log.LogAttrs(context.Background(), slogLevels[level], message, attrs...)
	return len(event), nil
}
