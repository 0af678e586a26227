package document

import (
	"fmt"
	"strings"
)

// unreadItems counts what a document shows but we cannot read.
type unreadItems struct{ pictures, charts, objects int }

// picture names one for the model. The sender hears only of large ones, not of logos and icons.
func (u *unreadItems) picture(description string, large bool) string {
	if large {
		u.pictures++
	}
	return notRead("Picture", description)
}

func (u *unreadItems) chart(description string) string {
	u.charts++
	return notRead("Chart", description)
}

func (u *unreadItems) object(description string) string {
	u.objects++
	return notRead("Embedded object", description)
}

func notRead(kind, description string) string {
	if description = oneLine(description); description != "" {
		return "[" + kind + ", not read: " + description + "]"
	}
	return "[" + kind + ", not read]"
}

func (u unreadItems) report(doc *Document) {
	var kinds []string
	if u.pictures > 0 {
		kinds = append(kinds, counted(u.pictures, "picture"))
	}
	if u.charts > 0 {
		kinds = append(kinds, counted(u.charts, "chart"))
	}
	if u.objects > 0 {
		kinds = append(kinds, counted(u.objects, "embedded object"))
	}
	if len(kinds) > 0 {
		doc.leaveOut("The text was read, but not %s. Send any that matter as images or files of their own.", strings.Join(kinds, " and "))
	}
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
