package urllist

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestATablesURLColumnIsRead(t *testing.T) {
	for _, tc := range []struct{ name, table, want string }{
		{"commas", "id,Page URL,title\n1,https://a.test/1,One\n2,\"https://a.test/2,3\",\"Two, three\"", "/1 /2,3"},
		{"semicolons", "\ufeffsep=;\r\nurl;price, EUR\r\na.test/1;1,50\r\na.test/2;2,50\r\n", "/1 /2"},
		{"tabs and CR", "title\turl\rOne\ta.test/1\r\ta.test/2", "/1 /2"},
		{"bars", "url | title\na.test/1 | One", "/1"},
		{"a title above", "Pages, March\n\n,,\n#,url,seen\n1,a.test/1,2026-03-01\n,,\n# a note\n2,a.test/2,", "/1 /2"},
		{"no header", "1,a.test/1\n2,a.test/2", "/1 /2"},
		{"no header, tabs", "a.test/1\tOne\na.test/2\tTwo", "/1 /2"},
		{"a cell of two lines", "note,url\n\"one\nb.test/x\",a.test/1\nx,", "/1 !4"},
		{"stray quotes", "title,url\n5\" disk,a.test/1\nTwo,a.test/2", "/1 /2"},
		{"file names", "file,url\nreport.pdf,https://a.test/1", "/1"},
		{"bare hosts", "rank,domain\n1,a.test\n2,b.test", "/ /"},
		{"a URL among notes", "url,note\na.test/1,new\na.test/2,b.test/x\na.test/3,old", "/1 /2 /3"},
		{"bad rows", "url,title\na.test/1,One\nn/a,Two\na.test/3,4,Three\na.test/5,Five", "/1 !3 !4 /5"},
		{"a bad first row", "url,title\nn/a,One\na.test/2,Two", "!2 /2"},
		{"a list with a title", "Pages, March\na.test/1\na.test/2", "!1 /1 /2"},
		{"a list with a comment", "# pages, all\na.test/1,2\na.test/3,4", "/1,2 /3,4"},
	} {
		if got, err := readAll(strings.NewReader(tc.table)); err != nil || got != tc.want {
			t.Errorf("%s: got %q, %v; want %q", tc.name, got, err, tc.want)
		}
	}
}

func TestAnUnclearTableGivesNoURL(t *testing.T) {
	many := strings.Repeat("a.test/1,\n", maxLine/5)
	for table, cause := range map[string]string{
		"from,to\na.test/1,a.test/2":                              `column 1 ("from") and column 2 ("to")`,
		"site,logo\na.test,https://b.test/logo.png":               `column 1 ("site") and column 2 ("logo")`,
		"url,moved to\n" + many + "a.test/2,a.test/3":             "more than one column",
		"url,title\na.test/1,One\na.test/2,\"Two\na.test/3,":      "line 3",
		"url" + strings.Repeat(",x", maxColumns) + "\na.test/1,x": "16384 columns",
	} {
		if got, err := readAll(strings.NewReader(table)); got != "" || err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.40q: got %.40q, %v; want %s", table, got, err, cause)
		}
	}
	cut := io.MultiReader(strings.NewReader("url,title\na.test/1,One\n"), iotest.ErrReader(io.ErrClosedPipe))
	if got, err := readAll(cut); got != "" || !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("a failed read: got %q, %v", got, err)
	}
}
