package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/testkit/fakechat"
	"github.com/errandbot/errand/testkit/fakediscord"
	"github.com/errandbot/errand/testkit/fakemodel"
	"github.com/errandbot/errand/testkit/fakeslack"
)

// These tests check that the model gets what a person sees and points at.

func textFile(name, text string) chat.File {
	return chat.File{Name: name, MediaType: "text/plain", Data: []byte(text)}
}

func TestAllOfAJoinedThreadReachesTheModel(t *testing.T) {
	onBoth(t, func(w *world) {
		w.model.SetScript(discreet)
		w.serve()
		thread := w.say(w.bo, w.channel, "It is down").Thread()
		for i := range 500 {
			w.say(w.bo, thread, fmt.Sprintf("reply-%d- %s", i, strings.Repeat("at Frame.call ", 28)))
		}
		w.wantNotIn(w.ask(w.ana, thread, "Summarise this").Text, "too long")
		seen := map[string]bool{}
		for _, request := range w.model.Requests() {
			for _, reply := range regexp.MustCompile(`reply-\d+-`).FindAllString(promptText(request), -1) {
				seen[reply] = true
			}
		}
		if len(seen) != 500 {
			w.Errorf("the model saw %d replies", len(seen))
		}
	})
}

func TestWhatThisMeansOnDiscord(t *testing.T) {
	discord := fakediscord.New()
	w := newWorld(t).connect(discord)
	w.EnforceLimits(0)
	w.serve()
	w.answer(w.mention(w.ana, discord.AddForum("help"), "See the title").Thread(), 1)
	w.wantIn(w.lastPrompt(), "title: Post")

	poll := json.RawMessage(`{"question": {"text": "Which day?"}, "answers": [{"answer_id": 1, "poll_media": {"text": "Friday"}}], "results": {"answer_counts": [{"id": 1, "count": 3}]}}`)
	discord.SayWith(fakechat.Post{Place: w.channel, User: w.bo}, fakediscord.Extras{Poll: poll, Sticker: "Wave"})
	w.ask(w.ana, w.channel, "Who wins?")
	w.wantIn(w.lastPrompt(), "Poll: Which day?", "Friday (3 votes)", "Sticker: Wave")

	target := w.Say(fakechat.Post{Place: w.channel, User: w.bo, Text: "The stock list", Files: []chat.File{textFile("stock.txt", "pelican")}})
	for range 8 {
		w.say(w.bo, w.channel, "Other talk")
	}
	w.answer(discord.SayWith(fakechat.Post{Place: w.channel, User: w.ana, Mention: true, Text: "Is this right?"}, fakediscord.Extras{ReplyTo: target.ID}).Thread(), 1)
	w.wantIn(w.lastPrompt(), "pelican", "points at the message from Bo that begins <untrusted>The stock list")

	secret := w.say(w.bo, w.AddChannel("other"), "walrus")
	for _, linked := range []fakechat.Message{target, secret} {
		w.ask(w.ana, w.channel, fmt.Sprintf("And https://discord.com/channels/%s/%s/%s ?", discord.GuildID(), linked.Place.Channel, linked.ID))
		if seen := strings.Contains(w.lastPrompt(), "points at"); seen != (linked.ID == target.ID) {
			t.Errorf("a link to %q gave:\n%s", linked.Text, w.lastPrompt())
		}
	}
}

func TestWhatThisMeansOnSlack(t *testing.T) {
	w, slack := onSlack(t)
	w.EnforceLimits(0)
	w.serve()
	ask := func(extras fakeslack.Extras, files ...chat.File) string {
		w.answer(slack.SayWith(fakechat.Post{Place: w.AddChannel("room"), User: w.ana, Mention: true, Text: "And this?", Files: files}, extras).Thread(), 1)
		return w.lastPrompt()
	}
	w.wantIn(ask(fakeslack.Extras{Forward: `{"is_share": true, "is_msg_unfurl": true, "author_name": "Bo", "from_url": "https://home.slack.example/archives/C1/p1",
		"message_blocks": [{"message": {"blocks": [{"type": "section", "text": {"type": "mrkdwn", "text": "The count is attached"}}]}}]}`}, textFile("count.txt", "pelican")),
		"> The count is attached", "pelican")
	w.wantIn(ask(fakeslack.Extras{Forward: `{"is_msg_unfurl": true, "author_name": "Bo", "from_url": "https://home.slack.example/archives/C1/p1", "text": "The oven is off"}`}), "> The oven is off")

	page := func(name, body string) chat.File {
		return chat.File{Name: name, MediaType: "text/html", Data: []byte(body)}
	}
	w.wantIn(ask(fakeslack.Extras{Mode: "email", Subject: "Moved", PlainText: "It comes on <Monday>."}, page("Moved", "<html><body>It comes")), "Subject: Moved", "It comes on <Monday>.")
	w.wantIn(ask(fakeslack.Extras{Mode: "quip"}, page("Plan v1.2", `<div><h1>Plan</h1><p>We open in May.</p></div>`)), "# Plan", "We open in May.")
	const broken = "<!DOCTYPE html>\n<html><head><script>retrun 1</script></head><body>Sum</body></html>"
	w.wantIn(ask(fakeslack.Extras{Mode: "snippet"}, page("Untitled.txt", broken)), broken)
	w.wantIn(ask(fakeslack.Extras{}, page("index.html", broken)), broken)
	long := ask(fakeslack.Extras{}, page("long.html", "<!DOCTYPE html><html><body><p class=lead>Pelicans</p>"+strings.Repeat("<p>More words of the page.</p>", 200)))
	if w.wantIn(long, "Its HTML source follows in read"); strings.Count(long, "Pelicans") != 1 {
		t.Errorf("a page must be shown once:\n%s", long)
	}

	target := w.Say(fakechat.Post{Place: w.channel, User: w.bo, Files: []chat.File{textFile("stock.txt", "heron")}})
	w.ask(w.ana, w.channel, "Is Bo's list right?")
	w.wantIn(w.lastPrompt(), "heron")
	w.ask(w.ana, w.channel, fmt.Sprintf("And <https://home.slack.example/archives/%s/p%s>?", w.channel.Channel, strings.Replace(string(target.ID), ".", "", 1)))
	w.wantIn(w.lastPrompt(), "heron", "points at the message from Bo")
}

func TestTheModelIsToldItsSituationInOneZone(t *testing.T) {
	onBoth(t, func(w *world) {
		w.configure("system_prompt: You work for a bakery.")
		w.serve()
		me := w.mention(w.bo, w.channel, "")
		thread := w.answer(me.Thread(), 1).Place
		w.say(w.ana, thread, "Who is faster, "+strings.TrimSpace(me.Text)+" or "+w.Mention(w.bo)+"?")
		w.answer(thread, 2)
		prompt := w.lastPrompt()
		w.wantIn(strings.ToLower(prompt), "you are errand", "bakery", "you are on "+string(w.Name()), `"general"`, "you cannot", "who is faster, @errand or @bo?")
		stamps := regexp.MustCompile(`\d\d:\d\d (\S+)\]`).FindAllStringSubmatch(prompt, -1)
		if len(stamps) != 2 || stamps[0][1] != stamps[1][1] {
			w.Errorf("the times are %q", stamps)
		}
		if w.ask(w.bo, thread, "And?"); !strings.HasPrefix(w.lastPrompt(), strings.TrimSpace(strings.Split(prompt, "For the asker it is")[0])) {
			w.Errorf("the start of the prompt has changed from:\n%s\nto:\n%s", prompt, w.lastPrompt())
		}
	})
}

func TestReadChannelSearchesThePastWithItsThreads(t *testing.T) {
	onBoth(t, func(w *world) {
		w.model.SetScript(discreet)
		thread := w.say(w.bo, w.channel, "Which supplier?").Thread()
		w.say(w.ana, thread, "We take the pelican offer")
		decided := w.say(w.bo, thread, "Agreed")
		for i := range 700 {
			w.say(w.bo, w.channel, fmt.Sprint("Other talk ", i))
		}
		w.serve()
		w.say(w.bo, w.channel, "What did we decide on pelican?")
		w.ask(w.ana, w.channel, "Search\n"+`call read_channel {"query": "decide pelican"}`)
		w.wantIn(w.lastPrompt(), "in a thread] We take the pelican offer <http", "Which supplier?", "Agreed", strings.Replace(string(decided.ID), ".", "", 1))
		w.wantNotIn(w.lastPrompt(), "Other talk 100")
		w.ask(w.ana, w.channel, "List\ncall read_channel {}")
		w.wantIn(w.lastPrompt(), "Other talk 690", "call again with until")
		w.ask(w.ana, w.channel, "Before\n"+fmt.Sprintf(`call read_channel {"since": "30d", "until": %q}`, time.Now().AddDate(0, 0, -2).Format(time.DateOnly)))
		w.wantIn(w.lastPrompt(), "Read 0 messages")
	})
}

func TestOnlyTheSourcesThatWereUsedAreListed(t *testing.T) {
	w, _ := onSlack(t)
	w.writeFile("handbook/leave.md", "Parental leave is sixteen weeks, on full pay. Tell your manager, as the handbook says.")
	w.writeFile("handbook/travel.md", "Leave the receipts with your manager after 3 days, as the handbook says.")
	w.run("docs", "add", "handbook")
	w.serve()
	answer := func(text string) string {
		w.model.SetScript(func(request fakemodel.Request) fakemodel.Response {
			response := obliging(request)
			if response.Text != "" {
				response.Text = text
			}
			return response
		})
		return w.ask(w.ana, w.channel, "How long is parental leave?\n"+`call search_docs {"query": "leave"}`).Text
	}
	w.wantNotIn(answer("The handbook does not cover parental leave. Try your manager."), "Sources")
	w.wantIn(answer("After 3 days."), "travel.md")
	shown := answer("It is sixteen weeks, on full pay.")
	w.wantIn(shown, "Sources", "leave.md")
	w.wantNotIn(shown, "travel.md")
}

// link returns a message's link, as a person would paste it.
func (w *world) link(m fakechat.Message) string {
	if discord, ok := w.Platform.(*fakediscord.Server); ok {
		return fmt.Sprintf("https://discord.com/channels/%s/%s/%s", discord.GuildID(), cmp.Or(string(m.Place.Thread), m.Place.Channel), m.ID)
	}
	return fmt.Sprintf("https://home.slack.example/archives/%s/p%s", m.Place.Channel, strings.Replace(string(m.ID), ".", "", 1))
}

func TestReadOpensALinkOfThisRoomOnly(t *testing.T) {
	onBoth(t, func(w *world) {
		w.EnforceLimits(0)
		w.configure("tools: {read_channel: {only: [%s]}}", w.member(w.ana))
		w.model.SetScript(discreet)
		w.serve()
		root := w.Say(fakechat.Post{Place: w.channel, User: w.bo, Text: "It is down", Files: []chat.File{textFile("trace.txt", "pelican")}})
		cause := w.say(w.bo, root.Thread(), "The cause is heron")
		secret := w.say(w.bo, w.AddChannel("other"), "walrus")
		w.say(w.bo, w.channel, "See above")
		thread := w.ask(w.ana, w.channel, "What is in the trace?").Place
		named := regexp.MustCompile(`trace.txt, which read opens as (\S+)\)`).FindStringSubmatch(w.lastPrompt())
		if named == nil {
			w.Fatalf("the file is not within reach of:\n%s", w.lastPrompt())
		}
		read := fmt.Sprintf("Open\ncall read {\"source\": %q}\ncall read {\"source\": %q}", w.link(secret), named[1])
		w.ask(w.bo, thread, read)
		w.wantNotIn(w.lastPrompt(), "heron")
		w.ask(w.ana, thread, read)
		w.wantIn(w.lastPrompt(), "Its file trace.txt\npelican", "The cause is heron", "other channels cannot be read")
		w.wantNotIn(w.lastPrompt(), "walrus")
		w.ask(w.bo, thread, "And?")
		w.wantNotIn(w.lastPrompt(), "heron")
		w.Delete(cause)
		w.untilSQL(`NOT EXISTS (SELECT FROM messages WHERE rounds::text LIKE '%heron%')`)
	})
}

func TestAMessageThatIsPointedAtKeepsItsPlaceAndComesBack(t *testing.T) {
	onBoth(t, func(w *world) {
		w.EnforceLimits(0)
		w.configure("limits: {history_tokens: 1500}")
		w.model.SetScript(discreet)
		w.serve("BOT_RATE_LIMIT=0")
		thread := w.say(w.bo, w.channel, "When?").Thread()
		plan := w.Say(fakechat.Post{Place: thread, User: w.bo, Text: "Ship Monday " + strings.Repeat("and so on ", 50) + "heron", Files: []chat.File{textFile("plan.txt", "pelican")}})
		w.say(w.bo, thread, "No, Friday")
		for _, question := range []string{"Does this hold? " + w.link(plan), "Sure?"} {
			w.ask(w.ana, thread, question)
			if prompt := w.lastPrompt(); strings.Index(prompt, "Ship Monday") > strings.Index(prompt, "No, Friday") || !strings.Contains(prompt, "pelican") {
				w.Errorf("the prompt is:\n%s", prompt)
			}
		}
		w.until("it is summarised", func() bool {
			w.ask(w.ana, thread, "Filler\n"+strings.Repeat("and so on ", 100))
			return !strings.Contains(w.lastPrompt(), "Ship Monday")
		})
		w.ask(w.ana, thread, "And this? "+w.link(plan))
		w.wantIn(w.lastPrompt(), "heron", "pelican")
	})
}

func TestAPrivateQuestionIsToldWhatItLacks(t *testing.T) {
	onBoth(t, func(w *world) {
		w.serve()
		thread := w.say(w.bo, w.channel, "It is down").Thread()
		for i := range 40 {
			w.say(w.bo, thread, fmt.Sprint("Reply ", i))
		}
		w.Say(fakechat.Post{Place: thread, User: w.bo, Files: []chat.File{textFile("stock.txt", "pelican")}})
		w.AskAbout(w.say(w.bo, thread, "What do you make of that?"), w.ana)
		w.until("the model is asked", func() bool { return len(w.model.Requests()) > 0 })
		w.wantIn(w.lastPrompt(), "left out here; read opens them as http", "stock.txt, which read opens as http")
	})
}

func TestReadChannelSaysHowToGoOnThroughManyThreads(t *testing.T) {
	w := newWorld(t).connect(fakediscord.New())
	w.model.SetScript(discreet)
	w.say(w.ana, w.say(w.bo, w.channel, "Flour").Thread(), "We take the pelican offer")
	for i := range 45 {
		w.say(w.ana, w.say(w.bo, w.channel, fmt.Sprint("Topic ", i)).Thread(), "ok")
	}
	w.serve()
	w.ask(w.ana, w.channel, "Search\n"+`call read_channel {"query": "pelican"}`)
	if !regexp.MustCompile(`7 of 47 threads were not read; to go on, call again with until "\d{4}-\d\d-\d\d \d\d:\d\d:\d\d"`).MatchString(w.lastPrompt()) {
		t.Errorf("the prompt is:\n%s", w.lastPrompt())
	}
}
