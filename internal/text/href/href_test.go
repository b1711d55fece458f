package href

import (
	"math/rand/v2"
	"net/url"
	"reflect"
	"strings"
	"testing"

	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// checkAgreement reports whether the fast path was taken.
func checkAgreement(t *testing.T, base, ref string) bool {
	t.Helper()
	page, err := urls.Resolve("", base)
	if err != nil {
		return false
	}
	if _, err := urls.Resolve("", page.String()); err != nil {
		return false // respelling made it too long
	}
	b := NewBase(page)
	page.User = nil
	got, gotErr := b.Resolve(ref)
	want, wantErr := urls.Resolve(page.String(), ref)
	if !reflect.DeepEqual(got, want) || (gotErr == nil) != (wantErr == nil) {
		t.Fatalf("%q on %q = %v, %v; want %v, %v", ref, base, got, gotErr, want, wantErr)
	}
	if wantErr == nil {
		want.User = nil
		if text, host, err := b.ResolveString(ref); err != nil || text != want.String() || host != urls.Host(want) {
			t.Fatalf("%q on %q = %q on host %q, %v; want %v", ref, base, text, host, err, want)
		}
	}
	_, fast := b.plain(ref)
	return fast
}

func TestAgreesWithTheFullParser(t *testing.T) {
	bases := []string{"https://a.test", "http://a.test:81/x/y/z?q=/1/", "https://a.test//x//", "https://u:p@a.test/é/", "http://[::1]/a/b", "http://Bücher.test.:80"}
	starts := []string{"", "/", "/", "/", "/", "https://a.test", "https://a.test/", "http://a.test:81/", "//", "../", "./", "?", "http://", "https://", "https://b.test", "http://127.0.0.1", "HTTP://", "http:"}
	pieces := strings.Fields(`a b c.html / / / . .. ../ ./ % %2e %2E %41 %zz ? # : :80 :443 :0 :080 :8080 :99999 @ - -- xn-- 1 0x 256 A é \ ' | [ ^ ; = & * ! ( ~ + $ , _`)
	pieces = append(pieces, " ", "\n")
	random := rand.New(rand.NewPCG(1, 2))
	const runs = 20_000
	fast := 0
	for range runs {
		ref := starts[random.IntN(len(starts))]
		for range random.IntN(5) {
			ref += pieces[random.IntN(len(pieces))]
		}
		if checkAgreement(t, bases[random.IntN(len(bases))], ref) {
			fast++
		}
	}
	if fast < runs/10 {
		t.Errorf("only %d of %d references took the fast path", fast, runs)
	}
}

func TestAgreesAtTheLengthLimit(t *testing.T) {
	for extra := -20; extra <= 1; extra++ {
		checkAgreement(t, "https://a.test/", "/"+strings.Repeat("a", urls.MaxLength+extra))
	}
	checkAgreement(t, "https://a.test/", strings.Repeat("../", urls.MaxLength))
}

func TestCostCoversTheResult(t *testing.T) {
	b := NewBase(&url.URL{Scheme: "https", Host: "a.test", Path: "/long/folder/"})
	for _, ref := range []string{"x", "?q", "ééé", "https://b.test/a b"} {
		if u, err := b.Resolve(ref); err != nil || len(u.String()) > b.Cost(ref) {
			t.Errorf("%q: %v, %v costs %d", ref, u, err, b.Cost(ref))
		}
	}
}

func TestLongUserInfoIsCostly(t *testing.T) {
	for _, start := range []string{"https://", "//", "http:", `\\`} {
		if ref := start + strings.Repeat("@", 4000) + "a.test/@"; (Base{}).Cost(ref) < 100*len(ref) {
			t.Errorf("after %q it costs only %d", start, Base{}.Cost(ref))
		}
	}
}

func FuzzResolve(f *testing.F) {
	for _, ref := range []string{"../a.html?x=%41", "//b.test:8080/x", "http://127.0.0.1/", "?q", "/a/b", "https://a-b.c1.test"} {
		f.Add("https://a.test/x/y?z", ref)
	}
	f.Fuzz(func(t *testing.T, base, ref string) { checkAgreement(t, base, ref) })
}
