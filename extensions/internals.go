package extensions

import (
	"context"
	"errors"
	"net/http"
	"reflect"

	"github.com/gocolly/colly/v2"
)

// Colly has setters for its client but no getter, and wrapping the user's
// transport needs one. This file holds all that reaches into a collector.

// clientSlot is the field that holds a collector's client. Clones share it.
type clientSlot = **http.Client

func clientSlotOf(c *colly.Collector) (clientSlot, error) {
	if c == nil {
		return nil, errors.New("extensions: the collector is nil")
	}
	backend := reflect.ValueOf(c).Elem().FieldByName("backend")
	if backend.Kind() == reflect.Pointer && backend.IsNil() {
		return nil, errors.New("extensions: the collector is not set up; make it with colly.NewCollector")
	}
	if backend.Kind() == reflect.Pointer && backend.Elem().Kind() == reflect.Struct {
		if field := backend.Elem().FieldByName("Client"); field.IsValid() && field.Type() == reflect.TypeFor[*http.Client]() {
			return clientSlot(field.Addr().UnsafePointer()), nil
		}
	}
	return nil, errors.New("extensions: this version of Colly does not keep its client in backend.Client; use Colly v2.3.0 or a newer collycrawl")
}

// hasLimitRules needs a collector that clientSlotOf accepts.
func hasLimitRules(c *colly.Collector) bool {
	rules := reflect.ValueOf(c).Elem().FieldByName("backend").Elem().FieldByName("LimitRules")
	return rules.Kind() == reflect.Slice && rules.Len() > 0
}

// ownerKey marks a collector's context with its Crawl. Unlike the transport, the
// context survives WithTransport and SetClient, and Clone copies it.
type ownerKey struct{ slot clientSlot }

// crawlOf returns the Crawl that c or its original already belongs to, or nil.
func crawlOf(c *colly.Collector, slot clientSlot) *Crawl {
	if *slot != nil {
		if b := bindingOf((*slot).Transport); b != nil {
			return b.crawl
		}
	}
	if crawl, ok := contextOf(c).Value(ownerKey{slot}).(*Crawl); ok {
		return crawl
	}
	return crawlInCallbacks(c)
}

// crawlInCallbacks finds the Crawl of a collector whose transport and context have
// both been replaced. A second Crawl would take its client, and the first one's rules.
func crawlInCallbacks(c *colly.Collector) *Crawl {
	field := reflect.ValueOf(c).Elem().FieldByName("scrapedCallbacks")
	if !field.IsValid() || field.Type() != reflect.TypeFor[[]colly.ScrapedCallback]() {
		return nil
	}
	answer := colly.NewContext()
	for _, callback := range *(*[]colly.ScrapedCallback)(field.Addr().UnsafePointer()) {
		if sameMethod(callback, (*Crawl)(nil).scraped) {
			callback(&colly.Response{Ctx: answer})
		}
	}
	crawl, _ := answer.GetAny(shellMark).(*Crawl)
	return crawl
}

// sameMethod reports whether two functions are one method, whatever their receivers.
func sameMethod[Func any](a, b Func) bool {
	return reflect.ValueOf(a).Pointer() == reflect.ValueOf(b).Pointer()
}

func contextOf(c *colly.Collector) context.Context {
	if c.Context == nil {
		return context.Background()
	}
	return c.Context
}
