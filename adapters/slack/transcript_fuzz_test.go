package slack

import (
	"testing"
	"unicode/utf8"
)

func FuzzCaptions(f *testing.F) {
	f.Add("\ufeffWEBVTT\r\n\r\nNOTE x\n\n1\n00:00.000 --> 00:02.000\n- <v Ana>Blå &amp; grå</v>\n")
	f.Fuzz(func(t *testing.T, captions string) {
		if got := spokenIn(captions); utf8.ValidString(captions) && !utf8.ValidString(got) {
			t.Errorf("got %q", got)
		}
	})
}
