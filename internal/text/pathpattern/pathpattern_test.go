package pathpattern_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/collycrawl/collycrawl/internal/text/pathpattern"
)

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		pattern, path string
		want          bool
	}{
		{"", "/", false},
		{"/a", "/ab", true},
		{"/a", "/A", false},
		{"/$", "/", true},
		{"/$", "/$", false},
		{"/*a", "/ba", true},
		{"/a*c", "/x/abc", false},
		{"*.gif$", "/a.gif.gif", true},
		{"/*ab*b$", "/ab", false},
		{"/a$", "/ab", false},
		{"/a*$", "/ab", true},
		{"/a$b", "/a$b", true},
		{"/a%24", "/a$b", true},
		{"/a%2A", "/a*", true},
		{"/a%2A", "/ab", false},
		{"/é", "/%c3%a9", true},
		{"/%c3%a9", "/é", true},
		{"/%61%7e", "/a~", true},
		{"/a b|", "/a%20b%7C", true},
		{"/Special:Search", "/Special%3aSearch", true},
		{"/a%2Fb", "/a/b", false},
		{"/a/b", "/a%2fb", false},
		{"/a?b", "/a%3Fb", false},
		{"/?u=http://b", "/?u=http%3A%2F%2Fb", true},
		{"/?u=http%3A%2F%2Fb", "/?u=http://b", true},
		{"/?a=1&b", "/?a=1%26b", false},
		{"/*/cart", "/login?next=%2Fcart", false},
		{"/*/cart", "/login?next=/cart", true},
		{"/*%2F", "/login?next=%2f", true},
		{"/100%x", "/100%25x", true},
		{"/100%$", "/100%", true},
		{"/*%", "/a%20b", true},
		{"/*%2*", "/a%20b", true},
		{"/*%", "/ab", false},
		{"/%2541", "/A", false},
	} {
		if got := pathpattern.NewPattern(c.pattern).Match(pathpattern.NewPath(c.path)); got != c.want {
			t.Errorf("Match(%q, %q) = %v", c.pattern, c.path, got)
		}
		if got := pathpattern.NewPattern(c.pattern).Match(pathpattern.NewPath(c.path).Spent()); got != c.want {
			t.Errorf("with the budget spent, Match(%q, %q) = %v", c.pattern, c.path, got)
		}
	}
}

// Allocations stand for work here: each pattern that is compiled makes dozens.
func TestHostilePatternsAreNotAllCompiled(t *testing.T) {
	nearMiss, match := pathpattern.NewPattern("/*a*a*a*b"), pathpattern.NewPattern("/*b*a$")
	allocations := testing.AllocsPerRun(1, func() {
		path := pathpattern.NewPath("/b" + strings.Repeat("a", 8000))
		for range 20_000 {
			if nearMiss.Match(path) {
				t.Fatal("a near miss matched")
			}
		}
		if !match.Match(path) {
			t.Error("the pattern after the near misses did not match")
		}
	})
	if allocations > 5000 {
		t.Errorf("%v allocations", allocations)
	}
}

func FuzzMatch(f *testing.F) {
	f.Add("/*a*b$", "/aab")
	f.Add("/é?u=%2f*%", "/%C3%A9?u=/%20")
	f.Fuzz(func(t *testing.T, rawPattern, rawPath string) {
		pattern, path := pathpattern.NewPattern(rawPattern), pathpattern.NewPath(rawPath)
		if pattern == "" || len(pattern) > 500 {
			return
		}
		if strings.ContainsFunc(string(pattern), func(r rune) bool { return r <= ' ' || r > '~' || r == '#' || r == '^' }) {
			t.Fatalf("%q is not in normal form", pattern)
		}
		if again := pathpattern.NewPattern(string(pattern)); again != pattern {
			t.Fatalf("%q became %q", pattern, again)
		}
		expression := "^" + strings.NewReplacer(`\*`, ".*", `\$`, "$").Replace(regexp.QuoteMeta(string(pattern)))
		want := regexp.MustCompile(expression).MatchString(path.For(pattern))
		if got, linear := pattern.Match(path), pattern.Match(path.Spent()); got != want || linear != want {
			t.Fatalf("%q on %q gave %v, and %v with the budget spent", pattern, rawPath, got, linear)
		}
	})
}
