package main

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

// progressBar redraws one line on a terminal. Elsewhere, it writes a line for each tenth of the work.
type progressBar struct {
	out         io.Writer
	title, unit string
	isTerminal  bool
	// tenths is how far it has been shown, or -1.
	tenths int
}

func newProgressBar(out io.Writer, title, unit string) *progressBar {
	file, isFile := out.(*os.File)
	return &progressBar{out: out, title: title, unit: unit, isTerminal: isFile && term.IsTerminal(int(file.Fd())), tenths: -1}
}

func (b *progressBar) show(done, total int) {
	const width = 24
	filled, tenths := width*done/max(total, 1), 10*done/max(total, 1)
	if tenths == b.tenths && (!b.isTerminal || done == total) {
		return
	}
	ending := "\n"
	if b.tenths = tenths; b.isTerminal && done < total {
		ending = "\r"
	}
	fmt.Fprintf(b.out, "%s [%-*s] %d/%d %s%s", b.title, width, strings.Repeat("=", filled), done, total, b.unit, ending)
}

// end leaves the line of a bar that stopped short.
func (b *progressBar) end() {
	if b.isTerminal && b.tenths >= 0 && b.tenths < 10 {
		fmt.Fprintln(b.out)
	}
}
