package main

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/crawler"
	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/settings"
	"github.com/collycrawl/collycrawl/internal/text/secret"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// applyingTo returns the settings that hold for a URL, for check. It is nil without a file.
func (file *settingsFile) applyingTo(address string) (all []crawler.Setting) {
	u, err := url.Parse(address)
	if file == nil || err != nil {
		return nil
	}
	host := urls.Host(u)
	add := func(name string, values []string, from string) {
		if name == startKey || name == "config" || name == "json" {
			return
		}
		// Headers add up, and both limits on the bandwidth hold. Any other value replaces the one before it.
		if name != "header" && name != "max-bandwidth" {
			all = slices.DeleteFunc(all, func(s crawler.Setting) bool { return s.Name == name })
		}
		if values = withoutSecrets(name, values, host); name != "header" || len(values) > 0 {
			all = append(all, crawler.Setting{Name: name, Values: values, From: from})
		}
	}
	addKeys := func(keys []settings.Key) {
		for _, key := range keys {
			add(key.Name, key.Written(), key.String())
		}
	}
	addKeys(file.inForce())
	for _, name := range slices.Sorted(maps.Keys(file.given)) {
		values := []string{file.given[name].Value.String()}
		if list, isList := file.given[name].Value.(pflag.SliceValue); isList {
			values = list.GetSlice()
		}
		add(name, values, "command line")
	}
	addKeys(file.sections()[host].Keys)
	return all
}

// withoutSecrets hides every header's value, and the credentials in URLs. It leaves out other hosts' headers.
func withoutSecrets(name string, values []string, host string) []string {
	shown := []string{}
	for _, value := range values {
		switch name {
		case "header":
			field, _, hasName := strings.Cut(value, ":")
			if target, _, hasHost := strings.Cut(field, "="); hasHost && target != allHosts && urls.HostName(target) != host {
				continue
			}
			if value = secret.Mask; hasName {
				value = field + ": " + secret.Mask
			}
		case "proxy", "redis":
			if at := strings.LastIndexByte(value, '@'); at >= 0 {
				value = secret.Mask + value[at:]
			}
		}
		shown = append(shown, secret.Hide(userInfo.ReplaceAllString(value, "${1}${2}"+secret.Mask+"@")))
	}
	return shown
}
