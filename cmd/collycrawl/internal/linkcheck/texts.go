package linkcheck

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/collycrawl/collycrawl/internal/text/safetext"
)

// texts keeps the texts of links in a temporary file, since only the end of a check shows which few the report needs.
type texts struct {
	file *os.File
	out  *bufio.Writer
}

// linkID names a link by the numbers of its target and its page.
type linkID struct{ target, page int }

func newTexts() (texts, error) {
	file, err := os.CreateTemp("", "collycrawl-links-")
	if err != nil {
		return texts{}, err
	}
	_ = os.Remove(file.Name()) // where the system allows that, not even a kill leaves it behind
	return texts{file, bufio.NewWriter(file)}, nil
}

// add leaves an error to read.
func (t texts) add(id linkID, text string) {
	text = safetext.Clean(strings.Join(strings.Fields(text), " "), maxText)
	fmt.Fprintf(t.out, "%d %d %s\n", id.target, id.page, text)
}

// read returns the texts of the links to the wanted targets.
func (t texts) read(wanted map[int]bool) (map[linkID]string, error) {
	err, found := t.out.Flush(), map[linkID]string{}
	lines := bufio.NewScanner(io.NewSectionReader(t.file, 0, 1<<62))
	for lines.Scan() {
		number, rest, _ := strings.Cut(lines.Text(), " ")
		if target, _ := strconv.Atoi(number); wanted[target] {
			number, text, _ := strings.Cut(rest, " ")
			page, _ := strconv.Atoi(number)
			found[linkID{target, page}] = text
		}
	}
	return found, cmp.Or(err, lines.Err())
}

func (t texts) close() {
	_ = t.file.Close()
	_ = os.Remove(t.file.Name())
}
