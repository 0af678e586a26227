package preference

import "testing"

func FuzzACleanValueStaysAsItIs(f *testing.F) {
	for _, value := range []string{"new york", "Europe/Oslo", "°C", "Brazilian  Portuguese", "Be\nbrief"} {
		f.Add(value)
	}
	f.Fuzz(func(t *testing.T, value string) {
		for _, name := range All() {
			if kept, err := Clean(name, value); err == nil {
				if again, err := Clean(name, kept); again != kept || err != nil {
					t.Errorf("%s: %q became %q, %v", name, kept, again, err)
				}
			}
		}
	})
}
