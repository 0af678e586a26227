package skill

import "testing"

func FuzzFrontMatter(f *testing.F) {
	f.Add("---\nname: pdf\ndescription: Use when: asked\n---\nBody")
	f.Add("---\r\nname: PDF Tools\r\ndescription: >\r\n  a\r\n---")
	f.Fuzz(func(t *testing.T, text string) {
		if h, _, err := parse(text, "folder"); err == nil && (!nameForm().MatchString(h.Name) || h.Description == "") {
			t.Errorf("accepted %+v", h)
		}
	})
}
