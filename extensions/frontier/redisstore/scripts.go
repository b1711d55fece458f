package redisstore

import (
	"context"
	"embed"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/redis/go-redis/v9"

	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/progress"
)

// callTimeout is short enough for a silent node of a Cluster not to cost a worker its leases on the others.
const callTimeout = 2 * time.Second

//go:embed lua/*.lua
var sources embed.FS

var (
	openScript   = script("open")
	joinScript   = script("shard", "join")
	leaveScript  = script("shard", "leave")
	claimScript  = script("shard", "claim")
	applyScript  = script("shard", "apply")
	updateScript = script("shard", "update")
	notesScript  = script("shard", "notes")
	countsScript = script("shard", "counts")
	failedScript = script("shard", "failed")
	sizeScript   = script("shard", "size")
)

func script(names ...string) *redis.Script {
	var source []byte
	for _, name := range names {
		part, _ := sources.ReadFile("lua/" + name + ".lua")
		source = append(source, part...)
	}
	return redis.NewScript(string(source))
}

// call is one run of a script on one shard.
type call struct {
	shard int
	args  []string
	// clock counts the shard's changes, and comes first in every answer. reply is the rest.
	clock int64
	reply reply
	err   error
}

// run makes the calls in one round trip, and returns the worst of their errors. It passes
// the three arguments that shard.lua reads at the start of each script, before a call's own.
func (s *store) run(script *redis.Script, calls ...*call) (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	send := func(c *call, eval func(context.Context, redis.Scripter, []string, ...any) *redis.Cmd, to redis.Scripter) *redis.Cmd {
		args := append([]string{s.crawlID, s.confirmed[c.shard].String(), s.worker}, c.args...)
		return eval(ctx, to, []string{s.keys.key(c.shard, "meta")}, args)
	}
	pipe, cmds := s.client.Pipeline(), make([]*redis.Cmd, len(calls))
	for i, c := range calls {
		cmds[i] = send(c, script.EvalSha, pipe)
	}
	_, pipeErr := pipe.Exec(ctx)
	for i, c := range calls {
		cmd := cmds[i]
		if redis.HasErrorPrefix(cmd.Err(), "NOSCRIPT") {
			cmd = send(c, script.Eval, s.client)
		}
		if cmd.Err() == nil && cmd.Val() == nil { // it was never sent
			cmd.SetErr(pipeErr)
		}
		c.reply, c.err = replyOf(cmd)
		c.clock = c.reply.number() // 0 after an error
		raise(&s.confirmed[c.shard].clock, c.clock)
		err = worse(err, c.err)
	}
	return err
}

// confirmed holds the highest clock, batch number and lease ID that a shard has confirmed to
// this worker. Every script is given them: if its own are lower, Redis has lost data.
type confirmed struct{ clock, batch, lease atomic.Int64 }

func (c *confirmed) String() string {
	return text(c.clock.Load()) + " " + text(c.batch.Load()) + " " + text(c.lease.Load())
}

func raise(counter *atomic.Int64, to int64) {
	for old := counter.Load(); old < to && !counter.CompareAndSwap(old, to); {
		old = counter.Load()
	}
}

// onEveryShard returns a call with the same arguments for each shard.
func onEveryShard(args ...string) []*call {
	calls := make([]*call, shardCount)
	for shard := range calls {
		calls[shard] = &call{shard: shard, args: args}
	}
	return calls
}

// reply is what is left to read of a script's answer.
type reply []string

func replyOf(cmd *redis.Cmd) (reply, error) {
	values, err := cmd.Slice()
	r := make(reply, len(values))
	for i, value := range values {
		r[i] = fmt.Sprint(value) // a string or an integer
	}
	return r, explain(err)
}

func (r *reply) text() (next string) {
	if len(*r) > 0 {
		next, *r = (*r)[0], (*r)[1:]
	}
	return next
}

func (r *reply) number() int64 {
	n, _ := strconv.ParseInt(r.text(), 10, 64)
	return n
}

func text[N int | int64 | uint64](n N) string { return strconv.FormatInt(int64(n), 10) }

func flag(set bool) string {
	if set {
		return "1"
	}
	return "0"
}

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
