package optout

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestPolicyDecidesWhatSkips(t *testing.T) {
	const meta = "noai@meta noimageai@meta noindex@meta nofollow@meta tdm-reservation[1]@meta"
	page := []byte(`<meta name=robots content="noai, noimageai, none"><meta name=tdm-reservation content=1>`)
	for _, test := range []struct {
		policy Policy
		skips  string
	}{
		{Policy{}, "noai noimageai tdm-reservation"},
		{Policy{Purposes: []Purpose{AITrain}}, "noai noimageai tdm-reservation"},
		{Policy{RespectNoindex: true}, "noai noimageai noindex tdm-reservation"},
		{Policy{Purposes: []Purpose{Search}}, "noai noimageai noindex tdm-reservation"},
		{Policy{IgnoreAI: true}, ""},
		{Policy{IgnoreAI: true, RespectNoindex: true}, "noindex"},
	} {
		signals := test.policy.Page(Site{}, htmlHeader(), page)
		var skips []string
		for _, signal := range signals {
			if signal.Skips {
				skips = append(skips, signal.Name)
			}
		}
		if got := strings.Join(skips, " "); got != test.skips {
			t.Errorf("%+v skips on %q, want %q", test.policy, got, test.skips)
		}
		if got := strings.ReplaceAll(brief(signals), "!", ""); got != meta || !signals.NoFollow() {
			t.Errorf("%+v reports %s", test.policy, got)
		}
		if first, ok := signals.Skip(); ok != (skips != nil) || ok && first.Name != skips[0] {
			t.Errorf("%+v: Skip() = %v, %v", test.policy, first, ok)
		}
	}
}

func TestOnlyAIPurposesNeedTDMRep(t *testing.T) {
	for purpose, want := range map[Purpose]bool{"": false, Search: false, AIInput: true, AITrain: true} {
		if got := (Policy{Purposes: []Purpose{purpose}}).NeedsTDMRep(); got != want {
			t.Errorf("%q: NeedsTDMRep() = %v", purpose, got)
		}
	}
}

func TestParsePurpose(t *testing.T) {
	for name, want := range map[string]Purpose{"search": Search, "AI-Input": AIInput, "ai-train": AITrain} {
		if got, err := ParsePurpose(" " + name); got != want || err != nil {
			t.Errorf("ParsePurpose(%q) = %q, %v", name, got, err)
		}
	}
	const want = `unknown purpose "train": use search, ai-input or ai-train`
	if _, err := ParsePurpose("train"); err == nil || err.Error() != want {
		t.Errorf("error %v, want %s", err, want)
	}
}

func TestSignalAsTextAndJSON(t *testing.T) {
	for want, signal := range map[string]Signal{
		"noai in the X-Robots-Tag header":           {Name: NoAI, Source: SourceHeader},
		"noindex in a meta tag":                     {Name: NoIndex, Source: SourceMeta},
		"tdm-reservation: 1 in a response header":   {Name: TDMReservation, Value: "1", Source: SourceHeader},
		"content-signal: ai-train=no in robots.txt": {Name: ContentSignal, Value: "ai-train=no", Source: SourceRobots},
	} {
		if signal.String() != want {
			t.Errorf("got %q, want %q", signal, want)
		}
	}
	got, err := json.Marshal(Signals{{Name: NoFollow, Source: SourceMeta}, {TDMReservation, "1", SourceTDMRep, true}})
	const want = `[{"name":"nofollow","source":"meta"},{"name":"tdm-reservation","value":"1","source":"tdmrep.json","skips":true}]`
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestAFloodOfSignalsStaysShortAndClean(t *testing.T) {
	page := strings.Repeat(noAITag+"<meta name=tdm-policy content='\x1b[2J\n"+strings.Repeat("x", 999)+"'>", 500)
	signals := myBot.Page(Site{}, htmlHeader(), []byte(page))
	if len(signals) != 2 {
		t.Fatalf("got %d signals, want 2", len(signals))
	}
	if value := signals[1].Value; len([]rune(value)) != maxPolicyLength || strings.ContainsAny(value, "\x1b\n") {
		t.Errorf("tdm-policy is %q", value)
	}
}
