// Package console writes what the command says to people.
package console

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/term"

	"github.com/collycrawl/collycrawl/internal/text/safetext"
	"github.com/collycrawl/collycrawl/internal/text/secret"
)

// Style is how standard error is written.
type Style struct {
	// JSON makes every line a JSON object.
	JSON           bool
	Verbose, Quiet bool
	Colour         bool
}

// Colourful reports whether w is a terminal on which colour is welcome.
func Colourful(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

// Logger returns a logger that writes to w.
func (s Style) Logger(w io.Writer) zerolog.Logger {
	level := zerolog.InfoLevel
	if s.Quiet {
		level = zerolog.WarnLevel // logWriter drops the warnings, but for one
	} else if s.Verbose {
		level = zerolog.DebugLevel
	}
	if !s.JSON {
		w = zerolog.ConsoleWriter{Out: w, NoColor: !s.Colour, TimeFormat: time.TimeOnly, FieldsExclude: []string{"event"}}
	}
	return zerolog.New(logWriter{w, s.Quiet}).Level(level).With().Timestamp().Logger()
}

// logWriter masks the secrets in each line's URLs, also of those that an error quotes.
type logWriter struct {
	io.Writer
	quiet bool
}

// WriteLevel implements zerolog.LevelWriter. That robots.txt is ignored is never kept quiet.
func (w logWriter) WriteLevel(level zerolog.Level, line []byte) (int, error) {
	if w.quiet && level < zerolog.ErrorLevel && !bytes.Contains(line, []byte(`"event":"ignore-robots"`)) {
		return len(line), nil
	}
	_, err := io.WriteString(w.Writer, secret.Hide(string(line)))
	return len(line), err
}

// Error says why the command stops. It is written even when Quiet is set.
func (s Style) Error(w io.Writer, err error) {
	text := safetext.Clean(secret.Hide(err.Error()), 2000)
	if s.JSON {
		log := s.Logger(w)
		log.Error().Str("event", "error").Msg(text)
		return
	}
	fmt.Fprintln(w, "collycrawl:", text)
}
