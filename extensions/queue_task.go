package extensions

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/internal/collyhook"
	"github.com/collycrawl/collycrawl/internal/queue"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
	"github.com/collycrawl/collycrawl/progress"
)

// A Task is a queued request from its start to its end.
type Task struct {
	// Result has the job as it was queued and, for [OnQueueEnd], how it ended. That function
	// may change Outcome, Reason, Error, FinalURL, Change and BytesSaved, which the store keeps.
	frontier.Result
	// Again leaves the job in the store for the next process. It is set after a passing failure, and may be changed too.
	Again bool
	// Fingerprint stands for the page's content when the queue looks for traps. If the callbacks
	// got a stored copy without its body, set it to the one from when the page was read.
	Fingerprint uint64
	// Err is the error that it ended with, if any, and Status that of the last answer, or 0.
	Err    error
	Status int
	// Ctx is the request's.
	Ctx *colly.Context

	task *queue.Task // nil if the cap has left it out
}

type taskKey struct{}

const maxPanics = 2

var errCrashed = errors.New("its callbacks have panicked twice, so it is set aside")

// Task returns the task of a request while its callbacks run, or nil if no queue has made it.
func (q *Queue) Task(r *colly.Request) *Task {
	if ctx := q.crawl.hook.JobContext(r); ctx != nil {
		return TaskIn(ctx)
	}
	return nil
}

// TaskIn is [Queue.Task] for the context of an http.Request, such as a redirect handler is given.
func TaskIn(ctx context.Context) *Task {
	t, _ := ctx.Value(taskKey{}).(*Task)
	return t
}

// LeaveHost lets the host's next request start while this one's callbacks still run, under [WithQueueBackPressure].
func (t *Task) LeaveHost() {
	if t.task != nil {
		t.task.LeaveHost()
	}
}

// runJob gives a job to its collector, and then to OnQueueEnd.
func (q *Queue) runJob(ctx context.Context, task *queue.Task) (queue.End, error) {
	req, err := q.codec.Decode(*task.Job)
	if err != nil {
		return queue.End{}, err
	}
	c := q.collector(req.Collector)
	if c == nil {
		return queue.End{}, fmt.Errorf("extensions: the store holds requests for the collector %q; name it with For before Run", req.Collector)
	}
	t := &Task{Result: frontier.Result{Job: *task.Job}, Ctx: colly.NewContext(), task: task}
	for key, value := range req.Values {
		t.Ctx.Put(key, value)
	}
	job := &collyhook.Job{
		Task: task, Request: req, Ctx: t.Ctx, KeepsHost: q.backPressure,
		Revisits: c.AllowURLRevisit && !q.once || task.Reopened > 0 || task.Start && q.maxDepth > 0,
		Key:      func(u *url.URL) frontier.Key { return req.Key(q.pageName(q.canonical(u.String()))) },
	}
	switch {
	case task.Panics >= maxPanics:
		job.Outcome, job.Reason, job.Err = progress.Failed, ReasonCrashed, errCrashed
	case q.visitedBeforeRun(c, req, task):
		job.Outcome, job.Reason = progress.Skipped, ReasonDuplicate
	default:
		err = q.crawl.hook.Run(context.WithValue(ctx, taskKey{}, t), c, job)
	}
	if dial, ok := errors.AsType[*net.OpError](job.Err); ok && task.Shared() && (dial.Op == "proxyconnect" || strings.HasPrefix(dial.Op, "socks") && isDialError(dial.Err)) {
		err = fmt.Errorf("this worker cannot reach its proxy, and leaves the crawl to the others: %w", dial)
	}
	if err != nil {
		return queue.End{}, err
	}
	if job.Outcome == progress.Failed && job.Err != nil {
		job.Error = safetext.Clean(job.Err.Error(), 500)
	}
	job.Job = t.Job
	t.Result, t.Again, t.Fingerprint, t.Err, t.Status = job.Result, job.Again, job.Fingerprint, job.Err, job.Status
	if task.Panics <= maxPanics { // or else it is OnQueueEnd that panics
		err = q.onEnd(t)
	}
	return queue.End{Result: t.Result, Again: t.Again, Fingerprint: t.Fingerprint, Noindex: job.Noindex}, err
}

func (q *Queue) endOverCap(job frontier.Job) error {
	return q.onEnd(&Task{Result: frontier.Result{Job: job, Outcome: progress.Skipped, Reason: ReasonMaxPages}, Again: true, Ctx: colly.NewContext()})
}

func isDialError(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && op.Op == "dial"
}
