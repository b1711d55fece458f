package statedb

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"go.etcd.io/bbolt"

	"github.com/collycrawl/collycrawl/extensions/frontier"
)

// version is the format that this program writes. docs/state.md describes it.
const version = 3

const (
	fileName = "state.db"

	bucketMeta  = "meta"
	bucketQueue = "queue"
	bucketDone  = "done"
	bucketNotes = "notes"
	keyVersion  = "version"
)

var errDamaged = errors.New(fileName + " is damaged")

func lanePrefix(host, lane string) []byte { return []byte(host + "\x00" + lane + "\x00") }

// jobKey sorts a lane's jobs in the order in which they came.
func jobKey(job frontier.Job) []byte {
	key := binary.BigEndian.AppendUint64(lanePrefix(job.Host, job.Lane), job.ID)
	return binary.BigEndian.AppendUint64(key, uint64(job.Key))
}

func jobChange(job frontier.Job) change { return change{bucketQueue, jobKey(job), encode(job)} }

func parseJobKey(key []byte) (frontier.Job, error) {
	host, rest, _ := bytes.Cut(key, []byte{0})
	lane, numbers, _ := bytes.Cut(rest, []byte{0})
	if len(numbers) != 16 {
		return frontier.Job{}, errDamaged
	}
	id, hash := binary.BigEndian.Uint64(numbers), binary.BigEndian.Uint64(numbers[8:])
	return frontier.Job{Host: string(host), Lane: string(lane), ID: id, Key: frontier.Key(hash)}, nil
}

// storedResult also holds the host and the lane, which a queued job keeps in its key.
type storedResult struct {
	frontier.Result
	Host string `json:"host"`
	Lane string `json:"lane"`
}

func resultKey(key frontier.Key) []byte { return binary.BigEndian.AppendUint64(nil, uint64(key)) }

func resultChange(r frontier.Result) change {
	return change{bucketDone, resultKey(r.Key), encode(storedResult{r, r.Host, r.Lane})}
}

func parseResult(key, value []byte) (frontier.Result, error) {
	var stored storedResult
	if len(key) != 8 || json.Unmarshal(value, &stored) != nil {
		return stored.Result, errDamaged
	}
	stored.Key, stored.Job.Host, stored.Job.Lane = frontier.Key(binary.BigEndian.Uint64(key)), stored.Host, stored.Lane
	return stored.Result, nil
}

func noteKey(topic, name string) []byte { return []byte(topic + "\x00" + name) }

func encode[T frontier.Job | storedResult](value T) []byte {
	data, _ := json.Marshal(value) // these types hold nothing that JSON cannot
	return data
}

// scan tells load of all that the file holds, and each of every job, as far as its key describes it.
func scan(tx *bbolt.Tx, load frontier.Loader, each func(frontier.Job)) error {
	err := tx.Bucket([]byte(bucketNotes)).ForEach(func(key, value []byte) error {
		topic, name, _ := strings.Cut(string(key), "\x00")
		if err := load.Note(topic, name, value); err != nil {
			return fmt.Errorf("%w: %w", errDamaged, err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	err = tx.Bucket([]byte(bucketDone)).ForEach(func(key, value []byte) error {
		result, err := parseResult(key, value)
		if err == nil {
			load.Result(result)
		}
		return err
	})
	if err != nil {
		return err
	}
	var last frontier.Job
	jobs := 0
	err = tx.Bucket([]byte(bucketQueue)).ForEach(func(key, value []byte) error {
		job, err := parseJobKey(key)
		if err != nil || !json.Valid(value) {
			return errDamaged
		}
		if jobs > 0 && (job.Host != last.Host || job.Lane != last.Lane) {
			load.Lane(last.Host, last.Lane, jobs)
			jobs = 0
		}
		last = job
		jobs++
		each(job)
		return nil
	})
	if err == nil && jobs > 0 {
		load.Lane(last.Host, last.Lane, jobs)
	}
	return err
}
