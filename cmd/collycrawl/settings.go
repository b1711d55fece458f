package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/settings"
	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/urllist"
)

// startKey holds the start URLs. It is the one key that is no flag.
const startKey = "start"

// settingsFile is the file of --config, as one command uses it.
type settingsFile struct {
	*settings.File
	command *pflag.FlagSet
	// given holds the flags of the command line, which win over top-level keys.
	given map[string]*pflag.Flag
	start []string
}

// addSettings gives the flag --config to a crawl, check and links.
func (f *flags) addSettings(root *cobra.Command) {
	for _, cmd := range append([]*cobra.Command{root}, root.Commands()...) {
		if cmd != root && cmd.Name() != "check" && cmd.Name() != "links" {
			continue
		}
		path := cmd.Flags().String("config", "", "read flags, start URLs and each site's settings from the TOML `FILE`")
		_ = cmd.MarkFlagFilename("config", "toml")
		run := cmd.RunE
		cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
			if !cmd.Flags().Changed("config") {
				return run(cmd, args)
			}
			if f.file, err = loadSettings(*path, cmd.Flags()); err != nil {
				return err
			}
			if len(args) == 0 && !f.deleteCrawl {
				if args = f.file.start; cmd == root && f.urls == "" {
					err = f.file.checkHosts()
				}
			}
			if err != nil {
				return err
			}
			return locate(run(cmd, args), f.file.inForce())
		}
	}
}

// crawlFlags returns all the flags of a crawl, bound to f.
func crawlFlags(f *flags) *pflag.FlagSet {
	var cmd cobra.Command
	f.addPolite(&cmd)
	f.addCrawl(&cmd)
	return cmd.Flags()
}

// loadSettings reads the file, and sets those of the command's flags that the command line has not.
func loadSettings(path string, command *pflag.FlagSet) (*settingsFile, error) {
	data, err := readFileHead(path, settings.MaxSize+1)
	if err != nil {
		return nil, fmt.Errorf("--config: %w", err)
	}
	file := &settingsFile{command: command, given: map[string]*pflag.Flag{}}
	if file.File, err = settings.Parse(path, data); err != nil {
		return nil, err
	}
	command.Visit(func(flag *pflag.Flag) { file.given[flag.Name] = flag })

	// A key that has no effect on this run goes to a spare flag, so that its mistakes are still found.
	spare := crawlFlags(new(flags))
	start := spare.StringArray(startKey, nil, "")
	names := slices.DeleteFunc(flagNames(spare, command), func(name string) bool { return name == "config" || name == "help" || name == "version" })
	for _, key := range file.Keys {
		switch {
		case !slices.Contains(names, key.Name):
			err = unknownKey(key, append(names, "site"))
		case command.Lookup(key.Name) != nil && file.given[key.Name] == nil:
			err = key.Set(command)
		case spare.Lookup(key.Name) != nil:
			err = key.Set(spare)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, text := range *start {
		u, err := urllist.Parse(text)
		if err != nil {
			key, _ := settings.Find(file.Keys, startKey)
			return nil, key.Errorf("%w", err)
		}
		file.start = append(file.start, u.String())
	}
	return file, file.checkSections(names, spare)
}

func flagNames(sets ...*pflag.FlagSet) (names []string) {
	for _, set := range sets {
		set.VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func unknownKey(key settings.Key, names []string) error {
	if near := nearest(strings.ReplaceAll(strings.TrimLeft(key.Name, "-"), "_", "-"), names); near != nil {
		return key.Errorf("unknown key %q; did you mean %s?", key.Name, strings.Join(near, " or "))
	}
	return key.Errorf("unknown key %q", key.Name)
}

// inForce returns the top-level keys that the command line has not overridden.
func (file *settingsFile) inForce() []settings.Key {
	return slices.DeleteFunc(slices.Clone(file.Keys), func(key settings.Key) bool { return file.given[key.Name] != nil })
}

// locate adds the line to an error about a flag that one of the keys has set. Such an error begins with the flag's name.
func locate(err error, keys []settings.Key) error {
	if _, ended := errors.AsType[ending](err); err == nil || ended {
		return err
	}
	first, _, _ := strings.Cut(err.Error(), " ")
	if name, isFlag := strings.CutPrefix(strings.TrimSuffix(first, ":"), "--"); isFlag {
		if key, found := settings.Find(keys, name); found {
			return key.Errorf("%w", err)
		}
	}
	return err
}
