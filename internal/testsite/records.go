package testsite

import (
	"bytes"
	"encoding/json"
)

// Record is a line of the command's output, as a program that runs the command reads it.
type Record struct {
	URL, Outcome, Reason, Change string
	FinalURL                     string `json:"final_url"`
	Status                       int
}

// ReadRecords reads the command's standard output.
func ReadRecords(output []byte) (records []Record, err error) {
	for line := range bytes.Lines(output) {
		var record Record
		if err := json.Unmarshal(line, &record); err != nil {
			return records, err
		}
		records = append(records, record)
	}
	return records, nil
}
