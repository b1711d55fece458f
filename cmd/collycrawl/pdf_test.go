package main

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/crawler"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

// These tests run on the real clock, since the PDF engine outlives each of them.

func pdfFile(mediaType string, file testsite.PDF) http.HandlerFunc {
	if file.Pages == nil {
		file.Pages = []string{testsite.Print(72, 700, "2*3 is 6")}
	}
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", mediaType)
		w.Header().Set("Etag", `"1"`)
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(file.String()))
	}
}

func crawlPDFs(t *testing.T, s *site, args ...string) map[string]crawler.Record {
	records := map[string]crawler.Record{}
	for _, record := range run(t, append(args, "--accept=pdf", "--rate=50", "--no-sitemaps", s.URL)...).exits(0).records() {
		records[strings.TrimPrefix(record.URL, s.URL)] = record
	}
	return records
}

func TestPDFsAreConvertedAndTheirLinksFollowed(t *testing.T) {
	t.Parallel()
	s := serve(t, testsite.Routes{
		"/":         testsite.Page("/scan", "/locked", "/damaged", "/a.pdf", "/download", "/program"),
		"/a.pdf":    pdfFile("application/pdf", testsite.PDF{Info: "/Title(Sums)", Links: []string{"/S/URI/URI(linked)"}}),
		"/linked":   testsite.HTML("<p>Found"),
		"/download": pdfFile("application/octet-stream", testsite.PDF{}),
		"/program":  testsite.Reply(200, "MZ\x00\x01", "Content-Type", "application/octet-stream"),
		"/scan":     pdfFile("application/pdf", testsite.PDF{Pages: []string{""}}),
		"/locked":   pdfFile("application/pdf", testsite.PDF{Trailer: testsite.Password}),
		"/damaged":  testsite.Reply(200, "%PDF-1.4\n1 0", "Content-Type", "application/pdf"),
	})
	got := crawlPDFs(t, s, "--format=text")
	equal(t, "title and text", got["/a.pdf"].Title+": "+got["/a.pdf"].Text, "Sums: 2*3 is 6\n")
	equal(t, "the link's source", got["/linked"].FoundOn, s.URL+"/a.pdf")
	equal(t, "a download", got["/download"].ContentType+": "+got["/download"].Text, "application/pdf: 2*3 is 6\n")
	equal(t, "another download", got["/program"].Reason, "content-type")
	for path, cause := range map[string]string{"/scan": "no text", "/locked": "password", "/damaged": "damaged"} {
		equal(t, path, got[path].Reason, "not-converted")
		holds(t, got[path].Error, cause)
	}

	out := t.TempDir()
	args := []string{"--format=markdown", "--front-matter", "--out", out, "--state", t.TempDir(), "--refresh"}
	name := crawlPDFs(t, s, args...)["/a.pdf"].File
	saved, err := os.ReadFile(filepath.Join(out, name))
	must(t, err)
	equal(t, "the file", filepath.Ext(name)+string(saved), ".md---\nurl: \""+s.URL+"/a.pdf\"\ntitle: \"Sums\"\n---\n\n# Sums\n\n2\\*3 is 6\n")
	got = crawlPDFs(t, s, args...)
	for _, path := range []string{"/a.pdf", "/download"} {
		equal(t, path+" again", got[path].Status, http.StatusNotModified)
		equal(t, path+" again", got[path].Change, "unchanged")
	}

	got = crawlPDFs(t, s, "--out", t.TempDir())
	equal(t, "unconverted", filepath.Ext(got["/download"].File)+got["/linked"].URL+got["/scan"].Reason, ".pdf")
}

func TestAPDFsOptOutsHoldInEveryFormat(t *testing.T) {
	t.Parallel()
	s := serve(t, testsite.Routes{
		"/":    testsite.Page("/xmp", "/header"),
		"/xmp": pdfFile("application/pdf", testsite.PDF{XMP: testsite.XMP(`tdm:reservation="1"`, "")}),
		"/header": func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("X-Robots-Tag", "noai")
			pdfFile("application/pdf", testsite.PDF{})(w, r)
		},
	})
	for _, format := range []string{"--format=html", "--format=text"} {
		observed := crawlPDFs(t, s, format, "--observe-only")["/xmp"]
		if _, wouldSkip := observed.Signals.Skip(); !wouldSkip || observed.Outcome != "read" {
			t.Errorf("%s --observe-only: %+v", format, observed)
		}
		args := []string{format, "--out", t.TempDir(), "--state", t.TempDir(), "--refresh", "--accept-changes"}
		equal(t, format+", ignored", crawlPDFs(t, s, append(args, "--no-respect-ai-optout")...)["/xmp"].Outcome, "read")
		got := crawlPDFs(t, s, args...)
		equal(t, format, got["/xmp"].Reason+"; "+got["/xmp"].Evidence, "tdm-reservation; tdm-reservation: 1 in XMP metadata")
		equal(t, format, got["/header"].Reason, "noai")
	}
}
