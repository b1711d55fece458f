package statedb

import (
	"cmp"
	"fmt"

	"go.etcd.io/bbolt"
)

// checkFile finds the damage that reading alone would not, such as a wrong free
// list, which makes a later write panic or overwrite a page in use.
func checkFile(tx *bbolt.Tx) error {
	// tx.Check runs in its own goroutine, where a panic would end the program. So all
	// that it will read is read here first, where guarded turns a panic into an error.
	if err := cmp.Or(checkPages(tx), checkKeys(tx)); err != nil {
		return err
	}
	var first error
	for err := range tx.Check() {
		first = cmp.Or(first, err)
	}
	if first != nil {
		return fmt.Errorf("%w: %w", errDamaged, first)
	}
	return nil
}

// checkPages sees that every page, free or not, lies inside the file.
func checkPages(tx *bbolt.Tx) error {
	const metaPages = 2
	pages, free := int(tx.Size())/tx.DB().Info().PageSize, 0
	id := metaPages
	for ; id < pages; id++ {
		page, err := tx.Page(id)
		if err != nil {
			return err
		}
		if page.Type == "free" {
			free++
		} else {
			id += page.OverflowCount
		}
	}
	if id != pages || free != tx.DB().Stats().FreePageN {
		return fmt.Errorf("%w: its pages do not add up", errDamaged)
	}
	return nil
}

// checkKeys sees that a search finds every key.
func checkKeys(tx *bbolt.Tx) error {
	return tx.ForEach(func(_ []byte, bucket *bbolt.Bucket) error {
		if bucket == nil {
			return errDamaged
		}
		search := bucket.Cursor()
		return bucket.ForEach(func(key, _ []byte) error {
			if found, _ := search.Seek(key); string(found) != string(key) {
				return fmt.Errorf("%w: its keys are out of order", errDamaged)
			}
			return nil
		})
	})
}
