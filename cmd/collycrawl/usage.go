package main

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// What stands before an @ in a URL, or in user:password@host.
var userInfo = regexp.MustCompile(`(://)(?:[^\s/@]+|[^\s/:@]*:\S*)@|(")[^\s"/:@]+:[^\s/]\S*@`)

// usageError words an error in the command line. The parsers quote the argument
// that they stumble on, and a misplaced one may be a credential.
func usageError(err error) error {
	text := err.Error()
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && unknown.GetSpecifiedShortnames() != "" {
		text = fmt.Sprintf("unknown flag: -%s; a long flag takes two dashes", unknown.GetSpecifiedName())
	}
	if _, ok := errors.AsType[*pflag.InvalidSyntaxError](err); ok {
		text, _, _ = strings.Cut(text, "=")
	}
	return fmt.Errorf("%s (see collycrawl --help)", userInfo.ReplaceAllString(text, "${1}${2}xxxxx@"))
}

// asksForProgress finds --progress also behind a flag that cannot be parsed.
func asksForProgress(args []string) bool {
	return slices.Contains(args, "--progress") || slices.Contains(args, "--progress=true")
}
