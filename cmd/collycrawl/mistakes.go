package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// suggestFlag adds the nearest flags to the error for an unknown one.
func suggestFlag(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok || unknown.GetSpecifiedShortnames() != "" {
		return err
	}
	var names []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	if near := nearest(unknown.GetSpecifiedName(), names); near != nil {
		return fmt.Errorf("%w; did you mean --%s?", err, strings.Join(near, " or --"))
	}
	return err
}

// mistypedCommand refuses a first argument that is nearly a command. A bare word is never a URL.
func mistypedCommand(root *cobra.Command, args []string) error {
	if len(args) == 0 || strings.ContainsAny(args[0], ".:/") || isFile(args[0]) {
		return nil
	}
	var names []string
	for _, cmd := range root.Commands() {
		names = append(names, cmd.Name())
	}
	if near := nearest(args[0], names); near != nil {
		return fmt.Errorf("unknown command %q; did you mean %s?", args[0], strings.Join(near, " or "))
	}
	return nil
}

// nearest returns the names that typed may stand for, or nil.
func nearest(typed string, names []string) []string {
	if typed == "" {
		return nil
	}
	// Cobra measures the distance only to commands, so the names pose as those.
	var finder cobra.Command
	for _, name := range names {
		finder.AddCommand(&cobra.Command{Use: name, Run: func(*cobra.Command, []string) {}})
	}
	for distance := 1; distance <= 2; distance++ {
		finder.SuggestionsMinimumDistance = distance
		if near := finder.SuggestionsFor(typed); len(near) > 0 {
			return near
		}
	}
	var near []string
	for _, name := range names {
		if strings.HasPrefix(typed, name) || strings.HasSuffix(name, "-"+typed) { // --output, --depth
			near = append(near, name)
		}
	}
	return near
}

// mistakenArgument refuses the name of a file, which would be taken for a host.
func mistakenArgument(args []string) error {
	if i := slices.IndexFunc(args, isFile); i >= 0 {
		return fmt.Errorf("%q is a file; --urls FILE reads the URLs in one, and https:// before a name makes it a host", args[i])
	}
	return nil
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

// warnOfFileName warns of an --out that looks meant for the records.
func warnOfFileName(out string, log *zerolog.Logger) {
	extension := strings.ToLower(filepath.Ext(out))
	if slices.Contains([]string{".jsonl", ".ndjson", ".json", ".csv", ".txt", ".md", ".html", ".log"}, extension) {
		log.Warn().Str("event", "out").Msgf("--out makes a folder named %q, for the pages; records go to standard output, so use > to put them in a file", out)
	}
}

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
