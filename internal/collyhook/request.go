package collyhook

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/gocolly/colly/v2"
	whatwg "github.com/nlnwa/whatwg-url/url"

	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
)

// values are those of a colly.Context, which may be anything.
type values = map[string]any

func init() {
	// What JSON makes of a Ctx value must be storable again in that page's links.
	gob.Register(values{})
	gob.Register([]any{})
	gob.Register(time.Time{})
}

// Request is what a queue keeps of a colly.Request. It is the job's Data.
type Request struct {
	Collector string      `json:"collector,omitempty"`
	Method    string      `json:"method,omitempty"` // empty for GET
	Header    http.Header `json:"header,omitzero"`  // nil for the collector's own
	Body      []byte      `json:"body,omitempty"`
	// Ctx has the values that gob can keep with their types, and Plain the others, as JSON gives them
	// back. CtxID names the values themselves, which the process that added the request still has.
	Ctx   []byte                     `json:"ctx,omitempty"`
	Plain map[string]json.RawMessage `json:"plain,omitempty"`
	CtxID uint64                     `json:"ctx_id,omitempty"`

	// URL is set once the request is decoded, and Values are those of its Ctx.
	URL    *url.URL `json:"-"`
	Values values   `json:"-"`
}

// ParseURL spells a URL of any scheme as Colly does.
func ParseURL(address string) (*url.URL, error) {
	parsed, err := whatwg.NewParser(whatwg.WithPercentEncodeSinglePercentSign()).Parse(address)
	if err != nil {
		return nil, errors.New("extensions: not an absolute URL") // the parser's error would quote a password
	}
	return url.Parse(parsed.Href(false))
}

// CopyRequest keeps what Colly's queue would, and so turns Ctx into JSON's types.
func CopyRequest(collector string, r *colly.Request) (req Request, err error) {
	req = Request{Collector: collector}
	if r.Method != http.MethodGet {
		req.Method = r.Method
	}
	if r.Headers != nil {
		req.Header = r.Headers.Clone()
	}
	if seeker, ok := r.Body.(io.Seeker); ok {
		_, err = seeker.Seek(0, io.SeekStart)
	}
	if r.Body != nil && err == nil {
		req.Body, err = io.ReadAll(r.Body)
	}
	if err != nil {
		return req, fmt.Errorf("extensions: cannot read the request's body: %w", err)
	}
	req.Values = ValuesOf(r.Ctx)
	for key, value := range req.Values {
		var plain any
		text, err := json.Marshal(value)
		if err := cmp.Or(err, json.Unmarshal(text, &plain)); err != nil {
			return req, fmt.Errorf("extensions: the Ctx value %q cannot be stored: %w", key, err)
		}
		req.Values[key] = plain
	}
	return req, nil
}

// ValuesOf returns a copy of what ctx holds.
func ValuesOf(ctx *colly.Context) map[string]any {
	all := values{}
	if ctx != nil {
		ctx.ForEach(func(key string, value any) any {
			all[key] = value
			return nil
		})
	}
	return all
}

// Key returns the key of such a request for a URL.
func (req Request) Key(address string) frontier.Key {
	if req.Collector == "" && req.Method == "" && len(req.Body) == 0 {
		return frontier.KeyOf(address)
	}
	return frontier.KeyOf(address, req.Collector, req.Method, string(req.Body))
}

// Codec turns a request into a job's Data and back.
type Codec struct {
	// Durable is set if the Data outlives the process.
	Durable bool
	inUse   sync.Map // of values by CtxID, until they are released
}

// Check refuses what a store must not keep.
func (c *Codec) Check(req Request, u *url.URL) error {
	if !c.Durable {
		return nil
	}
	const advice = "a store keeps no credentials; set them in OnRequest"
	if u.User != nil {
		return fmt.Errorf("extensions: %s has a user name or password, and %s", safetext.URL(u), advice)
	}
	for name := range req.Header {
		if name = http.CanonicalHeaderKey(name); name == "Authorization" || name == "Proxy-Authorization" || name == "Cookie" {
			return fmt.Errorf("extensions: the request has the header %s, and %s", name, advice)
		}
	}
	return nil
}

// Encode returns the Data for req. Release frees it.
func (c *Codec) Encode(req Request) (data []byte, err error) {
	maps.DeleteFunc(req.Values, func(_ string, value any) bool { return value == nil }) // Ctx gives nil for a missing key too
	if c.Durable && len(req.Values) > 0 {
		if req.Ctx, req.Plain, err = storable(req.Values); err != nil {
			return nil, err
		}
	}
	if len(req.Values) > 0 && (!c.Durable || req.Plain != nil) {
		req.CtxID = rand.Uint64() | 1 // no other process will have it
		c.inUse.Store(req.CtxID, req.Values)
	}
	if data, err = json.Marshal(req); string(data) == "{}" {
		data = nil
	}
	return data, err
}

// storable splits values into the gob of those that gob knows, and the JSON of the others.
func storable(all values) (typed []byte, plain map[string]json.RawMessage, err error) {
	var encoded bytes.Buffer
	if gob.NewEncoder(&encoded).Encode(all) == nil {
		return encoded.Bytes(), nil, nil
	}
	known, plain := maps.Clone(all), map[string]json.RawMessage{}
	for key, value := range all {
		if gob.NewEncoder(io.Discard).Encode(values{key: value}) != nil {
			delete(known, key)
			if plain[key], err = json.Marshal(value); err != nil {
				return nil, nil, fmt.Errorf("extensions: the Ctx value %q, a %T, cannot be stored: %w", key, value, err)
			}
		}
	}
	encoded.Reset()
	err = gob.NewEncoder(&encoded).Encode(known)
	return encoded.Bytes(), plain, err
}

// Release frees the values that a job's Data names.
func (c *Codec) Release(job frontier.Job) {
	var req Request
	if len(job.Data) > 0 && json.Unmarshal(job.Data, &req) == nil {
		c.inUse.Delete(req.CtxID)
	}
}

// Decode returns a job's request.
func (c *Codec) Decode(job frontier.Job) (req Request, err error) {
	if len(job.Data) > 0 {
		err = json.Unmarshal(job.Data, &req)
	}
	if err == nil {
		req.URL, err = url.Parse(job.URL)
	}
	if kept, ok := c.inUse.Load(req.CtxID); ok {
		req.Values = kept.(values)
	} else if err == nil && req.Ctx != nil {
		req.Values = values{}
		err = gob.NewDecoder(bytes.NewReader(req.Ctx)).Decode(&req.Values)
		for key, text := range req.Plain {
			var value any
			err = cmp.Or(err, json.Unmarshal(text, &value))
			req.Values[key] = value
		}
	}
	if err != nil {
		return req, fmt.Errorf("extensions: cannot read the stored request for %s: %w", safetext.Clean(job.URL, 200), err)
	}
	return req, nil
}
