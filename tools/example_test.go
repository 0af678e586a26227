package tools_test

import (
	"context"
	"fmt"
	"time"

	"github.com/errandbot/errand/tools"
)

// A tool is a function and a struct for its arguments. Add it to the list in
// cmd/bot/tools.go, and it is offered to the model, checked and audited.
func Example() {
	type input struct {
		Date string `json:"date" jsonschema:"YYYY-MM-DD"`
	}
	weekday := tools.New(tools.Spec{
		Name:        "get_weekday",
		Description: "The day of the week of a date.",
		Effect:      tools.Read,
		Progress:    "Checking the calendar",
		Subject:     "date",
	}, func(_ context.Context, _ tools.Call, in input) (tools.Result, error) {
		date, err := time.Parse(time.DateOnly, in.Date)
		if err != nil {
			return tools.Result{}, fmt.Errorf("%q is not a date; write it as YYYY-MM-DD", in.Date)
		}
		return tools.Result{Text: date.Weekday().String()}, nil
	})

	// This is how a test calls it. In the bot, only the gate does.
	invocation, err := weekday.Prepare(`{"date": "2027-05-09"}`)
	if err != nil {
		panic(err)
	}
	result, err := invocation.Run(context.Background(), tools.Call{})
	fmt.Println(invocation.Title)
	fmt.Println(result.Text, err)
	// Output:
	// Checking the calendar: 2027-05-09
	// Sunday <nil>
}
