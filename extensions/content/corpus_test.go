package content_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"

	"github.com/collycrawl/collycrawl/extensions/content"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

const (
	manual   = "/usr/share/doc/python3.11/html"
	articles = "../../../shared/articles"
)

var wholeManual = flag.Bool("whole-manual", false, "convert every page of Python's manual, not a sample")

func readFile(t testing.TB, path, what string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		testsite.Missing(t, what)
	}
	return data
}

func innerText(n *html.Node) string {
	var text strings.Builder
	for d := range n.Descendants() {
		if d.Type == html.TextNode {
			text.WriteString(d.Data)
		}
	}
	return text.String()
}

var fence = regexp.MustCompile("^([ >]*(?:(?:-|\\d+\\.) +)*)(```+)[^`]*$")

// fencedBlocks counts the code blocks in Markdown by their text, less the indent of lists and quotes.
func fencedBlocks(markdown string) map[string]int {
	blocks := map[string]int{}
	var opening, lines []string
	for line := range strings.SplitSeq(markdown, "\n") {
		if opening == nil {
			opening, lines = fence.FindStringSubmatch(line), nil
			continue
		}
		line = line[min(len(line), len(opening[1])):]
		if line == opening[2] {
			blocks[strings.Trim(strings.Join(lines, "\n"), "\n")]++
			opening = nil
		}
		lines = append(lines, line)
	}
	return blocks
}

var namedLanguage = regexp.MustCompile(`highlight-(\S+)`)

func attrOf(n *html.Node, key string) string {
	for _, a := range n.Attr {
		if a.Key == key {
			return a.Val
		}
	}
	return ""
}

func TestPythonsManualKeepsEveryCodeBlockAndNoSidebar(t *testing.T) {
	readFile(t, manual+"/index.html", "Debian's python3.11-doc")
	var paths []string
	err := fs.WalkDir(os.DirFS(manual), ".", func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".html") {
			paths = append(paths, path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	var pages, blocks, naming int
	for i, path := range paths {
		if i%40 != 0 && !*wholeManual {
			continue
		}
		page := string(readFile(t, filepath.Join(manual, path), path))
		doc, err := html.Parse(strings.NewReader(page))
		if err != nil {
			t.Fatal(err)
		}
		parsed := mustParse(t, page)
		markdown, text := parsed.Markdown(), parsed.Text()
		fenced := fencedBlocks(markdown)
		pages++
		languages := map[string]int{}
		for _, pre := range cascadia.MustCompile("pre").MatchAll(doc) {
			code := strings.Trim(innerText(pre), "\n")
			blocks++
			fenced[code]--
			if named := namedLanguage.FindStringSubmatch(attrOf(pre.Parent.Parent, "class")); named != nil && named[1] != "default" && named[1] != "none" {
				languages[named[1]]++
				naming++
			}
			if fenced[code] < 0 || !strings.Contains(text, code) {
				t.Errorf("%s lost or changed the code block %.80q", path, code)
			}
		}
		for language, want := range languages {
			if got := strings.Count(markdown, "```"+language+"\n"); got < want { // signatures may name it too
				t.Errorf("%s has %d fences for %s, want %d", path, got, language, want)
			}
		}
		body := innerText(cascadia.MustCompile("[role=main]").MatchFirst(doc))
		for _, phrase := range []string{"Previous topic", "Next topic", "This Page", "Report a Bug", "Show Source", "Table of Contents", "Navigation", "Quick search", "Please donate"} {
			if !strings.Contains(body, phrase) && strings.Contains(markdown+text, phrase) {
				t.Errorf("%s kept %q", path, phrase)
			}
		}
	}
	if naming == 0 {
		t.Error("no code block was checked")
	}
	t.Logf("%d pages, %d code blocks, of which %d name a language", pages, blocks, naming)
}

var word = regexp.MustCompile(`[\pL\pN_]+`)

func runsOfFourWords(text string) (runs map[string]int, total int) {
	runs = map[string]int{}
	words := word.FindAllString(text, -1)
	for i := 0; i+4 <= len(words); i++ {
		runs[strings.Join(words[i:i+4], " ")]++
		total++
	}
	return runs, total
}

func TestArticlesReachTheirScore(t *testing.T) {
	var truth map[string]struct{ ArticleBody string }
	if err := json.Unmarshal(readFile(t, articles+"/ground-truth.json", "../shared/articles"), &truth); err != nil {
		t.Fatal(err)
	}
	var precision, recall float64
	for _, name := range slices.Sorted(maps.Keys(truth)) {
		packed, err := gzip.NewReader(bytes.NewReader(readFile(t, articles+"/"+name+".html.gz", name)))
		if err != nil {
			t.Fatal(err)
		}
		page, err := io.ReadAll(packed)
		if err != nil {
			t.Fatal(err)
		}
		got, gotTotal := runsOfFourWords(mustParse(t, string(page)).Text())
		want, wantTotal := runsOfFourWords(truth[name].ArticleBody)
		var shared float64
		for run, n := range got {
			shared += float64(min(n, want[run]))
		}
		p, r := shared/float64(max(gotTotal, 1)), shared/float64(max(wantTotal, 1))
		t.Logf("%.8s: precision %.3f, recall %.3f", name, p, r)
		precision += p / float64(len(truth))
		recall += r / float64(len(truth))
	}
	f1 := 2 * precision * recall / (precision + recall)
	t.Logf("precision %.3f, recall %.3f, F1 %.3f", precision, recall, f1)
	if !(f1 >= 0.95) {
		t.Errorf("F1 = %.3f, want at least 0.95", f1)
	}
}

// BenchmarkConvert converts 50 KB of a manual, and the same at ten and a hundred times the size.
func BenchmarkConvert(b *testing.B) {
	page := readFile(b, manual+"/library/bisect.html", "Debian's python3.11-doc")
	bare := []byte(strings.NewReplacer(`role="main"`, "", `name="generator"`, "").Replace(string(page)))
	for _, times := range []int{1, 10, 100} {
		for name, page := range map[string][]byte{"landmark": bytes.Repeat(page, times), "none": bytes.Repeat(bare, times)} {
			b.Run(fmt.Sprintf("%s/x%d", name, times), func(b *testing.B) {
				b.SetBytes(int64(len(page)))
				b.ReportAllocs()
				for b.Loop() {
					if _, err := content.Parse(page, htmlType, pageURL); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
