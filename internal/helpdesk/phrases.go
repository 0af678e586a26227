package helpdesk

import (
	"slices"
	"strings"
	"sync"
)

// phrases gives a list, longest first. It is made on first use: most bots have no help channel.
type phrases func() []words

func list(commaSeparated string) phrases {
	return sync.OnceValue(func() (all []words) {
		for phrase := range strings.SplitSeq(commaSeparated, ",") {
			all = append(all, wordsOf(phrase))
		}
		slices.SortStableFunc(all, func(a, b words) int { return len(b) - len(a) })
		return all
	})
}

func (p phrases) in(text words) bool {
	return slices.ContainsFunc(p(), func(phrase words) bool { return strings.Contains(string(text), string(phrase)) })
}

func (p phrases) strip(text words) words {
	for _, phrase := range p() {
		for strings.Contains(string(text), string(phrase)) { // neighbours share a space
			text = words(strings.ReplaceAll(string(text), string(phrase), " "))
		}
	}
	return text
}

// Small talk. A sentence made of nothing else is ignored.
var (
	greeting = list(`hi, hii, hello, hey, heya, hiya, howdy, yo, gm, greetings, morning, good morning, good afternoon, good evening,
		good night, bye, goodbye, welcome, how are you, hows it going, hows everyone, how is everyone, whats up, happy monday, happy friday,
		hola, buenas, buenos días, buenos dias, buenas tardes, buenas noches, qué tal, hallo, moin, servus, guten morgen, guten tag, guten abend,
		schönes wochenende, bonjour, bonsoir, salut, coucou, ça va, olá, oi, bom dia, boa tarde, boa noite, tudo bem, ciao, buongiorno, buonasera,
		hoi, goedemorgen, hej, hei, god morgon, cześć, dzień dobry, ahoj, merhaba, selam, günaydın, halo, selamat pagi, xin chào,
		привет, здравствуйте, доброе утро, добрый день, добрый вечер, привіт, γεια, καλημέρα, مرحبا, السلام عليكم, صباح الخير, سلام, שלום, नमस्ते,
		こんにちは, こんばんは, おはよう, はじめまして, お疲れ様, よろしくお願いします, 你好, 您好, 大家好, 早上好, 早安, 안녕하세요, สวัสดี`)
	thanking = list(`thanks, thank you, thx, ty, tysm, cheers, appreciated, appreciate it, kudos, gracias, danke, dankeschön, vielen dank,
		merci, obrigado, obrigada, valeu, grazie, bedankt, dank je, tack, takk, kiitos, dzięki, dziękuję, děkuji, teşekkürler, teşekkür ederim,
		terima kasih, cảm ơn, спасибо, благодарю, дякую, ευχαριστώ, شكرا, תודה, धन्यवाद, शुक्रिया, ありがとう, 谢谢, 謝謝, 感谢, 감사합니다, 고맙습니다, ขอบคุณ`)
	chatting = list(`ok, okay, k, yes, yeah, yep, no, nope, sure, cool, nice, great, awesome, perfect, brilliant, wow, oops, lmao, brb, same, me too,
		1, agreed, indeed, got it, makes sense, sounds good, will do, no problem, no worries, np, sorry, bump, test, testing, ping, wrong channel,
		can i ask a question, can i ask something, i have a question, quick question, anyone here, anyone around, is anyone here`)
	addressing = list(`all, everyone, everybody, folks, team, guys, friends, there, yall, here, channel, so, and, also, btw, ok, sorry, quick question`)
	filler     = list(`all, everyone, everybody, folks, team, guys, friends, there, yall, here, again, so, very, much, a lot, a, thats, and, doing, today,
		todos, muchas, zusammen, alle, à, tous, tout le monde, beaucoup, pessoal, muito, tutti, mille, allemaal, всем, большое, جزيلا,
		ございます, ございました, です, 皆さん, 大家, 各位, ครับ, ค่ะ, มาก`)
	// socialising makes small talk of its whole sentence.
	socialising = list(`happy birthday, happy new year, happy holidays, merry christmas, congrats, congratulations, great weekend, good weekend,
		nice weekend, for lunch, for coffee, for drinks, see you, glad to be here, happy to be here, nice to meet you, please welcome, welcome aboard`)
)

var announcing = list(`announcement, announce, announcing, heads up, psa, fyi, friendly reminder, a reminder that, release notes, is out now, is now live, is now available,
	just released, just shipped, we have released, weve released, we fixed, scheduled maintenance, planned maintenance, were hiring, we are hiring,
	join us, out of office, is resolved, has been resolved, anuncio, aviso, ankündigung, annonce, annoncer, dannoncer, объявление, お知らせ, 公告, 공지`)

// Signs of a question, or of a problem.
var (
	questionOpeners = list(`how, what, whats, where, wheres, when, why, who, whos, which, is, are, can, could, does, do, did, has, should, would, any, anyone, anybody`)
	askingForHelp   = list(`how do i, how do we, how can i, how can we, is there a, is it possible, anyone know, anybody know, any idea, any ideas, please help, pls help,
		need help, wondering, not sure how, i cant, i cannot, i get, i still get, im getting, i am getting`)
	firstPerson = list(`i, im, ive, my, me`)
	trouble     = list(`not, no, cant, cannot, wont, doesnt, dont, didnt, isnt, arent, wasnt, hasnt, havent, couldnt, unable, nothing, none, never, only, still,
		error, errors, fail, fails, failed, failing, failure, crash, crashes, crashed, crashing, bug, broken, broke, breaks, stuck, hangs, hanging, freezes,
		frozen, slow, slower, forever, timeout, times out, timed out, issue, problem, trouble, wrong, incorrect, invalid, denied, refused, refuses, rejected,
		blocked, locked, expired, missing, lost, gone, disappeared, disappears, vanished, empty, blank, down, stopped, stops, keeps, suddenly, accidentally,
		by mistake, forgot, forgotten, twice, duplicate, duplicates, too, instead, whenever, every time, when i, when we, after, since, says, shows, returns,
		returning, throws, getting, weird, strange, unexpected, confused, struggling, help, need, needs, want, wants, have to, trying, tried, looking for,
		id like, wed like, would like, would be, way to, how to, tell me, explain, question, advice`)
	solved = list(`never mind, nevermind, nvm, figured it out, solved, sorted, that worked, that fixed, that did it, works now, working now, working again,
		all good, error is gone, thanks to, thanks for fixing, ya funciona, hat geklappt, ça marche, заработало, 解决了, 解決しました`)
	however = list(`but, though, however, now i, now the, now my, now it, still, not, pero, aber, mais, но, 但`)
	// englishSentence holds words that other languages lack, and that a bare topic such as "SSO with Okta" lacks too.
	englishSentence = list(`the, this, that, thats, it, its, our, you, your, im, ill, ive, weve, were, have, has, just, what, love, next week, tomorrow`)
)
