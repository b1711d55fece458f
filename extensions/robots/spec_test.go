package robots_test

import (
	"encoding/json"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"testing"

	"github.com/collycrawl/collycrawl/extensions/robots"
)

// The correctness set of google/robotstxt-spec-test, kept outside the repository.
const specCases = "../../../shared/robots-spec/cases.jsonl"

func TestSpecChecks(t *testing.T) {
	cases, err := os.Open(specCases)
	if errors.Is(err, fs.ErrNotExist) && os.Getenv("COLLYCRAWL_TEST_ALL") != "1" {
		t.Skipf("%s is absent", specCases)
	}
	if err != nil {
		t.Fatal(err)
	}
	defer cases.Close()
	count := 0
	for decoder := json.NewDecoder(cases); decoder.More(); {
		var c struct {
			Name   string
			Robots []byte `json:"robots_base64"`
			Checks []struct {
				URL, Agent string
				Allowed    bool
			}
		}
		if err := decoder.Decode(&c); err != nil {
			t.Fatal(err)
		}
		client, _ := clientFor(answer(http.StatusOK, string(c.Robots)))
		for _, check := range c.Checks {
			count++
			client.UserAgent = check.Agent
			if v := client.Check(t.Context(), check.URL); v.Err != nil || (v.Decision == robots.Allowed) != check.Allowed {
				t.Errorf("%s: %+v gave %+v", c.Name, check, v)
			}
		}
	}
	if count != 121 {
		t.Errorf("ran %d checks, want 121", count)
	}
}
