package optout

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"testing/synctest"
)

// judge runs Response, and checks that the body then reads and closes as it would have.
// It returns how many bytes Response itself read.
func judge(t *testing.T, header http.Header, sent []byte, maxBytes int64) (Signals, int) {
	t.Helper()
	source := &spyBody{Reader: iotest.HalfReader(bytes.NewReader(sent))}
	resp := &http.Response{Header: header, Body: source}
	signals, err := myBot.Response(Site{}, resp, maxBytes)
	if err != nil {
		t.Fatal(err)
	}
	read := source.read
	if got, err := io.ReadAll(resp.Body); err != nil || !bytes.Equal(got, sent) {
		t.Errorf("the body changed: %d bytes for %d, error %v", len(got), len(sent), err)
	}
	if err := resp.Body.Close(); err != nil || source.closes != 1 {
		t.Errorf("closed %d times, error %v", source.closes, err)
	}
	return signals, read
}

func TestResponseReadsNoMoreThanItNeeds(t *testing.T) {
	image := append([]byte("\x89PNG\r\n\x1a\n"), make([]byte, 8<<20)...)
	page := []byte(`<html><meta name="tdm-reservation" content="0">` + strings.Repeat("text ", 999))
	for name, test := range map[string]struct {
		header http.Header
		body   []byte
		want   string
		read   int
	}{
		"a large image with noai": {headerOf("Content-Type: image/png", "X-Robots-Tag: noai"), image, "noai@header!", 0},
		"a reserved image":        {headerOf("Content-Type: image/png", "TDM-Reservation: 1"), image, "tdm-reservation[1]@header!", 0},
		"an image":                {headerOf("Content-Type: image/png"), image, "", 0},
		"an image with no type":   {headerOf(), image, "", sniffSize},
		"a page with noai":        {htmlHeader("X-Robots-Tag: noai"), page, "noai@header!", 0},
		"a page with no type":     {headerOf(), page, "tdm-reservation[0]@meta", len(page)},
		"a reserved page":         {htmlHeader("TDM-Reservation: 1"), page, "tdm-reservation[0]@meta tdm-reservation[1]@header", len(page)},
		"an empty page":           {htmlHeader(), nil, "", 0},
	} {
		signals, read := judge(t, test.header, test.body, 0)
		if expect(t, name, signals, test.want); read != test.read {
			t.Errorf("%s: read %d bytes, want %d", name, read, test.read)
		}
	}
}

func TestResponseStopsAtTheLimit(t *testing.T) {
	page := []byte(strings.Repeat(" ", 1000) + noAITag)
	for limit, want := range map[int]string{1: "", len(page) - 1: "", len(page): "noai@meta!"} {
		signals, read := judge(t, htmlHeader(), page, int64(limit))
		if expect(t, "a limit", signals, want); read != limit {
			t.Errorf("read %d bytes with a limit of %d", read, limit)
		}
	}
	huge := strings.Repeat(" ", maxScanSize) + noAITag
	if signals, read := judge(t, htmlHeader(), []byte(huge), 0); signals != nil || read != maxScanSize {
		t.Errorf("with no limit given, read %d bytes and found %v", read, signals)
	}
	bomb := compress(t, "gzip", huge)
	for limit, want := range map[int64]string{0: "", 1 << 20: "", 2 * maxScanSize: "noai@meta!"} {
		signals, _ := judge(t, htmlHeader("Content-Encoding: gzip"), bomb, limit)
		expect(t, "a small body that inflates past the limit", signals, want)
	}
}

func TestCompressedBodies(t *testing.T) {
	page := string(ordinaryPage(300_000, noAITag))
	for _, coding := range []string{"gzip", "deflate", "br", "zstd"} {
		sent, label := compress(t, coding, page), "Content-Encoding: "+coding
		for name, test := range map[string]struct {
			header http.Header
			body   []byte
		}{
			"whole":         {htmlHeader(label), sent},
			"with no type":  {headerOf(label), sent},
			"cut off":       {htmlHeader(label), sent[:len(sent)-5]},
			"twice":         {htmlHeader(label, "Content-Encoding: gzip"), compress(t, "gzip", string(sent))},
			"in name alone": {htmlHeader(label), []byte("\n" + page)},
		} {
			signals, _ := judge(t, test.header, test.body, 0)
			expect(t, coding+" "+name, signals, "noai@meta!")
			expect(t, coding+" "+name+" in memory", myBot.Page(Site{}, test.header, test.body), "noai@meta!")
		}
	}
	expect(t, "a nonsense coding", myBot.Page(Site{}, htmlHeader("Content-Encoding: UTF-8"), []byte(page)), "noai@meta!")
}

func TestAReadErrorIsReturnedAndReplayed(t *testing.T) {
	broken := errors.New("connection lost")
	for _, header := range []http.Header{htmlHeader(), headerOf()} {
		resp := &http.Response{Header: header, Body: io.NopCloser(io.MultiReader(strings.NewReader("<html>"), iotest.ErrReader(broken)))}
		if _, err := myBot.Response(Site{}, resp, 0); !errors.Is(err, broken) || errors.Unwrap(err) != nil {
			t.Errorf("Response returned %v", err)
		}
		if got, err := io.ReadAll(resp.Body); string(got) != "<html>" || !errors.Is(err, broken) {
			t.Errorf("the body gave %q, %v", got, err)
		}
	}
}

func TestAnUpgradedConnectionIsLeftAlone(t *testing.T) {
	source := &spyBody{Reader: strings.NewReader("frames")}
	resp := &http.Response{StatusCode: http.StatusSwitchingProtocols, Body: source}
	if _, err := myBot.Response(Site{}, resp, 0); err != nil || resp.Body != source || source.read != 0 {
		t.Errorf("read %d bytes, error %v", source.read, err)
	}
}

func TestAClosedBodyNeverShowsAnotherPage(t *testing.T) {
	var group sync.WaitGroup
	for _, letter := range []string{"a", "b", "c", "d"} {
		group.Go(func() {
			for range 200 {
				source := &spyBody{Reader: strings.NewReader(strings.Repeat(letter, 2000))}
				resp := &http.Response{Header: htmlHeader(), Body: source}
				_, _ = myBot.Response(Site{}, resp, 0)
				half := make([]byte, 1000)
				if _, err := io.ReadFull(resp.Body, half); err != nil || string(half) != strings.Repeat(letter, 1000) {
					t.Errorf("page %s read as %.20q, %v", letter, half, err)
				}
				_ = resp.Body.Close()
				_ = resp.Body.Close()
				if n, err := resp.Body.Read(half); n != 0 || !errors.Is(err, http.ErrBodyReadAfterClose) || source.closes != 1 {
					t.Errorf("after Close: %d bytes, %v, %d closes", n, err, source.closes)
				}
			}
		})
	}
	group.Wait()
}

func TestCloseEndsABlockedRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source, server := io.Pipe()
		go func() { _, _ = server.Write([]byte("<html>")) }()
		resp := &http.Response{Header: htmlHeader(), Body: source}
		if _, err := myBot.Response(Site{}, resp, 6); err != nil {
			t.Fatal(err)
		}
		go func() {
			synctest.Wait()
			_ = resp.Body.Close()
		}()
		if got, err := io.ReadAll(resp.Body); string(got) != "<html>" || !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("got %q, %v", got, err)
		}
	})
}
