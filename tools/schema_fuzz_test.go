package tools_test

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/errandbot/errand/tools"
)

func FuzzAServersSchema(f *testing.F) {
	f.Add(`{"type": "object", "properties": {"a": {"type": "array"}, "b": {"$ref": "#/$defs/b"}}, "$defs": {"b": {"anyOf": [true, {"type": "null"}]}}}`, `{"a": "[1]"}`)
	f.Add(`{"oneOf": [{"properties": {"a": {"enum": [1]}}, "required": ["a"]}, {"allOf": [{"properties": {"b": false}}]}]}`, `{"a": 1}`)
	f.Add(`{"$ref": "#"}`, `{}`)
	f.Fuzz(func(t *testing.T, text, arguments string) {
		var schema jsonschema.Schema
		if json.Unmarshal([]byte(text), &schema) != nil {
			t.Skip()
		}
		tool, err := tools.NewWithSchema(tools.Spec{Name: "t", Description: "d"}, &schema,
			func(context.Context, tools.Call, json.RawMessage) (tools.Result, error) { return tools.Result{}, nil })
		if err != nil {
			return
		}
		if !json.Valid(tool.Parameters) {
			t.Errorf("a model would get %s", tool.Parameters)
		}
		_, _ = tool.Prepare(arguments) // it may refuse them, but must return
	})
}
