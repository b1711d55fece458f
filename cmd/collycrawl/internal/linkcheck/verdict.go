package linkcheck

import (
	"cmp"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/internal/text/redirect"
)

// The results of a link.
const (
	OK        = "ok"
	Broken    = "broken"
	Unchecked = "unchecked"
)

// Reasons that other files of this package look at.
const (
	reasonExcluded        = "excluded"
	reasonLogin           = "login"
	reasonOffline         = "offline"
	reasonMissingFragment = "missing-fragment"
	reasonTime            = "out-of-time"
)

// verdict is what is known of a link. It is Broken only on evidence.
type verdict struct {
	Result string `json:"result"`
	Reason string `json:"reason,omitempty"`
	Status int    `json:"status,omitempty"`
	// doubtful is set for a failure that we would also see if our own network were down, and ours if that is the likely cause.
	doubtful, ours bool
}

func broken(reason string) verdict    { return verdict{Result: Broken, Reason: reason} }
func unchecked(reason string) verdict { return verdict{Result: Unchecked, Reason: reason} }

func (c *Check) judgeStatus(status int) (v verdict) {
	switch {
	case status/100 == 2, slices.Contains(c.AcceptStatus, status):
		v.Result = OK
	case status == http.StatusNotFound, status == http.StatusGone:
		v = broken("not-found")
	case status/100 == 5: // the library has tried again
		v = broken("server-error")
	case status == http.StatusUnauthorized:
		v = unchecked(reasonLogin)
	case status == http.StatusForbidden:
		v = unchecked("forbidden")
	default:
		v = unchecked(extensions.ReasonHTTPStatus)
	}
	v.Status = status
	return v
}

// judgeError also looks into the error of a robots.txt, which is the first request to meet a dead host.
func (c *Check) judgeError(err error) (v verdict) {
	_, reason := extensions.Classify(err)
	dial, _ := errors.AsType[*net.OpError](err)
	lookup, _ := errors.AsType[*net.DNSError](err)
	refusal, _ := errors.AsType[*extensions.ThrottleError](err)
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case dial != nil && dial.Op != "dial" && (dial.Op == "proxyconnect" || strings.HasPrefix(dial.Op, "socks")):
		return verdict{Result: Unchecked, Reason: "proxy", doubtful: true, ours: true}
	case lookup != nil && lookup.IsNotFound:
		return verdict{Result: Broken, Reason: "no-such-host", doubtful: true}
	case lookup != nil, errors.Is(err, syscall.ENETUNREACH):
		return verdict{Result: Unchecked, Reason: "unreachable", doubtful: true, ours: true}
	case errors.Is(err, syscall.ECONNREFUSED):
		return verdict{Result: Broken, Reason: "connection-refused", doubtful: true}
	case badCertificate:
		return broken("bad-certificate")
	case errors.Is(err, redirect.ErrBad):
		return broken("bad-redirect")
	case refusal == nil || reason == extensions.ReasonRobotsUnreachable:
		return unchecked(reason)
	}
	isLasting503 := reason == extensions.ReasonThrottled && refusal.StatusCode == http.StatusServiceUnavailable && refusal.Header().Get("Retry-After") == ""
	if isLasting503 || slices.Contains(c.AcceptStatus, refusal.StatusCode) {
		return c.judgeStatus(refusal.StatusCode)
	}
	return verdict{Result: Unchecked, Reason: reason, Status: refusal.StatusCode}
}

var loginPath = regexp.MustCompile(`(?i)/(?:[\w-]*[_-])?(?:log[_-]?[io]n|sign[_-]?in|sso|authorize)(?:\.\w+)?(?:$|[/?])`)

// judge returns the verdict on a link, once all documents are known.
func (to *target) judge() verdict {
	d := cmp.Or(to.final, to.document)
	v, element := d.verdict, namesElement(to.fragment)
	switch {
	case to.final != nil && v.Result == OK && loginPath.MatchString(d.url) && !loginPath.MatchString(to.url):
		v.Result, v.Reason = Unchecked, reasonLogin
	case v.Result != OK || element == "" || !d.isPage || hasFragment(d.anchors, element):
	case !d.read || d.refreshes:
		v.Result, v.Reason = Unchecked, "fragment-unknown"
	default:
		v.Result, v.Reason = Broken, reasonMissingFragment
	}
	return v
}
