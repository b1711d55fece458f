package main

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/collycrawl/collycrawl/internal/testsite"
)

const fileSizeVariable = "COLLYCRAWL_TEST_FILE_SIZE"

// limitFileSize makes writes past a size fail, as they do on a full disk.
func limitFileSize() {
	if size, err := strconv.ParseUint(os.Getenv(fileSizeVariable), 10, 64); err == nil {
		if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: size, Max: size}); err != nil {
			panic(err)
		}
	}
}

func TestAFullDiskStopsTheCrawlAndDamagesNoState(t *testing.T) {
	t.Parallel()
	s := serve(t, testsite.Routes{
		"/": testsite.Page("/a", "/many"), "/many": testsite.Page(testsite.Numbered("/"+strings.Repeat("x", 7000), 40)...),
	})
	args := []string{"--rate", "50", "--state", t.TempDir(), s.URL}
	newProcess(t, args...).start(fileSizeVariable+"=1000").wait().exits(1, "cannot start the crawl's state", "file too large")
	full := newProcess(t, args...).start(fileSizeVariable+"=200000").wait().exits(1, "cannot save the crawl's state", "file too large")
	equal(t, "records until the disk was full", len(full.records()), 3)

	rest := run(t, args...).exits(0, "43 read")
	equal(t, "records after it", len(rest.records()), 41)
}

func TestAFullDiskLeavesNoPartOfAPageAndNoRecordOfIt(t *testing.T) {
	t.Parallel()
	s, dir := serve(t, testsite.Routes{"/": testsite.Text(strings.Repeat("x", 5000))}), t.TempDir()
	o := newProcess(t, "--out", dir, s.URL).start(fileSizeVariable+"=1000").wait().exits(1, "cannot save", "file too large")
	equal(t, "records", len(o.records()), 0)
	top, _ := filepath.Glob(dir + "/.*")
	below, _ := filepath.Glob(dir + "/*/*")
	equal(t, "files", len(top)+len(below), 0)
}

func TestAFullStandardOutputIsExitOneAndLosesNoURL(t *testing.T) {
	t.Parallel()
	args := []string{"--state", t.TempDir(), serve(t, testsite.Routes{}).URL}
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	must(t, err)
	defer full.Close()
	p := newProcess(t, args...)
	p.Stdout = full
	p.start().wait().exits(1, "cannot write the records", "no space left")
	equal(t, "records of the next run", len(run(t, args...).exits(0).records()), 1)
}
