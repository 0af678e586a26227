// Package tooltest runs a tool in a test, with its arguments checked and its
// time limited as the gate would.
package tooltest

import (
	"context"
	"strings"
	"testing"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/tools"
)

// From returns a call by a person in a Slack channel.
func From(user, channel string) tools.Call {
	return tools.Call{Key: "key-1", Question: chat.Question{Kind: chat.Asked, Traits: chat.Traits{Hosted: true, Schedules: true}, Message: chat.Message{
		ID:      "2.0",
		Thread:  chat.ThreadID{Room: chat.Room{Platform: chat.Slack, Workspace: "T1", Channel: channel}, Root: "1.0"},
		Channel: chat.Channel{Name: "general"},
		Author:  chat.Person{ID: chat.UserID("U-" + user), Name: user},
	}}}
}

// In returns a call that works on a database.
func In(db *store.Store, call tools.Call) tools.Call {
	call.Store = db
	return call
}

// Run returns the error of the arguments, or else what the tool returns.
func Run(ctx context.Context, tool *tools.Tool, call tools.Call, arguments string) (tools.Result, error) {
	invocation, err := tool.Prepare(arguments)
	if err != nil {
		return tools.Result{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, tool.Timeout)
	defer cancel()
	if invocation.Effect != tools.Local {
		return invocation.Run(ctx, call)
	}
	var result tools.Result
	err = call.Store.InTx(ctx, func(tx *store.Store) (err error) {
		result, err = invocation.Run(ctx, In(tx, call))
		return err
	})
	return result, err
}

// Succeeds ends the test unless the call succeeds.
func Succeeds(t testing.TB, tool *tools.Tool, call tools.Call, arguments string) tools.Result {
	t.Helper()
	result, err := Run(t.Context(), tool, call, arguments)
	if err != nil {
		t.Fatalf("%s %.200s: %v", tool.Name, arguments, err)
	}
	return result
}

// MustFail is Fails for a test that looks no further at the error.
func MustFail(t testing.TB, tool *tools.Tool, call tools.Call, arguments, want string) {
	t.Helper()
	_ = Fails(t, tool, call, arguments, want)
}

// Fails ends the test unless the call fails with an error that holds want.
func Fails(t testing.TB, tool *tools.Tool, call tools.Call, arguments, want string) error {
	t.Helper()
	result, err := Run(t.Context(), tool, call, arguments)
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("%s %.200s = %q, %v; want an error with %q", tool.Name, arguments, result.Text, err, want)
	}
	return err
}
