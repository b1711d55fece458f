package optout

import (
	"strings"
	"testing"
)

var directiveCases = map[string]string{
	"":                                "",
	"all":                             "",
	"index, follow, noimageindex":     "",
	"noai":                            "noai",
	"NoAI,NOIMAGEAI":                  "noai noimageai",
	"noai, noai":                      "noai",
	"none":                            "noindex nofollow",
	"noai noindex;nofollow":           "noai noindex nofollow",
	`"noai"`:                          "noai",
	"noindex,\u00a0noai.":             "noai noindex",
	"noindex/nofollow":                "noindex nofollow",
	"noaim, xnoai, no-ai, noai-later": "",

	"mybot: noai":                 "noai",
	"MYBOT : noai":                "noai",
	"MyBot/1.0: noai":             "noai",
	"*: noai":                     "noai",
	"bot: noai":                   "",
	"mybot2:noai":                 "",
	"360Spider: noai":             "",
	"archive.org_bot: noai":       "",
	"Sogou web spider: noai":      "",
	"otherbot/2.1: noindex, noai": "",
	"noai, abot: noindex, nofollow, bbot: none":        "noai",
	"abot: noai, mybot: noindex, nofollow, bbot: noai": "noindex nofollow",
	"abot: max-snippet: 5, noai":                       "",
	"mybot: max-snippet: 5, noai":                      "noai",

	"max-image-preview:none":                                     "",
	"max-image-preview : none, noai":                             "noai",
	"max-image-preview=none":                                     "",
	"max-image-preview:, none":                                   "noindex nofollow",
	"max-snippet:-1, max-video-preview:0, noai":                  "noai",
	"max-novelty:-1, noai":                                       "noai",
	"unavailable_after: Friday, 25-Jun-27 15:00:00 PST, noai":    "noai",
	"unavailable_after: Fri, 25 Jun 2027 15:00 GMT+01:00, noai":  "noai",
	"unavailable_after: 2027-06-25T15:00:00+02:00, noai":         "noai",
	"unavailable_after: 2027-06-25T15:00:00Z, otherbot: noindex": "",
	"see https://example.com/terms, noai":                        "noai",
}

func TestDirectivesReadAlikeInHeaderAndMeta(t *testing.T) {
	for line, names := range directiveCases {
		want := func(source string) string {
			var signals Signals
			for name := range strings.FieldsSeq(names) {
				signals = append(signals, Signal{Name: name, Source: source, Skips: strings.HasSuffix(name, "ai")})
			}
			return brief(signals)
		}
		expect(t, line, myBot.Page(Site{}, htmlHeader("X-Robots-Tag: "+line), nil), want(SourceHeader))
		expect(t, line, myBot.Page(Site{}, htmlHeader(), []byte("<meta name=robots content='"+line+"'>")), want(SourceMeta))
	}
}

func TestEachHeaderLineStartsUnscoped(t *testing.T) {
	header := headerOf("X-Robots-Tag: otherbot: noindex", "X-Robots-Tag: noai", "X-Robots-Tag: second: nofollow, noai")
	policy := Policy{Agents: []string{"first", "second"}}
	expect(t, "three lines", policy.Page(Site{}, header, nil), "noai@header! nofollow@header")
}

func FuzzDirectives(f *testing.F) {
	for line := range directiveCases {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		found := parseDirectives(line, myBot.Agents)
		if found&noAI != 0 && !strings.Contains(strings.ToLower(line), "noai") {
			t.Error("found a noai that is not there")
		}
		if parseDirectives("noai, "+line, myBot.Agents) != found|noAI {
			t.Error("a leading noai was lost, or changed the rest")
		}
		if parseDirectives(line+", mybot: noimageai", myBot.Agents)&noImageAI == 0 {
			t.Error("a directive scoped to us was lost")
		}
	})
}

func TestNoMLSkipsLikeNoAI(t *testing.T) {
	page := []byte(`<meta name="robots" content="index, NoML">`)
	expect(t, "a header", myBot.Page(Site{}, htmlHeader("X-Robots-Tag: mybot: noml"), nil), "noml@header!")
	expect(t, "another agent", myBot.Page(Site{}, htmlHeader("X-Robots-Tag: otherbot: noml"), nil), "")
	expect(t, "a meta tag", myBot.Page(Site{}, htmlHeader(), page), "noml@meta!")
	expect(t, "IgnoreAI", Policy{IgnoreAI: true}.Page(Site{}, htmlHeader(), page), "noml@meta")
}
