package main

import (
	"os"
	"strings"
	"testing"

	"github.com/collycrawl/collycrawl/internal/testsite"
)

func TestAMistakeGetsASuggestion(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("urls.txt", nil, 0o600))
	for line, want := range map[string]string{
		"--max-page 3": "--max-pages or --max-page-mib?", "--formt text": "did you mean --format?", "--output x": "did you mean --out?",
		"--depth=2": "did you mean --max-depth?", "check --jsno": "did you mean --json?", "--nonsense": "--nonsense (see",
		"chekc a.test": "did you mean check?", "dmeo": "did you mean demo?", "urls.txt": "--urls FILE",
		"--format md a.test": "html, markdown or text", "--select main a.test": "--select needs --format", "--format text --select [ a.test": "not a CSS selector",
		"--remove nav a.test": "--remove needs --format", "--format text --remove [ a.test": "--remove: ", "--front-matter a.test": "--front-matter needs --format",
	} {
		run(t, strings.Fields(line)...).exits(2, want)
	}
	s := serve(t, testsite.Routes{})
	run(t, "-o", "pages.jsonl", s.URL).exits(0, "makes a folder")
	equal(t, "a warning for a folder's name", strings.Contains(run(t, "-o", "example.com", s.URL).stderr.String(), "makes a folder"), false)
}

func TestHelpPutsEveryFlagUnderATopic(t *testing.T) {
	for _, command := range []string{"--help", "check --help", "demo --help"} {
		topical, other, _ := strings.Cut(run(t, strings.Fields(command)...).exits(0).stdout.String(), "Other flags:\n")
		holds(t, topical, "\nPace:\n      --rate N")
		for line := range strings.Lines(other) {
			if !strings.Contains(line, "--help") && !strings.Contains(line, "--version") {
				t.Errorf("%s: add this flag to topics: %s", command, line)
			}
		}
	}
}
