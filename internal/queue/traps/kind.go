package traps

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"
)

const (
	// A kind goes last after this many requests in a row that yielded nothing.
	barrenAfter = 3

	// How many samples it takes to drop a URL: one that is about a page we have, any other
	// with a query, and one that differs only by its path, which is what most content does.
	viewSamples  = 5
	querySamples = 8
	pathSamples  = 20

	// A part with more values than this is an id. One with fewer is a switch, like
	// action=edit, and what one of its values showed says nothing of the others.
	switchValues = 12
	maxParts     = 16
)

// kind is what is known of the URLs with one pattern. It is saved as JSON.
type kind struct {
	Example string `json:"example"`
	// Content is set once a page of it was worth its request. It is then never dropped.
	Content bool `json:"content,omitempty"`
	// Leads counts its pages that held nothing themselves, but may be the way to some that do.
	Leads int `json:"leads,omitempty"`
	// Wasted counts the requests that yielded nothing, and Streak the latest of those in a row.
	Wasted int `json:"wasted,omitempty"`
	Streak int `json:"streak,omitempty"`
	// Samples counts the pages since the last lead that showed why they hold nothing, as Evidence says.
	Samples  int              `json:"samples,omitempty"`
	Evidence string           `json:"evidence,omitempty"`
	Parts    map[string]*part `json:"parts,omitempty"`

	// lastLinks are the links of the latest sample.
	lastLinks map[uint64]bool
}

// part is the path, or one parameter.
type part struct {
	// Values maps the hashes of the first values that were queued to whether each was sampled.
	Values map[string]bool `json:"values"`
	// Sampled counts the different values that were.
	Sampled int `json:"sampled,omitempty"`
}

func valueKey(value string) string { return strconv.FormatUint(xxhash.Sum64String(value), 36) }

func (k *kind) isBarren() bool { return k.Streak >= barrenAfter }

func (k *kind) isFixed(name string) bool {
	return k.Parts[name] != nil && len(k.Parts[name].Values) == 1
}

// note takes in the values of a URL that was queued, or sampled.
func (k *kind) note(a address, sampled bool) {
	if k.Content {
		return
	}
	for name, value := range a.parts() {
		if k.Parts[name] == nil {
			if len(k.Parts) == maxParts {
				continue
			}
			k.Parts[strings.Clone(name)] = &part{Values: map[string]bool{}}
		}
		p := k.Parts[name]
		if !sampled && len(p.Values) > switchValues {
			continue
		}
		key := valueKey(value)
		was, known := p.Values[key]
		if sampled && !was {
			p.Sampled++
		}
		if known || len(p.Values) <= switchValues+pathSamples {
			p.Values[key] = was || sampled
		}
	}
}

// covers reports whether the samples speak for a URL.
func (k *kind) covers(a address, samples int) bool {
	if k.Content || k.Samples < samples*(1+k.Leads) {
		return false
	}
	for name, value := range a.parts() {
		p := k.Parts[name]
		if p == nil || !p.Values[valueKey(value)] && (len(p.Values) <= switchValues || p.Sampled < viewSamples) {
			return false
		}
	}
	return true
}

func (k *kind) evidence() string {
	return fmt.Sprintf("%d samples held nothing new; the last: %s", k.Samples, k.Evidence)
}
