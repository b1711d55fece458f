// Package settings reads the TOML file of --config, and gives its values to the flags of the same names.
package settings

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/collycrawl/collycrawl/internal/text/safetext"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// MaxSize is the most bytes in a file.
const MaxSize = 4 << 20

// File is the keys of a settings file, in the order of their lines.
type File struct {
	Keys  []Key
	Sites []Site
}

// Site is a [site."HOST"] section.
type Site struct {
	Place
	Host string
	Keys []Key
}

// Place is a line of a file.
type Place struct {
	Path string
	Line int
}

func (p Place) String() string { return fmt.Sprintf("%s:%d", p.Path, p.Line) }

// Errorf returns an error that begins with the place.
func (p Place) Errorf(format string, args ...any) error {
	return fmt.Errorf("%v: %w", p, fmt.Errorf(format, args...))
}

// Find returns the key of that name.
func Find(keys []Key, name string) (key Key, found bool) {
	if i := slices.IndexFunc(keys, func(k Key) bool { return k.Name == name }); i >= 0 {
		return keys[i], true
	}
	return Key{}, false
}

type table = map[string]any

var hostName = regexp.MustCompile(`^[a-z0-9_-]+(\.[a-z0-9_-]+)*$`)

// Parse reads the content of the file at path. Its errors quote no value, since one may be a credential.
func Parse(path string, data []byte) (*File, error) {
	if len(data) > MaxSize {
		return nil, fmt.Errorf("%s is over %d MiB", path, MaxSize>>20)
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	var top table
	if err == nil {
		err = toml.Unmarshal(data, &top)
	}
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := syntax.Position()
		return nil, Place{path, line}.Errorf("%s", safetext.Clean(syntax.Error(), 200))
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	at := indexLines(path, data)
	sites, isTable := top["site"].(table)
	if top["site"] != nil && !isTable {
		return nil, at.place("site").Errorf(`a site's section begins with [site."HOST"]`)
	}
	delete(top, "site")
	file := &File{Keys: at.keys(top)}
	for _, section := range at.keys(sites, "site") {
		host := urls.HostName(strings.Trim(section.Name, "[]"))
		values, isTable := section.value.(table)
		site := Site{section.Place, host, at.keys(values, "site", section.Name)}
		_, notAddress := netip.ParseAddr(host)
		switch {
		case !isTable, slices.ContainsFunc(site.Keys, Key.isTable) && !strings.ContainsAny(host, ".:"):
			return nil, site.Errorf(`a site's section begins with [site."HOST"], with quotes around the host`)
		case notAddress != nil && !hostName.MatchString(host):
			return nil, site.Errorf("a section is named by a host alone, with no scheme, port, path or *")
		case slices.ContainsFunc(file.Sites, func(s Site) bool { return s.Host == host }):
			return nil, site.Errorf("%s has a section already", host)
		}
		file.Sites = append(file.Sites, site)
	}
	return file, nil
}

// lineIndex knows the line on which each key first appears, which the decoder does not tell.
type lineIndex struct {
	path  string
	lines map[string]int
}

func indexLines(path string, data []byte) lineIndex {
	index := lineIndex{path, map[string]int{}}
	var parser unstable.Parser
	var section []string
	line, counted := 1, 0
	for parser.Reset(data); parser.NextExpression(); {
		node, names := parser.Expression(), slices.Clone(section)
		if node.Kind != unstable.KeyValue {
			names = nil
		}
		for parts := node.Key(); parts.Next(); {
			offset := int(parts.Node().Raw.Offset)
			line, counted = line+bytes.Count(data[counted:offset], []byte("\n")), offset
			names = append(names, string(parts.Node().Data))
			id := strings.Join(names, "\x00")
			index.lines[id] = cmp.Or(index.lines[id], line)
		}
		if node.Kind != unstable.KeyValue {
			section = names
		}
	}
	return index
}

// place returns where a key is. One inside an inline table gets the line on which that begins.
func (x lineIndex) place(names ...string) Place {
	line := x.lines[strings.Join(names, "\x00")]
	if line == 0 && len(names) > 1 {
		return x.place(names[:len(names)-1]...)
	}
	return Place{x.path, line}
}

func (x lineIndex) keys(values table, parents ...string) (keys []Key) {
	for name, value := range values {
		keys = append(keys, Key{x.place(slices.Concat(parents, []string{name})...), name, value})
	}
	slices.SortFunc(keys, func(a, b Key) int { return cmp.Or(a.Line-b.Line, cmp.Compare(a.Name, b.Name)) })
	return keys
}
