package optout

import (
	"strings"
	"testing"
)

var trainer = Policy{Purposes: []Purpose{AITrain}}

// Lines of robots.txt, and what they tell a trainer about /docs/é.html?v=2.
const preferencePath = "/docs/%C3%A9.html?v=2"

var contentSignalCases = map[string]string{
	"search=yes,ai-train=no,use=reference":  "search=yes ai-train=no! use=reference",
	"Search = NO ; AI-Train = No":           "search=no ai-train=no!",
	"ai-input=no":                           "ai-input=no",
	"ai-train=maybe, colour=no, use=no":     "",
	"ai-train, ai-training=no":              "",
	"ai-train=no, ai-train=yes":             "ai-train=no!",
	"ai-train=no\nai-train=yes":             "ai-train=no!",
	"ai-train=yes\nai-train=no":             "ai-train=no!",
	"use=full\nuse=immediate\nuse=full":     "use=immediate",
	"/docs/ ai-train=yes\nai-train=no":      "ai-train=yes",
	"/ ai-train=no\n/docs/\tai-train=yes":   "ai-train=yes",
	"/docs/ search=yes\nai-train=no":        "search=yes ai-train=no!",
	"/blog/ ai-train=no\n/DOCS ai-train=no": "",
	"/*.html?v=2$ ai-train=no":              "ai-train=no!",
	"/docs/é ai-train=no":                   "ai-train=no!",
	"/docs/":                                "",
}

var contentUsageCases = map[string]string{
	"train-ai=n, search=y":                "search=y train-ai=n!",
	"ai-use=n,search=n":                   "search=n ai-use=n",
	"train-ai=no":                         "",
	`train-ai="n"`:                        "",
	"train-ai":                            "",
	"train-ai=N":                          "",
	"train-ai=(n)":                        "",
	"train-ai=n, train-ai=y":              "train-ai=y",
	"train-ai=n, train-ai=?1":             "",
	"train-ai=n;since=2026; why=\"a, b\"": "train-ai=n!",
	`x="\", train-ai=n"`:                  "",
	"a=(1 2.5 :aGk=:);p, b=?0\t,\tc=@1, train-ai=n":  "train-ai=n!",
	"train-ai=n, Search=y":                           "",
	"train-ai=n,":                                    "",
	"train-ai = n":                                   "",
	"train-ai=n search=y":                            "",
	"train-ai=y\ntrain-ai=n\ntrain-ai=y":             "train-ai=n!",
	"Broken\ntrain-ai=n":                             "train-ai=n!",
	"train-ai=n\n/docs/ train-ai=y":                  "train-ai=y",
	"/docs/\tsearch=y\ntrain-ai=n":                   "search=y",
	"/docs/ search=y\n/docs/ train-ai=n\n/ ai-use=n": "search=y train-ai=n!",
	"/open/ train-ai=y\ntrain-ai=n":                  "train-ai=n!",
	"train-ai=n\n/docs/":                             "",
}

func expectValues(t *testing.T, input string, got Signals, name, values string) {
	t.Helper()
	var want Signals
	for word := range strings.FieldsSeq(values) {
		value, skips := strings.CutSuffix(word, "!")
		want = append(want, Signal{name, value, SourceRobots, skips})
	}
	expect(t, input, got, brief(want))
}

func TestContentSignalInRobots(t *testing.T) {
	for lines, want := range contentSignalCases {
		site := Site{Path: preferencePath, ContentSignals: strings.Split(lines, "\n")}
		expectValues(t, lines, trainer.BeforeRequest(site), ContentSignal, want)
	}
}

func TestContentUsageInRobots(t *testing.T) {
	for lines, want := range contentUsageCases {
		site := Site{Path: preferencePath, ContentUsage: strings.Split(lines, "\n")}
		expectValues(t, lines, trainer.BeforeRequest(site), ContentUsage, want)
	}
}

func TestARefusalSkipsOnlyItsOwnPurpose(t *testing.T) {
	for line, refused := range map[string]Purpose{
		"Content-Signal: search=no": Search, "Content-Signal: ai-input=no": AIInput, "Content-Signal: ai-train=no": AITrain,
		"Content-Usage: search=n": Search, "Content-Usage: ai-use=n": AIInput, "Content-Usage: train-ai=n": AITrain,
	} {
		for _, purpose := range []Purpose{"", Search, AIInput, AITrain} {
			signals := Policy{Purposes: []Purpose{purpose}, IgnoreAI: true}.Page(Site{}, headerOf(line), nil)
			if _, skips := signals.Skip(); len(signals) != 1 || skips != (purpose == refused) {
				t.Errorf("%q for %q: %s", line, purpose, brief(signals))
			}
		}
	}
}

func TestAYesLiftsNoRefusalFromElsewhere(t *testing.T) {
	site := Site{Path: "/", ContentSignals: []string{"ai-train=no"}, ContentUsage: []string{"train-ai=y"}}
	header := headerOf("Content-Signal: ai-train=yes", "Content-Usage: train-ai=y", "Content-Usage: train-ai=n")
	expect(t, "robots.txt and header", trainer.Page(site, header, nil),
		"content-signal[ai-train=no]@robots.txt! content-usage[train-ai=y]@robots.txt "+
			"content-signal[ai-train=yes]@header content-usage[train-ai=n]@header!")
}

func FuzzPreferences(f *testing.F) {
	for _, cases := range []map[string]string{contentSignalCases, contentUsageCases} {
		for lines := range cases {
			f.Add(lines, preferencePath)
		}
	}
	f.Fuzz(func(t *testing.T, text, path string) {
		lines := strings.Split(text, "\n")
		for _, signal := range trainer.BeforeRequest(Site{Path: path, ContentSignals: lines, ContentUsage: lines}) {
			if refusal := signal.Value == "ai-train=no" || signal.Value == "train-ai=n"; signal.Skips != refusal {
				t.Errorf("%v: Skips is %v", signal, signal.Skips)
			}
			if key, _, _ := strings.Cut(signal.Value, "="); !strings.Contains(strings.ToLower(text), key) {
				t.Errorf("%v is not in the input", signal)
			}
		}
		if answers[parseContentSignal(text + ", ai-train=no")[useAITrain]] != "no" {
			t.Error("a last Content-Signal refusal was lost")
		}
		if parseContentUsage(text) != (preferences{}) && answers[parseContentUsage(text + ", train-ai=n")[useAITrain]] != "n" {
			t.Error("a last Content-Usage refusal was lost")
		}
	})
}
