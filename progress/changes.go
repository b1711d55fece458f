package progress

// CountChange counts a URL that was compared with an earlier copy, by what came of it:
// "new", "changed", "unchanged" or "gone". bytesSaved is the size of a page that was not downloaded.
func (t *Tracker) CountChange(change string, bytesSaved int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.changes == nil {
		t.changes = reasonCounts{}
	}
	t.changes.add(change, 1)
	t.bytesSaved += int64(max(bytesSaved, 0))
}
