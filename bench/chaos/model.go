package main

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/errandbot/errand/testkit/fakemodel"
)

const chunksPerAnswer = 8

var asking = regexp.MustCompile(`Please answer q(\d+)x`)

func (q question) text() string { return "Please answer " + tag(q.number) }

// answer is words that each say whose they are and where they belong, so that
// any piece of it that is missing, repeated or astray can be told.
func (q question) answer() []string {
	words := make([]string, q.words)
	for i := range words {
		words[i] = tag(q.number) + strconv.Itoa(i)
	}
	return words
}

var argumentOf = map[string]string{weatherTool: "location", searchTool: "query", writeTool: "title", guardedTool: "title", accountTool: "about"}

func (q question) argumentsFor(tool string) string {
	if tool == fileTool {
		return fmt.Sprintf(`{"name": %q, "content": %q}`, q.madeFile().Name, q.madeFile().Data)
	}
	return fmt.Sprintf("{%q: %q}", argumentOf[tool], tag(q.number))
}

// respond is the model. It calls a question's tools until it is shown results,
// as a real one would, so a turn that forgets a write makes it again.
func (p plan) respond(request fakemodel.Request) fakemodel.Response {
	if response, isCue := respondToCue(request); isCue {
		return response
	}
	var q *question
	var hasResults bool
	for _, message := range request.Messages {
		if found := asking.FindAllStringSubmatch(message.Text, -1); message.Role == fakemodel.Human && found != nil {
			number, _ := strconv.Atoi(found[len(found)-1][1])
			q, hasResults = &p.questions[number], false
		}
		hasResults = hasResults || message.Role == fakemodel.Tool
	}
	if q == nil || !request.Offers(weatherTool) { // a greeting, or a request for a summary
		return fakemodel.Response{Text: "Noted."}
	}

	response := fakemodel.Response{FirstTokenDelay: 20 * time.Millisecond}
	if len(q.tools) > 0 && !hasResults {
		for _, tool := range q.tools {
			response.Calls = append(response.Calls, fakemodel.Call{Name: tool, Arguments: q.argumentsFor(tool)})
		}
		return response
	}
	if q.attaches && request.Contains(string(q.attachment().Data)) {
		response.Chunks = []string{q.receipt() + "\n\n"}
	}
	for words := range slices.Chunk(q.answer(), q.words/chunksPerAnswer+1) {
		response.Chunks = append(response.Chunks, strings.Join(words, " ")+"\n\n")
	}
	if q.slow {
		response.ChunkDelay = 250 * time.Millisecond
	}
	return response
}
