package main

import (
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/crawler"
	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/settings"
	"github.com/collycrawl/collycrawl/internal/text/urls"
	"github.com/collycrawl/collycrawl/limits"
	"github.com/collycrawl/collycrawl/progress"
)

// siteKeys are the keys that a site's section can have.
var siteKeys = strings.Fields("rate delay parallel max-bandwidth header include exclude no-parent subdomains no-sitemaps " +
	"max-depth max-pages select remove render render-wait-for render-allow-post")

// checkSections finds the unknown keys and wrong types in the sections. topLevel are the keys that are known outside them.
func (file *settingsFile) checkSections(topLevel []string, spare *pflag.FlagSet) error {
	for _, site := range file.Sites {
		for _, key := range site.Keys {
			switch {
			case slices.Contains(siteKeys, key.Name):
				if err := key.Set(spare); err != nil {
					return err
				}
			case slices.Contains(topLevel, key.Name):
				return key.Errorf("%s cannot be set for one site; put it above the first section. A section takes %s", key.Name, strings.Join(siteKeys, ", "))
			default:
				return unknownKey(key, siteKeys)
			}
		}
	}
	return nil
}

// checkHosts refuses a section that the file's start URLs cannot lead to. A mistyped host would leave its site without its settings.
func (file *settingsFile) checkHosts() error {
	var hosts, domains []string
	for _, address := range file.start {
		if u, err := url.Parse(address); err == nil {
			hosts, domains = append(hosts, urls.Host(u)), append(domains, progress.Scope(urls.Host(u)))
		}
	}
	for _, site := range file.Sites {
		_, hasHeader := settings.Find(site.Keys, "header") // which goes only to named origins
		if hosts == nil || slices.Contains(hosts, site.Host) || !hasHeader && slices.Contains(domains, progress.Scope(site.Host)) {
			continue
		}
		if near := nearest(site.Host, hosts); near != nil {
			return site.Errorf("no start URL is on %s; did you mean %s?", site.Host, near[0])
		}
		return site.Errorf("no start URL is on %s", site.Host)
	}
	return nil
}

// sections returns the section for each host. One also stands for its host's www twin, as the scope does, unless that has its own.
func (file *settingsFile) sections() map[string]settings.Site {
	byHost := map[string]settings.Site{}
	for _, site := range file.Sites {
		twin, hasWWW := strings.CutPrefix(site.Host, "www.")
		if !hasWWW {
			twin = "www." + site.Host
		}
		_, notAddress := netip.ParseAddr(site.Host)
		if _, taken := byHost[twin]; !taken && notAddress != nil {
			keys := slices.DeleteFunc(slices.Clone(site.Keys), func(key settings.Key) bool { return key.Name == "header" })
			byHost[twin] = settings.Site{Place: site.Place, Host: twin, Keys: keys}
		}
		byHost[site.Host] = site
	}
	return byHost
}

// forSite returns a copy of f with the section's keys set, but for those that the command has no flag for.
func (f *flags) forSite(site settings.Site) (*flags, *pflag.FlagSet, error) {
	own := new(flags)
	set := crawlFlags(own)
	*own = *f
	own.file, own.headers, own.caCert = nil, nil, ""
	for _, key := range site.Keys {
		if f.file.command.Lookup(key.Name) == nil {
			continue
		}
		if err := key.Set(set); err != nil {
			return nil, nil, err
		}
	}
	return own, set, nil
}

// addSites puts the settings of each section in cfg.
func (f *flags) addSites(cfg *crawler.Config) error {
	if f.file == nil {
		return nil
	}
	cfg.Sites, cfg.HostMaxPages, cfg.HostBandwidth = map[string]*crawler.Config{}, map[string]int{}, map[string]int64{}
	f.siteRender = map[string]renderFlags{}
	sections := f.file.sections()
	for _, host := range slices.Sorted(maps.Keys(sections)) {
		site := sections[host]
		own, set, err := f.forSite(site)
		if err != nil {
			return err
		}
		ownCfg, err := own.config()
		switch {
		case err != nil:
			return locate(err, site.Keys)
		case len(ownCfg.HostHeader) > 0:
			return site.Errorf("a section's header is 'Name: value', with no host before it")
		case set.Changed("max-pages") && f.crawlName != "":
			return site.Errorf("a site's own max-pages does not work with --crawl, since Redis counts pages by domain")
		}
		cfg.Sites[host] = &ownCfg
		if set.Changed("rate") || set.Changed("delay") || set.Changed("parallel") {
			cfg.Limits = append(cfg.Limits, limits.WithHost(host, limits.HostLimits{Rate: own.rate, Delay: own.delay, Parallel: ownCfg.Parallel}))
		}
		if set.Changed("max-pages") {
			cfg.HostMaxPages[host] = ownCfg.MaxPages
		}
		if set.Changed("max-bandwidth") {
			cfg.HostBandwidth[host] = ownCfg.MaxBandwidth
		}
		if mode := own.render.mode; mode != "never" && (mode != "" || set.Changed("render-wait-for") || set.Changed("render-allow-post")) {
			f.siteRender[host] = own.render
		}
		if len(ownCfg.Header) > 0 {
			header := http.Header{}
			maps.Copy(header, cfg.HostHeader[host])
			maps.Copy(header, ownCfg.Header)
			cfg.HostHeader[host] = header
		}
	}
	return nil
}
