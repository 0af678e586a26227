package main

import (
	"fmt"
	"slices"
)

// counter is a thing that must never happen.
type counter string

const (
	lost       counter = "lost answers"
	doubled    counter = "doubled answers"
	misordered counter = "misordered answers"
	half       counter = "half answers or open streams"
	unaudited  counter = "tool requests without an audit row"
	repeated   counter = "repeated writes"
	unfinished counter = "audit rows left unfinished"
	unverified counter = "failures of bot audit verify"

	unread     counter = "attachments ignored in silence"
	lostFile   counter = "files lost or damaged"
	extraFile  counter = "files posted twice or astray"
	unapproved counter = "writes without their asker's approval"
	dropped    counter = "approved writes dropped in silence"
	borrowed   counter = "calls through another person's account"
	exposed    counter = "sign-in links that others could see"
	rejected   counter = "genuine events rejected"
	hammered   counter = "platforms pressed past their rate limits"
)

var counters = []counter{
	lost, doubled, misordered, half, unaudited, repeated, unfinished, unverified,
	unread, lostFile, extraFile, unapproved, dropped, borrowed, exposed, rejected, hammered,
}

// nobody stands for the question of what cannot be traced to one.
const nobody = -1

// feat is a thing that should happen.
type feat string

const (
	answered       feat = "whole answers"
	unasked        feat = "help questions, webhooks and reminders with their one post"
	attachmentRead feat = "attachments read"
	filePosted     feat = "files posted once"
	approvedWrite  feat = "writes made after approval"
	withheldWrite  feat = "writes not made, being denied or ignored"
	ownAccount     feat = "calls through the asker's own account"
	privateLink    feat = "sign-in links sent in private"
)

var feats = []feat{answered, unasked, attachmentRead, filePosted, approvedWrite, withheldWrite, ownAccount, privateLink}

type offence struct {
	counter  counter
	question int
	detail   string
}

type verdict struct {
	offences []offence
	// whole has the text of each whole answer, by its question.
	whole map[int]string
	// done counts what went as it should, to show that the run got that far.
	done map[feat]int
	// overtaken counts the answers that came after that of an unordered question.
	overtaken int
	// failures counts the visible failures by their text.
	failures map[string]int
}

func (v *verdict) blame(c counter, question int, format string, args ...any) {
	v.offences = append(v.offences, offence{c, question, fmt.Sprintf(format, args...)})
}

func (v *verdict) of(c counter) []offence {
	return slices.DeleteFunc(slices.Clone(v.offences), func(o offence) bool { return o.counter != c })
}
