package redisstore

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/internal/queue/sharedstore"
	"github.com/collycrawl/collycrawl/internal/testsite"
	"github.com/collycrawl/collycrawl/progress"
)

func TestMain(m *testing.M) {
	logging.Disable()
	os.Exit(m.Run())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got the error %v, want %v", err, want)
	}
}

func do(t *testing.T, server *testsite.Redis, command string) string {
	t.Helper()
	answer, err := server.Do(command)
	must(t, err)
	return answer
}

// worker is a Store that is driven as a queue would.
type worker struct {
	*store
	t *testing.T
}

func join(t *testing.T, server *testsite.Redis) worker {
	t.Helper()
	s, err := Open(t.Context(), server.URL(), "test")
	must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return worker{s.(*store), t}
}

// jobAt returns the job for a host and path, such as a.test/1.
func jobAt(address string) frontier.Job {
	host, _, _ := strings.Cut(address, "/")
	return frontier.Job{Key: frontier.KeyOf(address), URL: address, Host: host, Lane: frontier.Bulk}
}

func (w worker) add(addresses ...string) {
	w.t.Helper()
	for _, address := range addresses {
		must(w.t, w.AddOnce(jobAt(address)))
	}
	must(w.t, w.Sync())
}

// claimUntil claims until enough says so, and returns all that it got.
func (w worker) claimUntil(enough func(sharedstore.Claimed) bool) (all sharedstore.Claimed) {
	w.t.Helper()
	for deadline := time.Now().Add(time.Minute); !enough(all); {
		claimed, err := w.Claim(w.t.Context(), 100, 0)
		if !errors.Is(err, sharedstore.ErrUnavailable) {
			must(w.t, err)
		}
		if time.Now().After(deadline) {
			w.t.Fatalf("claimed only %v", all)
		}
		all.Jobs, all.Done = append(all.Jobs, claimed.Jobs...), claimed.Done
	}
	return all
}

// claim wants exactly these jobs next.
func (w worker) claim(addresses ...string) []frontier.Job {
	w.t.Helper()
	jobs := w.claimUntil(func(c sharedstore.Claimed) bool { return len(c.Jobs) >= len(addresses) }).Jobs
	slices.SortFunc(jobs, func(a, b frontier.Job) int { return strings.Compare(a.URL, b.URL) })
	if !slices.EqualFunc(jobs, addresses, func(job frontier.Job, address string) bool { return job.URL == address }) {
		w.t.Fatalf("claimed %v, want %v", jobs, addresses)
	}
	return jobs
}

func (w worker) claimNothing() {
	w.t.Helper()
	tries := 0
	if got := w.claimUntil(func(sharedstore.Claimed) bool { tries++; return tries > 5 }); len(got.Jobs) > 0 || got.Done {
		w.t.Fatalf("claimed %v, want nothing and no end", got)
	}
}

func (w worker) finish(job frontier.Job, wait time.Duration) error {
	w.LeaveHost(job, sharedstore.HostPace{Due: time.Now().Add(wait), Parallel: 1})
	must(w.t, w.Finish(frontier.Result{Job: job, Outcome: progress.Read, Requested: true}))
	return w.Sync()
}

func (w worker) wantEnd(read int) {
	w.t.Helper()
	if left := w.claimUntil(func(c sharedstore.Claimed) bool { return c.Done || len(c.Jobs) > 0 }); !left.Done {
		w.t.Fatalf("%v is left", left.Jobs)
	}
	counts, err := w.Counts()
	must(w.t, err)
	got := 0
	for _, host := range counts {
		got += host.Ended[sharedstore.Ending{Outcome: progress.Read}]
	}
	if got != read {
		w.t.Errorf("%d read, want %d", got, read)
	}
}

func TestOnlyAHostThatIsDueAndFreeGivesAJob(t *testing.T) {
	t.Parallel()
	server := testsite.StartRedis(t)
	a, b := join(t, server), join(t, server)
	a.add("slow.test/1", "slow.test/2")
	first := a.claim("slow.test/1")[0]
	b.claimNothing()
	must(t, a.finish(first, time.Hour))
	a.add("fast.test/1", "slow.test/1")
	b.claim("fast.test/1")
	a.claimNothing()
}

func TestAHostThatAllowsItHasSeveralJobsOut(t *testing.T) {
	t.Parallel()
	a := join(t, testsite.StartRedis(t))
	a.add("a.test/1", "a.test/2", "a.test/3", "a.test/4")
	a.LeaveHost(a.claim("a.test/1")[0], sharedstore.HostPace{Parallel: 2})
	a.claim("a.test/2", "a.test/3")
	a.claimNothing()
}

func TestASilentWorkersJobGoesToAnotherAndCountsOnce(t *testing.T) {
	t.Parallel()
	server := testsite.StartRedis(t)
	silent, other := join(t, server), join(t, server)
	silent.add("a.test/1")
	stale := silent.claim("a.test/1")[0]
	job := other.claim("a.test/1")[0]
	if err := silent.Update(stale); err == nil {
		t.Error("the silent worker may still send its request")
	}
	must(t, silent.finish(stale, 0))
	other.claimNothing()
	must(t, other.finish(job, 0))
	other.wantEnd(1)
}

// answerLoser lets Redis run the next pipeline, and then fails it.
type answerLoser struct{ armed atomic.Bool }

func (*answerLoser) DialHook(next redis.DialHook) redis.DialHook          { return next }
func (*answerLoser) ProcessHook(next redis.ProcessHook) redis.ProcessHook { return next }
func (l *answerLoser) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		err := next(ctx, cmds)
		if cmds[0].Name() != "evalsha" || !l.armed.Swap(false) {
			return err
		}
		for _, cmd := range cmds {
			cmd.SetErr(io.EOF)
		}
		return io.EOF
	}
}

func TestALostAnswerNeitherLosesNorRepeatsAJob(t *testing.T) {
	t.Parallel()
	server, loser := testsite.StartRedis(t), &answerLoser{}
	w := join(t, server)
	w.client.AddHook(loser)
	w.WaitWhile(t.Context())
	w.add("a.test/0") // so that Redis knows the scripts
	must(t, w.finish(w.claim("a.test/0")[0], 0))

	loser.armed.Store(true)
	must(t, w.Add(jobAt("a.test/1")))
	must(t, w.Sync())
	loser.armed.Store(true)
	must(t, w.finish(w.claim("a.test/1")[0], 0))
	w.wantEnd(2)
}

func TestWhatIsFoundWhileRedisIsAwayIsSavedWhenItIsBack(t *testing.T) {
	t.Parallel()
	server := testsite.StartRedis(t, "--appendonly", "yes", "--appendfsync", "no")
	w := join(t, server)
	w.add("a.test/1")
	job := w.claim("a.test/1")[0]
	server.Stop()
	must(t, w.AddOnce(jobAt("b.test/1")))
	wantError(t, w.finish(job, 0), sharedstore.ErrUnavailable)
	must(t, server.Start())
	w.WaitWhile(t.Context())
	must(t, w.Sync())
	must(t, w.finish(w.claim("b.test/1")[0], 0))
	w.wantEnd(2)
}

func TestARedisThatComesBackWithOldDataStopsEveryWorker(t *testing.T) {
	t.Parallel()
	server := testsite.StartRedis(t)
	writer, bystander := join(t, server), join(t, server)
	do(t, server, "SAVE")
	writer.add("a.test/1")
	server.Stop()
	must(t, server.Start())
	for _, w := range []worker{writer, bystander} {
		w.WaitWhile(t.Context())
		must(t, w.AddOnce(jobAt("a.test/2")))
		wantError(t, w.Sync(), ErrDataLost)
	}
}

func TestAWorkerMissesItsOwnChangeThoughOthersHaveMovedOn(t *testing.T) {
	t.Parallel()
	server := testsite.StartRedis(t)
	writer, bystander := join(t, server), join(t, server)
	do(t, server, "SAVE")
	writer.add("a.test/1")
	server.Stop()
	must(t, server.Start())
	bystander.WaitWhile(t.Context())
	bystander.add("a.test/2")
	bystander.add("a.test/3")
	writer.WaitWhile(t.Context())
	must(t, writer.AddOnce(jobAt("a.test/4")))
	wantError(t, writer.Sync(), ErrDataLost)
}

func TestACrawlWithAShardMissingCanOnlyBeDeleted(t *testing.T) {
	t.Parallel()
	for _, shard := range []int{0, 7} {
		server := testsite.StartRedis(t)
		w := join(t, server)
		w.add("a.test/1")
		do(t, server, "DEL "+w.keys.key(shard, "meta"))
		_, err := Open(t.Context(), server.URL(), "test")
		wantError(t, err, ErrDataLost)
		must(t, Delete(t.Context(), server.URL(), "test"))
		join(t, server).wantEnd(0)
	}
}

func TestAFullRedisIsAnErrorAndLosesNothing(t *testing.T) {
	t.Parallel()
	server := testsite.StartRedis(t)
	w := join(t, server)
	w.add("a.test/1")
	job := w.claim("a.test/1")[0]
	do(t, server, "CONFIG SET maxmemory 1")
	wantError(t, w.finish(job, 0), ErrFull)
	wantError(t, w.Close(), ErrFull)
	_, err := Open(t.Context(), server.URL(), "test")
	wantError(t, err, ErrFull)
	do(t, server, "CONFIG SET maxmemory 0")
	join(t, server).claim("a.test/1")
}

func TestDeleteClearsAClusterOfOneCrawlOnly(t *testing.T) {
	t.Parallel()
	nodes := testsite.StartCluster(t, 3)
	w := join(t, nodes[0])
	w.add("a.test/1", "b.test/1", "c.test/1")
	other, err := Open(t.Context(), nodes[1].URL(), "test2")
	must(t, err)
	defer other.Close()
	worker{other.(*store), t}.add("a.test/1")

	must(t, Delete(t.Context(), nodes[2].URL(), "test"))
	wantError(t, Delete(t.Context(), nodes[2].URL(), "test"), ErrNoCrawl)
	_, err = w.Claim(t.Context(), 1, 0)
	wantError(t, err, ErrDataLost)
	worker{other.(*store), t}.claim("a.test/1")
}

func TestBadSettingsAreRefused(t *testing.T) {
	t.Parallel()
	server := testsite.StartRedis(t)
	for _, name := range []string{"", "a b", "a*", "{a}"} {
		_, err := Open(t.Context(), server.URL(), name)
		wantError(t, err, ErrBadName)
	}
	wantError(t, Delete(t.Context(), server.URL(), "test", WithPrefix("*")), ErrBadName)
	_, err := Open(t.Context(), server.Addr, "test")
	wantError(t, err, ErrBadURL)

	crawl, err := extensions.New()
	must(t, err)
	defer crawl.Close()
	_, err = crawl.Queue(extensions.WithQueueStore(join(t, server).store), extensions.WithQueueSkipTraps())
	if err == nil || !strings.Contains(err.Error(), "cannot skip traps") {
		t.Errorf("skipping traps gave the error %v", err)
	}

	do(t, server, "CONFIG SET maxmemory 1gb")
	do(t, server, "CONFIG SET maxmemory-policy allkeys-lru")
	if _, err = Open(t.Context(), server.URL(), "test"); err == nil || !strings.Contains(err.Error(), "noeviction") {
		t.Errorf("a server that evicts gave the error %v", err)
	}
}

func TestARedisThatIsAReplicaForNowIsWaitedFor(t *testing.T) {
	t.Parallel()
	server := testsite.StartRedis(t)
	w := join(t, server)
	nobody, err := testsite.FreeAddress()
	must(t, err)
	do(t, server, "REPLICAOF "+strings.Replace(nobody, ":", " ", 1))
	must(t, w.AddOnce(jobAt("a.test/1")))
	wantError(t, w.Sync(), sharedstore.ErrUnavailable)
	do(t, server, "REPLICAOF NO ONE")
	if size, err := w.Size(); size != 1 || err != nil {
		t.Errorf("%d wait, %v", size, err)
	}
}

func TestRedis6sWordsForAnErrorInAScriptAreUnderstood(t *testing.T) {
	const inScript = "ERR Error running script (call to f_1): @user_script:9: @user_script: 9: "
	wantError(t, explain(serverError(inScript+"-OOM command not allowed when used memory > 'maxmemory'.")), ErrFull)
	wantError(t, explain(serverError(inScript+"-READONLY You can't write against a read only replica.")), sharedstore.ErrUnavailable)
}

type serverError string

func (e serverError) Error() string { return string(e) }
func (serverError) RedisError()     {}
