// Package worker runs the members of a fleet as real processes, for tests and
// benchmarks. A worker is the running program started again.
package worker

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"

	"github.com/redis/go-redis/v9/logging"
	"github.com/rs/zerolog"

	"github.com/collycrawl/collycrawl/limits"
	"github.com/collycrawl/collycrawl/limits/redislimit"
)

const jobVariable = "COLLYCRAWL_WORKER_JOB"

// Job is a list of URLs to read one after another, at the default pace.
type Job struct {
	RedisURL string
	URLs     []string
}

// Process is a running worker.
type Process struct {
	cmd    *exec.Cmd
	stderr bytes.Buffer
}

// Start runs job in a new process, which is killed when ctx ends. The program
// must call Child first in its main function.
func Start(ctx context.Context, job Job) (*Process, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(job)
	if err != nil {
		return nil, err
	}
	p := &Process{cmd: exec.CommandContext(ctx, program)}
	p.cmd.Env = append(os.Environ(), jobVariable+"="+string(encoded))
	p.cmd.Stderr = &p.stderr
	return p, p.cmd.Start()
}

// Kill ends the worker at once, with no chance to tidy up.
func (p *Process) Kill() error { return p.cmd.Process.Kill() }

// Wait returns the worker's standard error, and an error unless it read every page.
func (p *Process) Wait() (log string, err error) {
	if err := p.cmd.Wait(); err != nil {
		return p.stderr.String(), fmt.Errorf("worker: %w: %s", err, &p.stderr)
	}
	return p.stderr.String(), nil
}

// Child reports whether this process is a worker, and if so does its job first.
// A worker that fails exits with status 1.
func Child() bool {
	encoded, isWorker := os.LookupEnv(jobVariable)
	if !isWorker {
		return false
	}
	if err := work(encoded); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	return true
}

func work(encoded string) error {
	var job Job
	if err := json.Unmarshal([]byte(encoded), &job); err != nil {
		return err
	}
	logging.Disable()
	store, err := redislimit.Open(context.Background(), job.RedisURL)
	if err != nil {
		return err
	}
	defer store.Close()
	limiter := limits.New(limits.WithStore(store), limits.WithLogger(zerolog.New(os.Stderr)))
	client := &http.Client{Transport: &limits.Transport{Limiter: limiter, Base: &http.Transport{}}}
	for _, url := range job.URLs {
		if err := Read(context.Background(), client, url); err != nil {
			return err
		}
	}
	return nil
}

// Read fetches a page to its end. Any status but 200 is an error.
func Read(ctx context.Context, client *http.Client, url string) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	resp, err := client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: status %d", url, resp.StatusCode)
	}
	_, err = io.Copy(io.Discard, resp.Body)
	return err
}
