package crawler

import (
	"net/url"
	"strings"
	"sync"

	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// folders holds the folders of the named URLs, for Config.NoParent. Its zero value is empty.
type folders struct {
	mu sync.RWMutex
	// users counts the named URLs that want each folder.
	users map[string]int
	// narrowed holds the named URLs, such as /docs, that proved to be folders themselves.
	narrowed map[string]bool
}

// placeOf returns a URL's host and path. Like the scope, it ignores the scheme, the port and "www.".
func placeOf(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return strings.TrimPrefix(urls.Host(u), "www.") + "/" + strings.TrimPrefix(u.Path, "/")
}

// folderOf cuts a place after its last slash.
func folderOf(place string) string { return place[:strings.LastIndexByte(place, '/')+1] }

// name adds the folder of a URL that the user gave.
func (f *folders) name(address string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if place := placeOf(address); !f.narrowed[place] {
		f.count(folderOf(place), 1)
	}
}

// move takes in that a named URL redirects, and reports whether the target's folder
// was added. One above the named URL is not: a redirect to /login must not open the whole site.
func (f *folders) move(from, to string) (added bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	named, target := placeOf(from), placeOf(to)
	if strings.HasPrefix(named, folderOf(target)) {
		return false
	}
	f.count(folderOf(target), 1)
	if strings.HasPrefix(target, named+"/") && !f.narrowed[named] {
		f.narrowed[named] = true
		f.count(folderOf(named), -1)
	}
	return true
}

// count needs f.mu. A note from an earlier run comes before its URL is named, so there may be nothing to take back.
func (f *folders) count(folder string, n int) {
	if f.users == nil {
		f.users, f.narrowed = map[string]int{}, map[string]bool{}
	}
	f.users[folder] = max(0, f.users[folder]+n)
}

// contain reports whether a URL is in or below one of the folders.
func (f *folders) contain(address string) bool {
	f.mu.RLock()
	defer f.mu.RUnlock()
	for folder := folderOf(placeOf(address)); folder != ""; folder = folderOf(folder[:len(folder)-1]) {
		if f.users[folder] > 0 {
			return true
		}
	}
	return false
}
