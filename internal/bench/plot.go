//go:build linux

package main

import (
	"bytes"
	"fmt"

	"github.com/collycrawl/collycrawl/internal/testsite"
)

type series struct {
	label, colour string
	arrivals      testsite.Arrivals
}

// perSecond counts the arrivals in each whole second.
func (s series) perSecond() []int {
	counts := make([]int, int(s.arrivals.Span().Seconds())+1)
	for _, arrival := range s.arrivals {
		counts[int(arrival.At.Sub(s.arrivals[0].At).Seconds())]++
	}
	return counts[:len(counts)-1]
}

// plot draws request rate against time as SVG.
func plot(limit float64, all []series) []byte {
	const left, right, top, bottom, highestRate = 60, 740, 20, 330, 55
	longest := 10
	for _, s := range all {
		longest = max(longest, (len(s.perSecond())/10+1)*10)
	}
	x := func(second float64) float64 { return left + second/float64(longest)*(right-left) }
	y := func(rate float64) float64 { return bottom - rate/highestRate*(bottom-top) }

	var svg bytes.Buffer
	text := func(x, y float64, anchor, colour, content string) {
		fmt.Fprintf(&svg, `<text x="%.0f" y="%.0f" text-anchor="%s" fill="%s">%s</text>`+"\n", x, y, anchor, colour, content)
	}
	level := func(rate float64, style string) {
		fmt.Fprintf(&svg, `<path d="M%d %.0fH%d" %s/>`+"\n", left, y(rate), right, style)
	}
	svg.WriteString(`<svg xmlns="http://www.w3.org/2000/svg" width="760" height="380" font-family="sans-serif" font-size="13">` + "\n")
	svg.WriteString(`<rect width="760" height="380" fill="#fff"/>` + "\n")
	for rate := 0.0; rate < highestRate; rate += 10 {
		level(rate, `stroke="#e3e3e3"`)
		text(left-8, y(rate)+4, "end", "#444", fmt.Sprint(rate))
	}
	for second := 0; second <= longest; second += 10 {
		text(x(float64(second)), bottom+18, "middle", "#444", fmt.Sprint(second))
	}
	text((left+right)/2, bottom+40, "middle", "#444", "seconds")
	fmt.Fprintf(&svg, `<text transform="translate(20 %d) rotate(-90)" text-anchor="middle" fill="#444">requests a second</text>`+"\n", (top+bottom)/2)
	level(limit, `stroke="#222" stroke-dasharray="5 4"`)
	text(right, y(limit)-6, "end", "#222", "the site's hidden limit")

	for i, s := range all {
		fmt.Fprintf(&svg, `<polyline fill="none" stroke="%s" stroke-width="2" points="`, s.colour)
		for second, count := range s.perSecond() {
			fmt.Fprintf(&svg, "%.0f,%.0f ", x(float64(second)+0.5), y(float64(count)))
		}
		svg.WriteString(`"/>` + "\n")
		text(right, y(47)+float64(i)*17, "end", s.colour, s.label)
	}
	svg.WriteString("</svg>\n")
	return svg.Bytes()
}
