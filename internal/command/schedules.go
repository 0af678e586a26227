package command

import (
	"context"
	"fmt"
	"strconv"
	"strings"
)

func schedules(_ context.Context, _ Commands, r Request) (Result, error) {
	if r.argument == "" {
		return runTool("schedule", `{"action":"list"}`)
	}
	verb, number := cutWord(strings.ToLower(r.argument))
	id, err := strconv.ParseInt(strings.TrimPrefix(number, "#"), 10, 64)
	if err != nil || verb != "cancel" {
		return fail("To cancel one, give its number, such as `/schedules cancel 7`.")
	}
	return runTool("schedule", fmt.Sprintf(`{"action":"cancel","id":%d}`, id))
}
