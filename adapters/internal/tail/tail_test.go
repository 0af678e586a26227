package tail

import (
	"slices"
	"strconv"
	"testing"
)

func TestTails(t *testing.T) {
	var tails Tails[string]
	want := func(id string, n int, messages ...string) {
		t.Helper()
		if got := tails.Before("c", id, n); !slices.Equal(got, messages) {
			t.Errorf("the %d before %s are %q, want %q", n, id, got, messages)
		}
	}
	for _, id := range []string{"8", "10", "9", "10", "2"} {
		tails.Add("c", id, "m"+id)
		tails.Add("other", id, "elsewhere")
	}
	want("11", 3, "m8", "m9", "m10")
	want("10", 3) // what came before 8 is unknown

	tails.Replace("c", "9", "edited")
	tails.Drop("c", "7")
	want("10", 2, "m8", "edited")
	tails.Drop("c", "9")
	want("11", 1)

	for i := range 100 {
		tails.Add("c", strconv.Itoa(100+i), "m")
	}
	want("200", perChannel+1)
	want("200", 1, "m")
	tails.Clear()
	want("200", 1)
}
