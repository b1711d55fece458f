package pace

import (
	"net/url"
	"strings"
	"time"
	"unicode"
)

const (
	// A host that has given no page is asked for this many that must be paid for: in one folder, in
	// one section, and in all. The first two leave requests for the other parts of the site.
	paidInFolder, paidInSection, paidInAll = 5, 7, 9
	paywallLasts                           = 15 * time.Minute
	longestFolder                          = 100
)

// Paywall is the run of answers that asked for payment since the last page that was free.
type Paywall struct {
	// Paid has the folder of each, with a space after it. Last is when the latest came, and Price what it asked.
	Paid  string    `json:"paid"`
	Last  time.Time `json:"last"`
	Price string    `json:"price,omitzero"`
}

// Unpaid is an answer that asks for payment.
type Unpaid struct {
	// Folder is from FolderOf.
	Folder, Price string
	IsRoot        bool
}

// FolderOf returns the folder of a URL. Pages at the top go by the letters that their names
// begin with, so /paid-1 and /paid-2 are together, and /about is not with them.
func FolderOf(u *url.URL) string {
	path := "/" + strings.TrimPrefix(u.EscapedPath(), "/")
	path = path[:min(len(path), longestFolder)]
	if end := strings.LastIndexByte(path, '/'); end > 0 {
		return path[:end+1]
	}
	return sectionOf(path)
}

// sectionOf returns the letters that a path begins with.
func sectionOf(path string) string {
	return strings.TrimSuffix(path, strings.TrimLeftFunc(strings.TrimPrefix(path, "/"), unicode.IsLetter))
}

func (p *Paywall) add(now time.Time, answer Unpaid) {
	if now.Sub(p.Last) >= paywallLasts {
		p.Paid = ""
	}
	if !p.Full() {
		p.Paid += answer.Folder + " "
	}
	p.Last, p.Price = now, answer.Price
}

// Full reports whether so many pages in a row have asked for payment that all may.
func (p *Paywall) Full() bool { return strings.Count(p.Paid, " ") >= paidInAll }

// MustPay reports whether a URL is taken to need payment without being asked for. None is on a host that gives pages for free.
func (s *State) MustPay(now time.Time, u *url.URL) bool {
	p := &s.Paywall
	if p.Paid == "" || s.Known != (Known{}) || now.Sub(p.Last) >= paywallLasts {
		return false
	}
	folder, inFolder, inSection := FolderOf(u), 0, 0
	for paid := range strings.FieldsSeq(p.Paid) {
		if paid == folder {
			inFolder++
		}
		if sectionOf(paid) == sectionOf(folder) {
			inSection++
		}
	}
	return p.Full() || inFolder >= paidInFolder || inSection >= paidInSection
}
