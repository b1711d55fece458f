// Command progress starts a crawler as a child process, and follows it by the
// progress lines on its standard error. The child is this program with -child:
//
//	go run ./examples/progress https://example.com/
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/progress"
)

func main() {
	isChild := flag.Bool("child", false, "crawl, and write progress lines")
	flag.Parse()
	if flag.NArg() != 1 {
		log.Fatal("usage: progress URL")
	}
	run := parent
	if *isChild {
		run = child
	}
	if err := run(flag.Arg(0)); err != nil {
		fmt.Println(err) // the parent passes on the child's standard output
		os.Exit(1)
	}
}

// child reads the start page and all that the site's sitemaps list.
func child(start string) error {
	c := colly.NewCollector(colly.UserAgent("progress-example/1.0"))
	crawl, err := extensions.Polite(c, extensions.WithProgress(os.Stderr))
	if err != nil {
		return err
	}
	if _, err := extensions.Sitemaps(c); err != nil {
		return err
	}
	return errors.Join(c.Visit(start), crawl.Close())
}

func parent(start string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	crawler := exec.Command(self, "-child", start)
	crawler.Stdout = os.Stdout
	stderr, err := crawler.StderrPipe()
	if err != nil {
		return err
	}
	if err := crawler.Start(); err != nil {
		return err
	}
	lines := progress.NewReader(stderr)
	for {
		line, err := lines.Next()
		switch {
		case errors.Is(err, io.EOF):
			return crawler.Wait()
		case err != nil:
			return errors.Join(err, crawler.Process.Kill())
		case line.Total == nil:
			fmt.Printf("%s: %d read\n", line.Phase, line.Read)
		default:
			fmt.Printf("%s: %d of %d read\n", line.Phase, line.Read, *line.Total)
		}
	}
}
