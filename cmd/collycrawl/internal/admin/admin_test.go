package admin_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/admin"
	"github.com/collycrawl/collycrawl/progress"
)

const (
	route  = "/admin/crawl-enqueue"
	oneURL = `{"urls":["a.test/x"]}`
)

// crawl accepts the URLs of a.test.
type crawl struct {
	accepted []string
	syncErr  error
}

func (c *crawl) Stats() progress.Stats { return progress.Stats{} }
func (c *crawl) Sync() error           { return c.syncErr }

func (c *crawl) Offer(u *url.URL, bulk bool) string {
	if u.Host != "a.test" {
		return progress.OutOfScope
	}
	c.accepted = append(c.accepted, fmt.Sprint(u, " bulk=", bulk))
	return ""
}

func post(handler http.Handler, target, authorization, body string) (status int, reply string) {
	req, w := httptest.NewRequest(http.MethodPost, target, strings.NewReader(body)), httptest.NewRecorder()
	req.Header.Set("Authorization", authorization)
	handler.ServeHTTP(w, req)
	return w.Code, strings.TrimSpace(w.Body.String())
}

func TestEnqueueExistsOnlyWithATokenAndNeedsIt(t *testing.T) {
	for _, c := range []struct {
		token, authorization string
		want                 int
	}{
		{"", "", 404}, {"", "Bearer ", 404},
		{"key", "", 401}, {"key", "Bearer ", 401}, {"key", "Bearer ke", 401}, {"key", "Bearer keys", 401}, {"key", "Basic key", 401},
		{"key", "Bearer key", 200}, {"key", "bearer key", 200}, {"key\r\n", "Bearer key", 200}, {" ", "Bearer ", 404},
	} {
		var running crawl
		status, _ := post(admin.Handler(&running, c.token, nil), route, c.authorization, oneURL)
		if status != c.want || len(running.accepted) > 0 != (c.want == 200) {
			t.Errorf("%+v: got %d, accepted %v", c, status, running.accepted)
		}
	}
}

func TestTheLaneIsDiscoveredUnlessTheBodyOrTheQuerySaysBulk(t *testing.T) {
	for _, c := range []struct {
		query, body string
		bulk        bool
	}{
		{"", oneURL, false}, {"", "\ufeff" + oneURL + "\r\n", false}, {"?lane=bulk", oneURL, true},
		{"", `{"urls":["a.test/x"],"lane":" Bulk"}`, true}, {"?lane=bulk", `{"urls":["a.test/x"],"lane":"discovered"}`, false},
	} {
		var running crawl
		post(admin.Handler(&running, "key", nil), route+c.query, "Bearer key", c.body)
		if !slices.Equal(running.accepted, []string{fmt.Sprint("https://a.test/x bulk=", c.bulk)}) {
			t.Errorf("%+v: accepted %v", c, running.accepted)
		}
	}
}

func TestTheReplySaysWhyEachOtherURLWasDropped(t *testing.T) {
	_, got := post(admin.Handler(&crawl{}, "key", nil), route, "Bearer key", `{"urls":["a.test","http://me:pw@b.test/","ftp://me:pw@a.test/"]}`)
	want := `{"accepted":1,"lane":"discovered","dropped":[{"index":1,"url":"http://b.test/","reason":"out-of-scope"},` +
		`{"index":2,"reason":"invalid","error":"\"ftp://me:xxxxx@a.test/\": only http and https URLs can be crawled"}]}`
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestABadBodyIsRefusedWholeWithItsCause(t *testing.T) {
	for _, c := range []struct {
		body   string
		status int
		want   string
	}{
		{"", 400, "want {"},
		{"a.test/x", 400, "invalid character"},
		{`{"url":"a.test/x"}`, 400, "unknown field"},
		{`{"urls":[]}`, 400, "0 entries"},
		{`{"urls":["a.test/x"],"lane":"fast"}`, 400, "fast"},
		{oneURL + oneURL, 400, "more than one"},
		{`{"urls":[` + strings.Repeat(`"a.test",`, 10_000) + `"a.test"]}`, 400, "10001 entries"},
		{`{"urls":["` + strings.Repeat("a", 4<<20) + `"]}`, 413, "is over"},
	} {
		var running crawl
		status, reply := post(admin.Handler(&running, "key", nil), route, "Bearer key", c.body)
		if status != c.status || !strings.Contains(reply, c.want) || running.accepted != nil {
			t.Errorf("%.40s: got %d %s, accepted %d", c.body, status, reply, len(running.accepted))
		}
	}
}

func TestURLsThatCouldNotBeSavedAreNotCalledAccepted(t *testing.T) {
	status, reply := post(admin.Handler(&crawl{syncErr: errors.New("disk full")}, "key", nil), route, "Bearer key", oneURL)
	if status != 500 || reply != `{"error":"disk full"}` {
		t.Errorf("got %d %s", status, reply)
	}
}

func TestABarePortMeansLoopback(t *testing.T) {
	for given, want := range map[string]string{
		"9090": "127.0.0.1:9090", ":9090": "127.0.0.1:9090", "0.0.0.0:80": "0.0.0.0:80", "[::1]:0": "[::1]:0",
		"localhost": "", "70000": "", "a:b:1": "", "http://localhost:80": "",
	} {
		if got, err := admin.Address(given); got != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %q, %v", given, got, err)
		}
	}
}
