//go:build linux

package realsite_test

import (
	"errors"
	"maps"
	"strings"
	"testing"

	"github.com/collycrawl/collycrawl/internal/testsite"
	"github.com/collycrawl/collycrawl/internal/testsite/realsite"
)

func newServer(t *testing.T, program string) *realsite.Server {
	s, err := realsite.New(program, realsite.Texts)
	if errors.Is(err, realsite.ErrMissing) {
		testsite.Missing(t, err.Error())
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func TestARefreshBehindNginxAndApacheDownloadsFourPages(t *testing.T) {
	t.Parallel()
	for program, serve := range map[string]func(*realsite.Server, string) error{
		realsite.NginxProgram: (*realsite.Server).Nginx, realsite.ApacheProgram: (*realsite.Server).Apache,
	} {
		got, err := newServer(t, program).RefreshManual(t.Context(), serve, "tutorial")
		if err != nil || !maps.Equal(got.Named, got.Want) || got.Downloaded != 4 || got.URLs < 17 {
			t.Errorf("%s: %+v, %v", program, got, err)
		}
	}
}

func TestApachesListingIsReadWholeWithoutItsSortOrders(t *testing.T) {
	t.Parallel()
	s := newServer(t, realsite.ApacheProgram)
	if err := s.Apache(realsite.Texts); err != nil {
		t.Fatal(err)
	}
	records, err := s.Crawl(t.Context(), "/", "--skip-traps")
	files := 0
	for _, record := range records {
		if record.Outcome == "read" && strings.HasSuffix(record.URL, ".txt") {
			files++
		}
	}
	if err != nil || files != 497 || len(records) > 533 { // robots.txt and the sitemap make 535
		t.Errorf("%d files in %d requests, %v", files, len(records), err)
	}
}
