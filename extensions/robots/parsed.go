package robots

import (
	"strings"
	"sync"
	"time"
)

// Files of more bytes are parsed one at a time, since each takes megabytes meanwhile.
const largeFile = 64 << 10

// parsedFiles bounds the records that hold a parsed form. It empties them all
// together, when they grow too large or too old, so that a check has no order of
// use to keep.
type parsedFiles struct {
	matcher      matcher
	parsingLarge sync.Mutex

	mu      sync.Mutex
	records []*record
	bytes   int
	expiry  *time.Timer // nil while there are no records
}

// of returns the parsed form of r.
func (p *parsedFiles) of(r *record) *File {
	if f := r.parsed.Load(); f != nil {
		return f
	}
	r.parsing.Lock()
	defer r.parsing.Unlock()
	f := r.parsed.Load()
	if f == nil {
		if len(r.source.text) > largeFile {
			p.parsingLarge.Lock()
			defer p.parsingLarge.Unlock()
		}
		f = build(r.source, p.matcher)
		// Even the densest file must leave room, or every check would parse one again.
		p.keep(r, f, min(r.size()+f.size(strings.Count(r.source.text, "\n")), maxParsedBytes*3/4))
	}
	return f
}

func (p *parsedFiles) keep(r *record, f *File, size int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bytes+size > maxParsedBytes {
		p.dropAll()
	}
	if p.expiry == nil {
		p.expiry = time.AfterFunc(workingLifetime, func() {
			p.mu.Lock()
			defer p.mu.Unlock()
			p.dropAll()
		})
	}
	r.parsed.Store(f)
	p.records, p.bytes = append(p.records, r), p.bytes+size
}

// dropAll needs p.mu.
func (p *parsedFiles) dropAll() {
	for _, r := range p.records {
		r.parsed.Store(nil)
	}
	if p.expiry != nil {
		p.expiry.Stop()
	}
	p.records, p.bytes, p.expiry = nil, 0, nil
}

// size estimates the bytes that f adds to its source, which has so many lines.
func (f *File) size(lines int) int {
	const perLine, perAgent = 112, 256
	return 256 + len(f.ruleText) + perLine*lines + perAgent*len(f.named)
}
