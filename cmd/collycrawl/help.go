package main

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"
)

// topics orders the flags in the help. One that is missing here is listed under "Other flags".
var topics = []struct{ title, flags string }{
	{"Settings", "config"},
	{"Checking", "json robots-file wait offline accept-status other-sites-time"},
	{"What to crawl", "urls no-parent include exclude subdomains max-depth max-pages no-sitemaps ignore-nofollow follow-actions skip-traps strip-param keep-param"},
	{"What to save", "out format select remove front-matter accept max-page-mib"},
	{"Pages that scripts build", "render browser browser-arg render-wait-for render-allow-post"},
	{"Resuming and refreshing", "state refresh prune accept-changes trust-freshness refresh-max-age"},
	{"Pace", "rate domain-rate delay parallel max-bandwidth adaptive-rate-limit max-crawl-delay max-retry-after retries give-up-after timeout"},
	{"Budgets", "max-time max-bytes"},
	{"Identity, robots.txt and opt-outs", "contact user-agent robots-agent robots-fail-open ignore-robots purpose respect-noindex no-respect-ai-optout observe-only"},
	{"Access and network", "header cookies ca-cert proxy https-only allow-private"},
	{"Signed requests", "sign-key sign-agent sign-form"},
	{"Several processes", "redis redis-prefix crawl delete-crawl"},
	{"Reporting", "fail-on-errors progress listen verbose quiet"},
}

// writeUsage is cobra's usage text, with the flags grouped by topic.
func writeUsage(cmd *cobra.Command) error {
	var out strings.Builder
	fmt.Fprintf(&out, "Usage:\n  %s\n", cmd.UseLine())
	if cmd.HasExample() {
		fmt.Fprintf(&out, "\nExamples:\n%s\n", cmd.Example)
	}
	if cmd.HasAvailableSubCommands() {
		fmt.Fprintln(&out, "\nAvailable Commands:")
	}
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() || sub.Name() == "help" {
			fmt.Fprintf(&out, "  %-*s %s\n", sub.NamePadding(), sub.Name(), sub.Short)
		}
	}
	var rest []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { rest = append(rest, flag.Name) })
	for _, topic := range topics {
		names := strings.Fields(topic.flags)
		writeFlags(&out, cmd, topic.title, names)
		rest = slices.DeleteFunc(rest, func(name string) bool { return slices.Contains(names, name) })
	}
	writeFlags(&out, cmd, "Other flags", rest)
	_, err := io.WriteString(cmd.OutOrStderr(), out.String())
	return err
}

// writeFlags lists those of the flags that cmd has.
func writeFlags(out io.Writer, cmd *cobra.Command, title string, names []string) {
	var group pflag.FlagSet // unsorted
	for _, name := range names {
		if flag := cmd.Flags().Lookup(name); flag != nil {
			group.AddFlag(flag)
		}
	}
	width, _, _ := term.GetSize(int(os.Stdout.Fd())) // 0 for a pipe, which wraps nothing
	if group.HasFlags() {
		fmt.Fprintf(out, "\n%s:\n%s", title, group.FlagUsagesWrapped(max(width, 0)))
	}
}
