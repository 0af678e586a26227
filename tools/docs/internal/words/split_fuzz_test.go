package words

import "testing"

func FuzzSplit(f *testing.F) {
	f.Add("Don't e-mail İstanbul's v1.2 snake_case C++ 東京都 ภาษาไทย Straße a\u0301")
	f.Fuzz(func(_ *testing.T, text string) { split(text) })
}
