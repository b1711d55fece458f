package robots

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

// naiveMatch tries every length for every star.
func naiveMatch(pattern, path string) bool {
	switch {
	case pattern == "":
		return true
	case pattern == "$":
		return path == ""
	case pattern[0] == '*':
		return naiveMatch(pattern[1:], path) || path != "" && naiveMatch(pattern, path[1:])
	}
	return path != "" && path[0] == pattern[0] && naiveMatch(pattern[1:], path[1:])
}

// naiveVerdict reads lines as RFC 9309 words it, for the agent "a".
func naiveVerdict(lines []string, path string) (decision Decision, line int) {
	name := "*"
	for _, l := range lines {
		if l == "User-agent: a" {
			name = "a"
		}
	}
	decision = Allowed
	longest, ours, afterRule := 0, false, false
	for i, l := range lines {
		switch field, value, _ := strings.Cut(l, ": "); field {
		case "User-agent":
			ours, afterRule = value == name || ours && !afterRule, false
		case "Allow", "Disallow":
			afterRule = true
			wins := len(value) > longest || len(value) == longest && field == "Allow" && decision == Refused
			if ours && wins && naiveMatch(value, path) {
				longest, line = len(value), i+1
				decision = map[string]Decision{"Allow": Allowed, "Disallow": Refused}[field]
			}
		}
	}
	return decision, line
}

func TestAgreesWithANaiveReading(t *testing.T) {
	random := rand.New(rand.NewPCG(9309, 1))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	word := func(most int, alphabet ...string) (s string) {
		for range random.IntN(most + 1) {
			s += pick(alphabet...)
		}
		return s
	}
	refused := 0
	for range 1500 {
		var lines []string
		for range 16 {
			rule := pick("Allow: ", "Disallow: ") + pick("/", "/", "*") + word(3, "a", "b", ".", "/", "?", "*") + pick("", "", "$")
			agent := "User-agent: " + pick("a", "ab", "*")
			lines = append(lines, pick(rule, rule, rule, rule, agent, agent, pick("", "Crawl-delay: 1", "Disallow: ")))
		}
		f := Parse([]byte(strings.Join(lines, "\n")))
		for range 10 {
			path := "/" + word(5, "a", "b", ".", "/", "?")
			decision, line := naiveVerdict(lines, path)
			v := f.Test(strings.ReplaceAll(path, "a", pick("a", "%61")), "a")
			if v.Decision != decision || v.Line != line {
				t.Fatalf("%s is %v by line %d, want %v by line %d of\n%s", path, v.Decision, v.Line, decision, line, strings.Join(lines, "\n"))
			}
			if decision == Refused {
				refused++
			}
		}
	}
	if refused < 1500 {
		t.Errorf("only %d refusals: the cases are too easy", refused)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte("User-agent: a\nCrawl-delay: 1,5\n\nuser agent *\nDisallow: /*é$\nRequest-rate: 1/2m"), "/aé", "a/1")
	f.Add([]byte("<pre>User-agent: *<br>Allow: <b>/caf\xE9?%2f</b>\rSitemap: /s"), "/caf%E9?/", "Mozilla/5.0 (compatible; b)")
	f.Add([]byte("\xFF\xFEU\x00s\x00"), "", "")
	f.Fuzz(func(t *testing.T, data []byte, rawPath, userAgent string) {
		v := Parse(data).Test(rawPath, ProductToken(userAgent))
		if v.Decision == Unknown || v.CrawlDelay < 0 || (v.Rule == "") != (v.Line == 0) || v.Decision == Refused && v.Rule == "" {
			t.Fatalf("unsound verdict %+v", v)
		}
		if text := v.Rule + v.Group + v.Note; !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
			t.Fatalf("unsafe text %q", text)
		}
	})
}
