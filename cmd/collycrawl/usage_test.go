package main

import (
	"os"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/collycrawl/collycrawl/internal/testsite"
)

func TestWrongUsageIsExitTwoAndOneLineThatNamesIt(t *testing.T) {
	s := serve(t, testsite.Routes{})
	for line, want := range map[string]string{
		"--nonsense": "--nonsense", "-rate=5": "-r; a long flag takes two dashes", "--rate": "--rate", "--rate fast": `"fast" for "--rate"`,
		"--rate 0.5": "--delay", "--rate 51": "--rate 51", "--rate NaN": "--rate NaN", "--parallel 9": "--parallel 9", "--parallel 0": "--parallel 0",
		"--delay 2": "--delay", "--delay -1s": "--delay", "--timeout -1s": "--timeout", "--retries -1": "--retries",
		"--max-crawl-delay -1s": "--max-crawl-delay", "--max-retry-after -1s": "--max-retry-after", "--give-up-after -1s": "--give-up-after",
		"--max-pages -1": "--max-pages", "--max-depth -2": "--max-depth", "--max-page-mib 0": "--max-page-mib",
		"--include (": "--include", "--exclude *.zip": "--exclude", "--accept nonsense": `--accept: "nonsense"`, "--purpose fun": "--purpose",
		"--robots-agent a/1": "--robots-agent", "--contact me": "--contact", "--contact me@a.test --user-agent a": "--contact",
		"--header nonsense": "--header", "--header User-Agent:a": "--user-agent", "--proxy ftp://a.test": "--proxy",
		"--listen nowhere": "--listen", "--redis a.test": "--redis", "--urls no-such-file": "no-such-file", "--urls .": "--urls",
		"-q -v": "--quiet", "--https-only": "--https-only",
		"ftp://a.test/": `"ftp://a.test/"`, "chek": `"chek"`, "http://a.test:0/": `"http://a.test:0/"`, "ftp://a.test/@me": `"ftp://a.test/@me"`,
	} {
		args := append([]string{s.URL}, strings.Fields(line)...)
		o := run(t, args...).exits(2, want)
		equal(t, line+": lines", strings.Count(o.stdout.String()+o.stderr.String(), "\n"), 1)
		if line != "--rate" {
			events := run(t, append(args, "--progress")...).exits(2).events()
			holds(t, events[len(events)-1].Message, want)
		}
	}
	run(t).exits(2, "name a URL")
	run(t, "demo", "extra").exits(2, "extra")
	run(t, "--nonsense", "--progress=true").exits(2).events()
	runWithInput(t, "# nothing\n", "--urls", "-").exits(2, "holds no URL")
	equal(t, "requests", len(s.Arrivals()), 0)
}

func TestAMisplacedCredentialIsNotRepeatedInAnError(t *testing.T) {
	const withPassword = "http://me:s3cr3t@a.test/"
	for _, args := range [][]string{
		{"--rate", withPassword}, {"--delay", "me:s3cr3t@a.test"}, {"--quiet=" + withPassword}, {"demo", withPassword},
		{"--urls", withPassword}, {"--listen", withPassword}, {"--purpose", withPassword}, {"--robots-agent", withPassword},
		{"--urls", "https://s3cr3t@a.test/"}, {"--include", withPassword + "("}, {"check", "--robots-file", withPassword},
		{"--https-only", withPassword}, {"ftp://me:s3cr3t@a.test/"}, {"me:s3cr3t@a.test"}, {"http://me:s3cr3t@a.test:0/"},
		{"-ume:s3cr3t"}, {"-header=X-Key: s3cr3t"}, {"---header=X-Key: s3cr3t"}, {"--headers=X-Key: s3cr3t"},
		{"-H", "X-Key s3cr3t"}, {"-H", "X-Key:", "s3cr3t"}, {"-H", "X-Key: s3cr3t\n"},
		{"--proxy", "ftp://me:s3cr3t@a.test"}, {"--proxy", "http://s3cr3t:1/x@a.test"}, {"--redis", "redis://me:s3cr3t@a.test:x", "a.test"},
	} {
		if said := run(t, args...).exits(2).stderr.String(); strings.Contains(said, "s3cr3t") || strings.Contains(said, "name a URL") {
			t.Errorf("%q: %s", args, said)
		}
	}
}

func TestVersionAndHelpGoToStandardOutput(t *testing.T) {
	equal(t, "--version", run(t, "--version").exits(0).stdout.String(), "collycrawl "+version+"\n")
	holds(t, run(t, "--help").exits(0).stdout.String(), "Examples:\n  collycrawl demo", "--rate N", "Exit status", "check")
	holds(t, run(t, "check", "--help").exits(0).stdout.String(), "Examples:", "--robots-file")
}

func TestShellsCompleteCommandsFlagsAndValues(t *testing.T) {
	for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
		holds(t, run(t, "completion", shell).exits(0).stdout.String(), "collycrawl", "__complete")
	}
	for typed, want := range map[string]string{
		"ch": "check\t", "--max-p": "--max-pages\t", "check --robots-f": "--robots-file\t", "--purpose ": "ai-train\n",
		"demo --accept ": "pdf\n", "--rate ": ":4\n", "--state ": ":16\n",
	} {
		holds(t, run(t, strings.Split("__complete "+typed, " ")...).exits(0).stdout.String(), want)
	}
}

func TestTheManualNamesEveryFlag(t *testing.T) {
	manual, err := os.ReadFile("../../docs/command.md")
	must(t, err)
	root := new(app).command()
	for _, cmd := range append(root.Commands(), root) {
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if !strings.Contains(string(manual), "`--"+flag.Name) {
				t.Errorf("--%s is missing", flag.Name)
			}
		})
	}
}
