package content_test

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/collycrawl/collycrawl/extensions/content"
)

var trafilatura = flag.String("trafilatura", "", "the `folder` of the module go-trafilatura, whose labelled pages are then scored")

var (
	labelledField = regexp.MustCompile(`(?m)^\t\t(\w+): +`)
	goString      = regexp.MustCompile("\"(?:[^\"\\\\\n]|\\\\.)*\"|`[^`]*`")
)

// labelsOf reads the fields of one entry of the set's labels, which are Go source.
func labelsOf(t *testing.T, entry string) map[string][]string {
	labels := map[string][]string{}
	values := labelledField.Split(entry, -1)[1:]
	for i, field := range labelledField.FindAllStringSubmatch(entry, -1) {
		for _, quoted := range goString.FindAllString(values[i], -1) {
			text, err := strconv.Unquote(quoted)
			if err != nil {
				t.Fatal(err)
			}
			labels[field[1]] = append(labels[field[1]], text)
		}
	}
	return labels
}

func TestOrdinaryPagesReachTheirScore(t *testing.T) {
	if *trafilatura == "" {
		t.Skip("a measurement, which docs/content.md describes")
	}
	plain := func(text string) string {
		return strings.Join(strings.Fields(strings.ReplaceAll(text, "\u00AD", "")), " ")
	}
	var pages, empty, wanted, kept, clutter float64
	for entry := range strings.SplitSeq(string(readFile(t, *trafilatura+"/scripts/comparison/data.go", "the labels")), "\n\t},\n") {
		labels := labelsOf(t, entry)
		if labels["File"] == nil {
			continue
		}
		body, err := os.ReadFile(filepath.Join(*trafilatura, "test-files/comparison", labels["File"][0]))
		if err != nil {
			body = readFile(t, filepath.Join(*trafilatura, "test-files/mock", labels["File"][0]), labels["File"][0])
		}
		var text string
		if page, err := content.Parse(body, "text/html", pageURL); err == nil {
			text = plain(page.Text())
		}
		if pages++; text == "" {
			empty++
			t.Logf("%s has no text", labels["File"][0])
		}
		count := func(passages []string) (found float64) {
			for _, passage := range passages {
				if strings.Contains(text, plain(passage)) {
					found++
				}
			}
			return found
		}
		wanted, kept, clutter = wanted+float64(len(labels["With"])), kept+count(labels["With"]), clutter+count(labels["Without"])
	}
	recall, precision := kept/wanted, kept/(kept+clutter)
	t.Logf("%v pages, %v empty: recall %.4f, precision %.4f", pages, empty, recall, precision)
	if !(recall >= 0.94 && precision >= 0.84) {
		t.Error("want a recall of 0.94 and a precision of 0.84")
	}
}
