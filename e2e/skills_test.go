package e2e

import (
	"testing"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/testkit/tooltest"
)

func (w *world) writeSkill(folder, name, body string) {
	w.writeFile(folder+"/"+name+"/SKILL.md", "---\nname: "+name+"\ndescription: About "+name+".\nallowed-tools: remember fetch_url\n---\n"+body)
}

func TestSkillsAreOfferedAndOpenedOnlyInTheirRooms(t *testing.T) {
	onBoth(t, func(w *world) {
		w.EnforceLimits(0)
		finance := w.AddChannel("finance")
		w.configure("skills: [team]\nchannels: {%q: {skills: [money]}}", w.member(finance.Channel))
		w.writeSkill("team", "minutes", "markminutes")
		w.writeSkill("money", "payroll", "markpayroll; see https://example.com/rates")
		w.writeFile("money/payroll/references/rates.md", "markrates")
		w.writeFile("team/broken/SKILL.md", "---\nname: broken\n---\n")
		w.wantIn(w.serve().Output(), "team/broken", "no description")

		const readAll = "Pay\n" + `call read {"source": "payroll"}` + "\n" + `call read {"source": "payroll/references/rates.md"}` + "\n" +
			`call read {"source": "minutes/../../money/payroll/SKILL.md"}` + "\n" + `call read {"source": "skills"}`
		w.ask(w.ana, w.channel, readAll)
		w.wantIn(w.lastPrompt(), "- minutes: About minutes.")
		w.wantNotIn(w.lastPrompt(), "About payroll", "markpayroll", "markrates", "markminutes")

		thread := w.ask(w.ana, finance, readAll).Place
		w.wantIn(w.lastPrompt(), "- payroll: About payroll.\n- minutes", "\nSkill payroll.", "markpayroll", "\nmarkrates")

		// What a skill lists or says lifts no approval.
		w.mention(w.ana, thread, "Go on\n"+`call remember {"text": "x"}`)
		w.check(w.Press(w.waitFor(thread, withButton(chat.Approve)), w.ana, chat.Deny))
		w.waitFor(thread, saying("did not approve"))

		// A file of a skill's name is still data.
		w.ask(w.ana, w.channel, "Read\n"+`call read {"source": "minutes.md"}`, chat.File{Name: "minutes.md", Data: []byte("markfile")})
		w.wantNotIn(w.lastPrompt(), "\nmarkfile")
	})
}

func TestASkillsScriptRunsInTheSandbox(t *testing.T) {
	tooltest.NeedsSandbox(t)
	w := newWorld(t)
	w.configure("skills: [team, missing]\nchannels: {api: {skills: [other]}}")
	w.writeSkill("team", "tax", "Run scripts/add.py")
	w.writeSkill("other", "closed", "")
	w.writeFile("team/tax/.env", "markhidden")
	w.writeFile("team/tax/assets/deep/rate.txt", "25")
	w.writeFile("team/tax/scripts/rates.py", "import pathlib\nRATE = int((pathlib.Path(__file__).parents[1] / 'assets/deep/rate.txt').read_text())")
	w.writeFile("team/tax/scripts/add.py", "import sys, rates\nif __name__ == '__main__':\n    print('total', int(open(sys.argv[1]).read()) + rates.RATE)\n    sys.exit(0)")
	w.run("ask", "--file", w.writeFile("net.txt", "100"), "Add\n"+`call read {"source": "tax"}`+"\n"+
		callPython("import os\nrun_script('skills/tax/scripts/add.py', 'in/net.txt')\nos.path.exists('skills/closed'), sorted(os.listdir('skills/tax'))"))
	w.wantIn(w.lastPrompt(), "run_script(", "total 125", "(False, ['SKILL.md', 'assets', 'scripts'])")
	w.wantIn(w.try("", "doctor").stdout, "skills: 1 in", "missing: it cannot be read: no such file")
}
