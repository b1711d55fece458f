package pace

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"
)

const (
	// Version is the format of the records in a store, which also puts it in its keys.
	Version = 1
	// LeaseTime is how long a stored turn outlives a process that has stopped renewing it.
	LeaseTime = 6 * time.Second
	// KeepIdle is how long a store keeps a record in which no wait is running.
	KeepIdle   = 10 * time.Minute
	keepSlowed = 24 * time.Hour
)

// Record is a *Host, a *Domain or a *Roster. A store keeps each as JSON.
type Record interface {
	header() *Header
	// expire drops the claims of processes that have died.
	expire(now time.Time)
}

// Header starts every record in a store.
type Header struct {
	Version int `json:"v"`
	// Born is when the record was made, in Unix microseconds. If it changes, the store has lost the old one.
	Born int64 `json:"born"`
}

func (h *Header) header() *Header { return h }

func (h *Host) expire(now time.Time) {
	h.Leases, h.Line = unexpired(h.Leases, now), unexpired(h.Line, now)
}

func (d *Domain) expire(now time.Time) { d.Leases = unexpired(d.Leases, now) }

// Decode fills an empty record from a store's data. With no data, the record is a new one.
func Decode(data []byte, now time.Time, record Record) error {
	if len(data) == 0 {
		*record.header() = Header{Version: Version, Born: now.UnixMicro()}
	} else if err := json.Unmarshal(data, record); err != nil {
		return fmt.Errorf("the shared record is damaged: %w", err)
	}
	if found := record.header().Version; found != Version {
		return fmt.Errorf("the shared record has format %d, and this program reads %d", found, Version)
	}
	record.expire(now)
	return nil
}

// Claim is a name that expires, at a time in Unix milliseconds.
type Claim struct {
	Name  string `json:"n"`
	Until int64  `json:"u"`
}

func (c Claim) expired(now time.Time) bool { return c.Until <= now.UnixMilli() }

func unexpired(claims []Claim, now time.Time) []Claim {
	return slices.DeleteFunc(claims, func(c Claim) bool { return c.expired(now) })
}

func indexOf(claims []Claim, name string) int {
	return slices.IndexFunc(claims, func(c Claim) bool { return c.Name == name })
}

func with(claims []Claim, name string, until time.Time) []Claim {
	if i := indexOf(claims, name); i >= 0 {
		claims[i].Until = until.UnixMilli()
		return claims
	}
	return append(claims, Claim{Name: name, Until: until.UnixMilli()})
}

func without(claims []Claim, name string) []Claim {
	return slices.DeleteFunc(claims, func(c Claim) bool { return c.Name == name })
}
