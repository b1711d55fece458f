//go:build linux

package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"

	"github.com/collycrawl/collycrawl/extensions"
)

var sides = [2]setUp{bare, polite(extensions.WithRate(50))}

// A turnFunc does one share of a measurement, and returns its part of a ratio.
type turnFunc func(turn int) (numerator, denominator float64)

// comparison holds one figure of each side for every round.
type comparison struct{ stock, ours, percent []float64 }

// compare runs a job for stock Colly and for Polite, each in a process with a heap
// of its own. They take short turns, so that a drift in the machine's speed hits both.
func compare(job string, pageSize, rounds, turns int) (c comparison) {
	for range rounds {
		players := [2]*player{newPlayer(job, 0, pageSize), newPlayer(job, 1, pageSize)}
		for turn := range turns {
			players[turn%2].play(turn)
			players[1-turn%2].play(turn)
		}
		stock, ours := players[0].finish(), players[1].finish()
		c.stock, c.ours, c.percent = append(c.stock, stock), append(c.ours, ours), append(c.percent, 100*ours/stock)
	}
	return c
}

// print gives the medians, and the spread of the rounds.
func (c comparison) print(unit string, met func(percent float64) bool) {
	row(stockName, fmt.Sprintf("%.0f %s", median(c.stock), unit))
	judged("Polite", fmt.Sprintf("%.0f %s, %.1f%% of that (rounds: %.1f to %.1f%%)",
		median(c.ours), unit, median(c.percent), slices.Min(c.percent), slices.Max(c.percent)), met(median(c.percent)))
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

type player struct {
	cmd                    *exec.Cmd
	in                     io.WriteCloser
	out                    *bufio.Reader
	numerator, denominator float64
}

func newPlayer(job string, side, pageSize int) *player {
	cmd := childCommand(job, strconv.Itoa(side), strconv.Itoa(pageSize))
	p := &player{cmd: cmd, in: must(cmd.StdinPipe()), out: bufio.NewReader(must(cmd.StdoutPipe()))}
	check(cmd.Start())
	return p
}

func (p *player) play(turn int) {
	var numerator, denominator float64
	must(fmt.Fprintln(p.in, turn))
	must(fmt.Fscanln(p.out, &numerator, &denominator))
	p.numerator, p.denominator = p.numerator+numerator, p.denominator+denominator
}

func (p *player) finish() float64 {
	check(p.in.Close())
	check(p.cmd.Wait())
	return p.numerator / p.denominator
}

// playTurns is a player's own side: it does each turn that standard input names.
func playTurns(start func(prepare setUp, pageSize string) turnFunc, side, pageSize string) {
	play := start(sides[must(strconv.Atoi(side))], pageSize)
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		fmt.Println(play(must(strconv.Atoi(lines.Text()))))
	}
}
