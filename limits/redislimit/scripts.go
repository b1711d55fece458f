package redislimit

import (
	"context"
	"crypto/sha1"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/collycrawl/collycrawl/limits"
)

// Redis counts as lost when it takes longer than this over one call.
const callTimeout = 2 * time.Second

var (
	errClosed = closedError{}
	errSilent = errors.New("timeout: the server did not answer")
)

type closedError struct{}

func (closedError) Error() string { return "the Redis store is closed" }
func (closedError) Unwrap() error { return fs.ErrClosed }

// script is Lua that touches one key, so that it runs on a Cluster too.
type script struct {
	source, hash string
	resendable   bool
}

func newScript(source string, resendable bool) script {
	return script{source, fmt.Sprintf("%x", sha1.Sum([]byte(source))), resendable}
}

var readScript = newScript(`
local now = redis.call('TIME')
return {now[1], now[2], redis.call('GET', KEYS[1]) or ''}`, true)

// A swap whose answer was lost must not be resent: it would take its own first
// run for another member's change, and the step would be applied twice.
var swapScript = newScript(`
if (redis.call('GET', KEYS[1]) or '') ~= ARGV[1] then return 0 end
redis.call('SET', KEYS[1], ARGV[2], 'PX', ARGV[3])
if ARGV[4] ~= '' then redis.pcall('PUBLISH', ARGV[4], ARGV[5]) end
return 1`, false)

func (s *Store) read(ctx context.Context, name string) (record []byte, now time.Time, err error) {
	fields, err := within(ctx, func(ctx context.Context) ([]string, error) {
		return s.eval(ctx, readScript, name).StringSlice()
	})
	if err != nil {
		return nil, time.Time{}, err
	}
	if len(fields) == 3 {
		seconds, secondsErr := strconv.ParseInt(fields[0], 10, 64)
		micros, microsErr := strconv.ParseInt(fields[1], 10, 64)
		if secondsErr == nil && microsErr == nil {
			return []byte(fields[2]), time.Unix(seconds, micros*1000).UTC(), nil
		}
	}
	return nil, time.Time{}, errors.New("the server's answer does not hold its time")
}

func (s *Store) swap(ctx context.Context, name string, old []byte, change limits.Change) (swapped bool, err error) {
	channel, message := s.wakeups.address(change.Wake, name)
	// The caller must learn the outcome even if it has lost interest, or it could leave a turn taken.
	return within(context.WithoutCancel(ctx), func(ctx context.Context) (bool, error) {
		return s.eval(ctx, swapScript, name, old, change.Record, max(1, change.Keep.Milliseconds()), channel, message).Bool()
	})
}

// command overrides the client's own choice of what to resend.
type command struct {
	*redis.Cmd
	resendable bool
}

func (c command) NoRetry() bool { return !c.resendable }

func (s *Store) eval(ctx context.Context, script script, name string, args ...any) *redis.Cmd {
	send := func(verb, body string) *redis.Cmd {
		cmd := redis.NewCmd(ctx, append([]any{verb, body, 1, s.prefix + name}, args...)...)
		cmd.SetFirstKeyPos(3)
		if s.closed.Load() {
			cmd.SetErr(errClosed)
			return cmd
		}
		err := s.client.Process(ctx, command{cmd, script.resendable})
		if err != nil && s.closed.Load() || errors.Is(err, redis.ErrClosed) {
			err = errClosed
		}
		cmd.SetErr(err)
		return cmd
	}
	cmd := send("evalsha", script.hash)
	if redis.HasErrorPrefix(cmd.Err(), "NOSCRIPT") {
		return send("eval", script.source)
	}
	return cmd
}

// within waits for call no longer than callTimeout. A deadline alone would not
// do, since go-redis ignores it unless the client was told otherwise. That of ctx
// is kept from the call, where it would look like a failure of the network.
func within[T any](ctx context.Context, call func(context.Context) (T, error)) (T, error) {
	timed, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
	defer cancel()
	var value, none T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = call(timed)
		done <- err
	}()
	select {
	case err := <-done:
		if errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, context.DeadlineExceeded) {
			return none, errSilent
		}
		return value, err
	case <-timed.Done():
		return none, errSilent
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
