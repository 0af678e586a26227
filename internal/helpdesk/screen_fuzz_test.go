package helpdesk

import "testing"

func FuzzScreen(f *testing.F) {
	for _, text := range []string{"Hi all, how do I reset the VPN? Thanks", "> quoted?\n```a?```\nhttps://e.test/?q @Bo", "休暇はどう申請しますか？"} {
		f.Add(text, false)
	}
	f.Fuzz(func(_ *testing.T, text string, forumPost bool) { Screen(text, forumPost) })
}
