package crawler

import (
	"cmp"
	"encoding/json"

	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/progress"
)

const (
	stageRequeuing = "requeuing"
	stageRunning   = "running"
)

// round is one refresh of a state, however many runs it takes.
type round struct {
	Number int `json:"number"`
	// Stage is empty once it has run to its end.
	Stage string `json:"stage,omitempty"`
}

// lastEnd is how a job ended in the round before. It is the job's Data.
type lastEnd struct {
	Outcome  progress.Outcome `json:"outcome"`
	Reason   string           `json:"reason,omitempty"`
	FinalURL string           `json:"final_url,omitempty"`
}

// lastEndOf has no Outcome for a job that is new.
func lastEndOf(p *page) (last lastEnd) {
	if p.Data != nil {
		_ = json.Unmarshal(p.Data, &last)
	}
	return last
}

// beginRound goes on with a refresh that was cut short, or begins one if the user asks for it.
func (c *Crawler) beginRound() error {
	if err := loadNote(c, topicRefresh, noteRound, "the last refresh", &c.round); err != nil {
		return err
	}
	if c.round.Stage == "" && c.cfg.Refresh {
		c.round.Number++
		if err := c.setStage(stageRequeuing); err != nil {
			return err
		}
	}
	c.refreshing = c.round.Stage != ""
	if c.round.Stage != stageRequeuing {
		return nil
	}
	err := c.state.Requeue(func(r frontier.Result) []byte {
		data, _ := json.Marshal(lastEnd{r.Outcome, r.Reason, r.FinalURL})
		return data
	})
	if err := cmp.Or(err, c.state.DeleteNotes(topicListings), c.state.DeleteNotes(topicDropped), c.state.DeleteNotes(topicCounts)); err != nil {
		return err
	}
	return c.setStage(stageRunning)
}

func (c *Crawler) setStage(stage string) error {
	c.round.Stage = stage
	note, _ := json.Marshal(c.round)
	return cmp.Or(c.state.PutNote(topicRefresh, noteRound, note), c.state.Sync())
}
