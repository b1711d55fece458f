package optout

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const (
	reserveAll = `[{"location":"/","tdm-reservation":1}]`
	mixedRules = `[
		{"location": "/free/*.txt$", "tdm-reservation": 0, "tdm-policy": "https://example.com/unused"},
		{"location": "/paid/", "tdm-reservation": 1, "tdm-policy": "https://example.com/terms"},
		{"location": "/paid/sample", "tdm-reservation": 0},
		7, null, {"tdm-reservation": 0}, {"location": 5, "tdm-reservation": 0}, {"location": "/"},
		{"location": "/", "tdm-reservation": 2}, {"location": "/", "tdm-reservation": "yes"},
		{"location": "/café", "tdm-reservation": "1", "tdm-policy": 5},
		{"location": "/free/", "tdm-reservation": 1.0}
	]`
)

func TestTDMRepFirstMatchWins(t *testing.T) {
	const reserved = "tdm-reservation[1]@tdmrep.json!"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(mixedRules)
	if err != nil {
		t.Fatal(err)
	}
	decomposed := strings.ReplaceAll(mixedRules, "é", "e\u0301")
	for _, text := range []string{mixedRules, "\ufeff" + mixedRules, utf16, decomposed} {
		file := mustParseTDMRep(t, text)
		for path, want := range map[string]string{
			"/free/a.txt":     "tdm-reservation[0]@tdmrep.json",
			"/free/a.txt?x=1": reserved,
			"/paid/sample":    reserved + " tdm-policy[https://example.com/terms]@tdmrep.json",
			"/caf%C3%A9":      reserved,
			"/other":          "",
		} {
			expect(t, path, trainer.Page(Site{Path: path, TDMRep: file}, nil, nil), want)
		}
	}
}

func TestEachTDMCarrierOverridesTheLast(t *testing.T) {
	for _, test := range []struct{ file, header, meta, want string }{
		{"1", "", "", "[1]@tdmrep.json!"},
		{"1", "0", "", "[0]@header [1]@tdmrep.json"},
		{"0", "1", "", "[1]@header! [0]@tdmrep.json"},
		{"1", "1", "0", "[0]@meta [1]@header [1]@tdmrep.json"},
		{"0", "0", " 1 ", "[1]@meta! [0]@header [0]@tdmrep.json"},
		{"1", "yes", "2", "[1]@tdmrep.json!"},
		{"null", "10", "true", ""},
		{"null", "1, 0", "", "[1]@header!"},
	} {
		site := Site{Path: "/a", TDMRep: mustParseTDMRep(t, `[{"location":"/","tdm-reservation":`+test.file+`}]`)}
		page := `<meta name="TDM-Reservation" content="` + test.meta + `">`
		got := trainer.Page(site, htmlHeader("tdm-reservation: "+test.header), []byte(page))
		expect(t, test.file+"|"+test.header+"|"+test.meta, got, strings.ReplaceAll(test.want, "[", TDMReservation+"["))
	}
	header := htmlHeader("tdm-reservation: 1", "tdm-policy: /old")
	expect(t, "a policy alone", myBot.Page(Site{}, header, []byte(`<meta name=tdm-policy content="/new?a&amp;b">`)),
		"tdm-reservation[1]@header! tdm-policy[/new?a&b]@meta")
}

func TestTDMRepSkipsOnlyForAIPurposesAndAfterTheRequest(t *testing.T) {
	site := Site{Path: "/a", TDMRep: mustParseTDMRep(t, reserveAll)}
	for _, policy := range []Policy{{}, {Purposes: []Purpose{Search}}, {Purposes: []Purpose{AITrain}, IgnoreAI: true}} {
		expect(t, "no AI purpose, or ignored", policy.Page(site, nil, nil), "tdm-reservation[1]@tdmrep.json")
	}
	expect(t, "before the request", trainer.BeforeRequest(site), "")
}

func TestBrokenTDMRepNamesTheCause(t *testing.T) {
	atLimit := reserveAll + strings.Repeat(" ", maxTDMRepSize-len(reserveAll))
	mustParseTDMRep(t, atLimit)
	for text, want := range map[string]string{
		"":                 "not valid JSON",
		"<html>":           "not valid JSON at byte 1",
		`[{"location":`:    "not valid JSON",
		`{"location":"/"}`: "not a JSON array",
		"null":             "not a JSON array",
		atLimit + " ":      "limit of 512 KiB",
	} {
		if file, err := parseTDMRep([]byte(text)); file != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: error %v, want %q", text, err, want)
		}
	}
}

func FuzzTDMRep(f *testing.F) {
	f.Add([]byte(mixedRules), "/paid/a")
	f.Add([]byte(reserveAll), "/")
	f.Fuzz(func(t *testing.T, data []byte, path string) {
		file, err := parseTDMRep(data)
		if (file == nil) == (err == nil) {
			t.Fatalf("got %v with error %v", file, err)
		}
		for _, signal := range trainer.Page(Site{Path: path, TDMRep: file}, nil, nil) {
			if signal.Skips != (signal.Name == TDMReservation && signal.Value != "0") || strings.ContainsAny(signal.Value, "\n\x1b") {
				t.Errorf("got %#v", signal)
			}
		}
	})
}
