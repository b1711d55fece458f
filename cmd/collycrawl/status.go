package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/crawler"
)

const (
	exitOK          = 0
	exitFailed      = 1
	exitUsage       = 2
	exitURLsFailed  = 3
	exitHeld        = 4
	exitBudget      = 5
	exitInterrupted = 130
)

// ending is a crawl that ran as it should, and whose result calls for a status other than exitOK.
type ending struct {
	status int
	error
}

// verdict returns the ending that a crawl's summary calls for, or nil. The first case that applies wins.
func (f *flags) verdict(s crawler.Summary) error {
	var faults []string
	if s.Failed > 0 {
		faults = append(faults, fmt.Sprint("URLs that failed: ", s.Failed))
	}
	for _, gap := range s.Incomplete {
		if !gap.Asked {
			faults = append(faults, fmt.Sprintf("the crawl is incomplete (%s %d)", gap.Reason, gap.Count))
		}
	}
	switch ended := s.Read + s.Failed + s.Skipped; {
	case s.Interrupted:
		return nil // run gives exitInterrupted, wherever the signal came
	case s.Budget != "":
		return ending{exitBudget, fmt.Errorf("%s, so the crawl is incomplete", s.Budget)}
	case len(s.Held) > 0:
		return ending{exitHeld, errors.New("the refresh looks like a bad night, so its changes are held back; --accept-changes applies them")}
	case f.failOnErrors && faults != nil:
		return ending{exitURLsFailed, errors.New(strings.Join(faults, "; "))}
	case s.Read == 0:
		return ending{exitFailed, errors.New("no page could be read")}
	case s.ShutOut() > ended/2:
		return ending{exitFailed, fmt.Errorf("%d of %d URLs failed because their site was down or did not let the crawl in", s.ShutOut(), ended)}
	}
	return nil
}
