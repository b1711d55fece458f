package redisstore

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/progress"
)

// All of this file is the stored format. A change to it needs a new formatVersion.
const (
	formatVersion = 1
	shardCount    = 16
	defaultPrefix = "collycrawl"
)

// An Option changes one setting of a Store.
type Option func(*keyspace)

// WithPrefix sets what keys start with, those of the pace too. The default is "collycrawl".
func WithPrefix(prefix string) Option { return func(k *keyspace) { k.prefix = prefix } }

// keyspace names one crawl's keys.
type keyspace struct{ prefix, name string }

var namePattern = regexp.MustCompile(`^[A-Za-z0-9._-]{1,100}$`)

func newKeyspace(name string, opts []Option) (keyspace, error) {
	k := keyspace{prefix: defaultPrefix, name: name}
	for _, opt := range opts {
		opt(&k)
	}
	if !namePattern.MatchString(name) {
		return k, fmt.Errorf("%w: use 1 to 100 letters, digits, dots, _ and -", ErrBadName)
	}
	if strings.ContainsAny(k.prefix, `{}*?[]\`) {
		return k, fmt.Errorf(`%w: the prefix cannot hold any of {}*?[]\`, ErrBadName)
	}
	return k, nil
}

// start is what all the crawl's keys begin with.
func (k keyspace) start() string {
	return fmt.Sprintf("%s:crawl:v%d:{%s:", k.prefix, formatVersion, k.name)
}

func (k keyspace) key(shard int, name string) string {
	return fmt.Sprintf("%s%d}:%s", k.start(), shard, name)
}

// shardOfHost keeps a domain's hosts together, so that one script can keep their page cap.
func shardOfHost(host string) int { return int(xxhash.Sum64String(progress.Scope(host)) % shardCount) }

func shardOfKey(key frontier.Key) int { return int(key % shardCount) }

const keySize = 8

func encodeKey(key frontier.Key) string {
	return string(binary.BigEndian.AppendUint64(nil, uint64(key)))
}

// encodeJob gives what follows the key in a stored job.
func encodeJob(job frontier.Job) string {
	data, _ := json.Marshal(job)
	return string(data)
}

func decodeJob(stored string) (job frontier.Job, err error) {
	if len(stored) < keySize || json.Unmarshal([]byte(stored[keySize:]), &job) != nil {
		return job, fmt.Errorf("%w: a queued job is damaged", ErrDataLost)
	}
	job.Key = frontier.Key(binary.BigEndian.Uint64([]byte(stored[:keySize])))
	return job, nil
}
