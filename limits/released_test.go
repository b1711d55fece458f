package limits_test

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/collycrawl/collycrawl/internal/testsite"
	"github.com/collycrawl/collycrawl/limits/internal/pace"
)

// Each file in testdata is what a release left in Redis: a key and its record on each line.
var releases = []string{"816cd77", "9a57d48"}

// releasedRecords returns them by name, and when the release began to write them.
func releasedRecords(t *testing.T, release string) (records map[string][]byte, begun time.Time) {
	dump, err := os.ReadFile("testdata/redis-" + release + ".txt")
	if err != nil {
		t.Fatal(err)
	}
	records = map[string][]byte{}
	for line := range strings.Lines(string(dump)) {
		name, record, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(line), "collycrawl:v1:"), " ")
		records[name] = []byte(record)
	}
	var roster pace.Roster
	if err := json.Unmarshal(records["/members"], &roster); err != nil {
		t.Fatal(err)
	}
	return records, time.UnixMicro(roster.Born)
}

func TestReleasedRecordsOpenWhole(t *testing.T) {
	// These told running processes which record to skip, and say nothing of a host.
	unused := regexp.MustCompile(`,"(sole|sole_until|joined)":[^,}]*`)
	for _, release := range releases {
		records, begun := releasedRecords(t, release)
		for name, data := range records {
			var record pace.Record = &pace.Host{}
			if name == "/members" {
				record = &pace.Roster{}
			} else if strings.HasPrefix(name, "/domain/") {
				record = &pace.Domain{}
			}
			err := pace.Decode(data, begun, record)
			if again, _ := json.Marshal(record); err != nil || string(again) != string(unused.ReplaceAll(data, nil)) {
				t.Errorf("%s wrote %s\nwhich opens as %s, %v", release, data, again, err)
			}
		}
	}
}

func TestReleasedRecordsStillBindTheirHosts(t *testing.T) {
	type wait struct {
		release, host string
		// Of three requests, the last leaves this long after the release began, and this long after the one before.
		last, gap time.Duration
	}
	waits := []wait{
		{"9a57d48", "www.held.test", 120200 * ms, 100 * ms},
		{"9a57d48", "sick.test", 3200 * ms, 100 * ms},
	}
	for _, release := range releases {
		waits = append(waits, wait{release, "held.test", 120400 * ms, 200 * ms},
			wait{release, "delayed.test", 90 * time.Second, 30 * time.Second}, wait{release, "quota.test", 90 * time.Second, 88900 * ms})
	}
	for _, c := range waits {
		bubble(t, c.release+" "+c.host, func(t *testing.T) {
			records, begun := releasedRecords(t, c.release)
			time.Sleep(time.Until(begun.Add(time.Second)))
			members, store := newFleet(t, 1, testsite.Page())
			synctest.Wait() // for its first beat
			records["/members"] = store.Record("/members")
			store.Replace(records)
			members[0].read(testsite.Numbered("http://"+c.host+"/", 3)...)
			got := members[0].Arrivals()
			// The stopped process may have a place in line, which takes up to 1.5 s to expire and be noticed.
			within(t, "the last request", got[2].At.Sub(begun), c.last-10*ms, c.last+1500*ms)
			within(t, "the last gap", got.Gaps()[1], c.gap, c.gap+20*ms)
		})
	}
}
