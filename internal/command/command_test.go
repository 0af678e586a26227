package command

import (
	"testing"

	"github.com/errandbot/errand/chat"
)

func TestParse(t *testing.T) {
	for _, test := range []struct {
		text, slash string
		want        string
		argument    string
	}{
		{"/weather  Paris, TX ", "", "weather", "Paris, TX"},
		{"/Calc\n1 + 1", "", "calc", "1 + 1"},
		{"/errand search tides", "", "search", "tides"},
		{"Reset", "", "reset", ""},
		{"Stop!", "", "stop", ""},
		{"weather", "", "", ""},
		{"reset the router how?", "", "", ""},
		{"/etc/hosts is what?", "", "", ""},
		{"/tool calculate {}", "", "", ""},
		{"/What is a zebra?", "token", "", ""},
		{"/help me draw one", "token", "", ""},
		{"/memory leaks in Go?", "token", "", ""},
		{"Connect linear", "", "connect", "linear"},
		{"/disconnect linear", "token", "disconnect", "linear"},
		{"connect the dots", "", "", ""},
		{"/connect the dots", "token", "", ""},
		{"/preferences Time zone Oslo", "token", "preferences", "Time zone Oslo"},
		{"/preferences of cats?", "token", "", ""},
		{"/memory forget 12", "token", "memory", "forget 12"},
	} {
		message := chat.Message{Text: test.text, Private: test.slash != ""}
		if got, argument := parse(chat.Traits{Hosted: true}, message); got.name != test.want || argument != test.argument {
			t.Errorf("%q is %q with %q", test.text, got.name, argument)
		}
	}
}
