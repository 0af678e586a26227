package main

import (
	"context"
	"encoding/json"
	"fmt"
	"time"
)

// wordyTurn is the weather turn with a question and an answer of n words each.
func (w *workshop) wordyTurn(n int) *turn {
	t := w.weatherTurn()
	t.question, t.answering.Text = prose(n)+" "+t.question, answerAbout(t.place, n)
	return t
}

func api(ctx context.Context, w *workshop, n int) (time.Duration, error) {
	return w.askAPI(ctx, w.wordyTurn(n))
}

func (w *workshop) askAPI(ctx context.Context, t *turn) (time.Duration, error) {
	body, err := json.Marshal(map[string]string{"userQuestion": t.question})
	if err != nil {
		return 0, err
	}
	return w.request(ctx, "/api/question", "application/json", string(body), t.answering.Text)
}

func askCommand(db database) timer {
	return func(ctx context.Context, w *workshop, n int) (time.Duration, error) {
		t := w.wordyTurn(n)
		return w.command(ctx, db, t.answering.Text, "ask", t.question)
	}
}

func toolCommand(db database) timer {
	return func(ctx context.Context, w *workshop, n int) (time.Duration, error) {
		return w.command(ctx, db, fmt.Sprint(n*termValue), "tool", "run", "calculate", fmt.Sprintf(`{"expression":%q}`, sumOf(n)))
	}
}

// findTools uses `bot ask`, since so many tools would change every other turn of the serving bot.
func findTools(ctx context.Context, w *workshop, n int) (time.Duration, error) {
	t := w.toolTurn("first: zoo_count_pelicans", call("find_tools", `{"query":"pelicans"}`))
	return w.configured(ctx, fmt.Sprintf("mcp: [{name: zoo, url: %s/zoo/%d}]", w.site.URL, n), t.answering.Text, "ask", t.question)
}
