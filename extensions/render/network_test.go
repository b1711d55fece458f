package render_test

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/extensions/render"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

// trap listens for TCP and UDP on loopback, and counts whatever comes.
func trap(t *testing.T) (tcp, udp string, contacts *atomic.Int32) {
	contacts = new(atomic.Int32)
	stream, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	packets, err := net.ListenPacket("udp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _, _ = stream.Close(), packets.Close() })
	go func() {
		for conn, err := stream.Accept(); err == nil; conn, err = stream.Accept() {
			contacts.Add(1)
			_ = conn.Close()
		}
	}()
	go func() {
		for _, _, err := packets.ReadFrom(make([]byte, 2048)); err == nil; _, _, err = packets.ReadFrom(make([]byte, 2048)) {
			contacts.Add(1)
		}
	}()
	return stream.Addr().String(), packets.LocalAddr().String(), contacts
}

const everyWayOut = `<!doctype html>
<link rel=stylesheet href=/style.css><link rel=icon href=/no/icon><link rel=manifest href=/no/manifest>
<link rel=prefetch href=/no/prefetch><link rel=prerender href=/no/prerender><link rel=preconnect href=http://$TCP>
<script type=speculationrules>{"prefetch": [{"urls": ["/no/speculated", "http://$TCP/"]}], "prerender": [{"urls": ["/no/prerendered"]}]}</script>
<div id=root></div><img src=/no/image><video src=/no/video autoplay></video><object data=http://$TCP/></object>
<iframe src=/frame></iframe><iframe src=/private/frame></iframe><iframe src=http://$TCP/></iframe><iframe src=$FILE></iframe>
<iframe sandbox=allow-scripts srcdoc="<script>new WebSocket('ws://$TCP/'); fetch('/private/sandboxed')</script>"></iframe>
<form action=/no/form method=post></form><a id=download href=/no/download download></a><a id=blank href=/no/blank target=_blank></a>
<script src=/script.js></script><script src=/private/script.js></script><script src=$FILE></script><script src=/matomo.js></script>
<script>
const seen = new Set(), note = (what) => { seen.add(what); root.textContent = [...seen].sort().join(" ") };
note(window.fromScript);
new Worker("/worker.js").onmessage = (e) => note(e.data);
new SharedWorker("/shared.js");
navigator.serviceWorker.register("/service.js").catch(() => {});
navigator.sendBeacon("/no/beacon", "x");
for (const method of ["POST", "PUT", "DELETE", "HEAD"]) fetch("/no/method", { method }).catch(() => {});
fetch("/private/data").catch(() => {});
fetch("$FILE").then((r) => r.text()).then(note, () => {});
new EventSource("/no/events");
new WebSocket("ws://$TCP/");
new WebSocket("ws://" + location.host + "/no/socket");
new WebTransport("https://$UDP/").ready.catch(() => {});
const peer = new RTCPeerConnection({ iceServers: [{ urls: ["stun:$UDP", "turn:$UDP", "turn:$TCP?transport=tcp"], username: "u", credential: "c" }] });
peer.createDataChannel("x");
peer.setLocalDescription().then(() => note("peer"));
open("/no/popup");
open("http://$TCP/");
download.click();
blank.click();
onload = () => { note(fromFrame); document.forms[0].submit(); setTimeout(() => location = "$FILE", 100) };
setTimeout(() => note("end"), 1500);
</script>`

func TestTheBrowserHasNoNetworkOfItsOwn(t *testing.T) {
	dir := t.TempDir()
	netLog, file := filepath.Join(dir, "net.json"), filepath.Join(dir, "secret.js")
	must(t, os.WriteFile(file, []byte(`window.fromScript = "secret"`), 0o600))
	browser := ownBrowser(t, render.WithBrowserArgs("--log-net-log="+netLog))
	tcp, udp, contacts := trap(t)
	fill := strings.NewReplacer("$TCP", tcp, "$UDP", udp, "$FILE", "file://"+file).Replace
	escape := fill(`fetch("/private/data").catch(() => {}); new WebSocket("ws://$TCP/");`)
	s := serve(t, testsite.Routes{
		"/robots.txt": testsite.Text("User-agent: *\nDisallow: /private/"),
		"/":           testsite.HTML(fill(everyWayOut)),
		"/style.css":  testsite.Reply(http.StatusOK, `@font-face { font-family: f; src: url(/no/font) } div { font-family: f; background: url(/no/background) }`, "Content-Type", "text/css"),
		"/script.js":  script(`window.fromScript = "script"`),
		"/frame":      testsite.HTML(`<script>` + escape + `parent.fromFrame = "frame"</script>`),
		"/worker.js":  script(escape + `fetch("/worker-data").then((r) => r.text()).then(postMessage)`),
		"/shared.js":  script(escape), "/service.js": script(escape),
		"/worker-data": testsite.Text("worker"),
	})
	r := newReader(t, browser, extensions.WithRate(20))
	// Only our own client adds this header.
	r.WithTransport(transportFunc(func(req *http.Request) (*http.Response, error) {
		req = req.Clone(req.Context())
		req.Header.Set("Via", "our client")
		return http.DefaultTransport.RoundTrip(req)
	}))
	r.want(t, s.URL+"/", "end frame peer script worker")
	must(t, browser.Close())

	s.wantPaths(t, "/", "/style.css", "/script.js", "/frame", "/worker.js", "/worker-data", "/shared.js")
	for _, arrival := range s.Arrivals() {
		if h := arrival.Header; arrival.Method != http.MethodGet || h.Get("Via") != "our client" || h.Get("User-Agent") != agent || strings.Contains(fmt.Sprint(h), "Sec-") {
			t.Errorf("%s %s came with %v", arrival.Method, arrival.Path, h)
		}
	}
	if early := s.Arrivals().Early(50 * time.Millisecond); early > 0 || contacts.Load() > 0 {
		t.Errorf("%d requests came early, and the browser made %d contacts of its own", early, contacts.Load())
	}
	wantNoSockets(t, netLog)
}

// wantNoSockets reads Chromium's own log of its network, which also has what it does for itself, such as looking for updates.
func wantNoSockets(t *testing.T, netLog string) {
	content, err := os.ReadFile(netLog)
	must(t, err)
	head, events, _ := strings.Cut(string(content), `"events": [`) // the end is missing, since the browser was killed
	var log struct {
		Constants struct{ LogEventTypes map[string]int }
	}
	must(t, json.Unmarshal([]byte(head+`"events": []}`), &log))
	count := func(name string) int {
		id, known := log.Constants.LogEventTypes[name]
		if !known {
			t.Errorf("the log knows no event %s", name)
		}
		return strings.Count(events, fmt.Sprintf(`"type":%d},`+"\n", id))
	}
	if count("REQUEST_ALIVE") == 0 {
		t.Error("the log shows none of the attempts that were stopped")
	}
	for _, name := range []string{"TCP_CONNECT", "UDP_CONNECT", "UDP_BYTES_SENT", "DNS_TRANSACTION", "HOST_RESOLVER_SYSTEM_TASK"} {
		if n := count(name); n > 0 {
			t.Errorf("the browser's log has %d of %s", n, name)
		}
	}
}

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

func TestPostGoesOnlyWhereItIsAllowed(t *testing.T) {
	echo := func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprint(w, r.Method, " ", r.PostFormValue("q"))
	}
	s := serve(t, testsite.Routes{
		"/query": app(`load("/graphql", { method: "POST", body: new URLSearchParams("q=books") })`), "/graphql": echo,
		"/order": app(`load("/orders", { method: "POST" }); load("/graphql", { method: "DELETE" })`),
	})
	r := newReader(t, sharedBrowser(t, render.WithAllowPost(regexp.MustCompile(`/graphql$`))))
	r.want(t, s.URL+"/query", "POST books")
	_ = r.wantFailure(t, s.URL+"/order", "--render-allow-post")
	s.wantPaths(t, "/query", "/graphql", "/order")
}

func TestCredentialsStayWithTheirOriginAndCookiesWithTheirSite(t *testing.T) {
	api := serve(t, testsite.Routes{"/open": testsite.Reply(http.StatusOK, "open", "Access-Control-Allow-Origin", "*"), "/closed": testsite.Text("closed")})
	other := strings.Replace(api.URL, "127.0.0.1", "localhost", 1)
	s := serve(t, testsite.Routes{
		"/": app(`document.cookie = "lang=de";
			const get = (url) => fetch(url, { headers: { "X-Key": "k" } }).then((r) => r.text(), () => "refused");
			Promise.all(["/own", "`+other+`/open", "`+other+`/closed"].map(get)).then(show)`, "Set-Cookie", "session=1"),
		"/own": testsite.Text("own"),
	})
	r := newReader(t, sharedBrowser(t))
	must(t, r.SetCookies(other, []*http.Cookie{{Name: "elsewhere", Value: "1"}}))
	r.OnRequest(func(req *colly.Request) { req.Headers.Set("Authorization", "Bearer secret") })
	r.want(t, s.URL+"/", "own,open,refused")

	if h := s.Arrivals().Path("/own")[0].Header; h.Get("Authorization") != "Bearer secret" || h.Get("Cookie") != "lang=de; session=1" {
		t.Errorf("the page's own origin got %v", h)
	}
	api.wantPaths(t, "/open", "/closed")
	for _, arrival := range api.Arrivals().Pages() {
		if h := arrival.Header; arrival.Method != http.MethodGet || h["Authorization"] != nil || h["Cookie"] != nil || h.Get("X-Key") != "k" {
			t.Errorf("another site got %s with %v", arrival.Method, h)
		}
	}
}
