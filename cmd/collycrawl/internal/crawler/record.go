package crawler

import (
	"encoding/json"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/extensions/optout"
	"github.com/collycrawl/collycrawl/extensions/revalidate"
	"github.com/collycrawl/collycrawl/progress"
)

// Record is the line of output for one URL. Fields are only ever added.
type Record struct {
	URL         string           `json:"url"`
	FinalURL    string           `json:"final_url,omitempty"`
	Outcome     progress.Outcome `json:"outcome"`
	Status      int              `json:"status,omitempty"`
	ContentType string           `json:"content_type,omitempty"`
	Bytes       *int             `json:"bytes,omitempty"`
	Title       string           `json:"title,omitempty"`
	File        string           `json:"file,omitempty"`
	Reason      string           `json:"reason,omitempty"`
	// Evidence explains a skip, and Error a failure.
	Evidence  string         `json:"evidence,omitempty"`
	Error     string         `json:"error,omitempty"`
	Retryable bool           `json:"retryable,omitempty"`
	Signals   optout.Signals `json:"signals,omitempty"`

	SHA256    string `json:"sha256,omitempty"`
	Canonical string `json:"canonical,omitempty"`
	// Change is set in a refresh, and Pruned names the file that it removed.
	Change revalidate.Change `json:"change,omitempty"`
	Pruned string            `json:"pruned,omitempty"`

	// FoundOn is the page or sitemap that first led to URL, and Depth the links from a named URL.
	FoundOn   string    `json:"found_on,omitempty"`
	Depth     int       `json:"depth"`
	FetchedAt time.Time `json:"fetched_at,omitzero"`
	Charset   string    `json:"charset,omitempty"`
	// Text is the page's main content, if it is converted and not saved as a file.
	Text string `json:"text,omitempty"`

	bytesSaved, fileSize int
}

// isFiltered reports whether the URL may end differently with other flags.
func (r *Record) isFiltered() bool {
	return r.Reason == reasonExcluded || r.Reason == reasonNoParent || r.Reason == reasonNotHTTPS || r.Reason == extensions.ReasonPrivateAddress
}

// recordWriter writes each record at once and whole, so that a kill loses none.
type recordWriter struct {
	mu      sync.Mutex
	encoder *json.Encoder
}

func newRecordWriter(w io.Writer) *recordWriter {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return &recordWriter{encoder: encoder}
}

func (w *recordWriter) write(r *Record) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.encoder.Encode(r); err != nil {
		return fmt.Errorf("cannot write the records: %w", err)
	}
	return nil
}
