package settings

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// Key is a name and its value.
type Key struct {
	Place
	Name  string
	value any
}

// variable matches ${NAME}, and $${NAME}, which stands for that text itself.
var variable = regexp.MustCompile(`\$?\$\{[A-Za-z_]\w*\}`)

func (k Key) isTable() bool {
	_, is := k.value.(table)
	return is
}

func (k Key) items() []any {
	if list, is := k.value.([]any); is {
		return list
	}
	return []any{k.value}
}

// Written returns the values as the file has them, with no variable filled in.
func (k Key) Written() (texts []string) {
	for _, item := range k.items() {
		texts = append(texts, fmt.Sprint(item))
	}
	return texts
}

// Set gives the value to the flag of the key's name, which flags must have.
func (k Key) Set(flags *pflag.FlagSet) error {
	flag := flags.Lookup(k.Name)
	list, takesList := flag.Value.(pflag.SliceValue)
	if _, isList := k.value.([]any); isList && !takesList {
		return k.Errorf("%s takes %s, not a list", k.Name, wanted(flag))
	}
	if takesList && len(list.GetSlice()) > 0 {
		_ = list.Replace(nil) // so that an empty list clears what a section inherits
	}
	for _, item := range k.items() {
		if !fits(item, flag) {
			return k.Errorf("%s takes %s", k.Name, wanted(flag))
		}
		text, err := k.expand(fmt.Sprint(item))
		if err != nil {
			return err
		}
		if flags.Set(k.Name, k.resolve(text, flag)) != nil { // its error would quote the value
			return k.Errorf("%s takes %s", k.Name, wanted(flag))
		}
	}
	return nil
}

// fits reports whether an item's TOML type suits the flag. Text with a variable suits any.
func fits(item any, flag *pflag.Flag) bool {
	kind := strings.TrimSuffix(flag.Value.Type(), "Slice")
	switch item := item.(type) {
	case string:
		return kind != "bool" && kind != "int" && kind != "float64" || variable.MatchString(item)
	case bool:
		return kind == "bool"
	case int64:
		return kind == "int" || kind == "float64" || kind == "size" || kind == "duration" && item == 0 || flag.Name == "listen"
	case float64:
		return kind == "float64"
	}
	return false
}

func wanted(flag *pflag.Flag) string {
	return cmp.Or(map[string]string{
		"bool": "true or false, without quotes", "int": "a whole number without quotes", "float64": "a number without quotes",
		"intSlice": "a list of whole numbers",
		"duration": `a time in quotes, such as "2s" or "1h30m"`, "size": `a size in quotes, such as "500k" or "1.5 MB"`,
		"stringArray": "text in quotes, or a list of such", "stringSlice": "text in quotes, or a list of such",
	}[flag.Value.Type()], "text in quotes")
}

// expand fills in environment variables. A missing one is an error, or a crawl would run without its token.
func (k Key) expand(text string) (_ string, err error) {
	text = variable.ReplaceAllStringFunc(text, func(match string) string {
		if strings.HasPrefix(match, "$$") {
			return match[1:]
		}
		name := strings.Trim(match, "${}")
		value := os.Getenv(name)
		if value == "" && err == nil {
			err = k.Errorf("%s needs the environment variable %s, which is not set or is empty", k.Name, name)
		}
		return value
	})
	return text, err
}

// resolve makes a path relative to the file. The flags that take paths are those for which a shell completes them.
func (k Key) resolve(text string, flag *pflag.Flag) string {
	_, isFile := flag.Annotations[cobra.BashCompFilenameExt]
	_, isFolder := flag.Annotations[cobra.BashCompSubdirsInDir]
	onPath := flag.Name == "browser" && filepath.Base(text) == text
	if !isFile && !isFolder || text == "" || text == "-" && flag.Name == "urls" || onPath || filepath.IsAbs(text) {
		return text
	}
	path := filepath.Join(filepath.Dir(k.Path), text)
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return path
}
