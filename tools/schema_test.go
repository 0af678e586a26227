package tools_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/errandbot/errand/tools"
)

// withSchema makes a tool from the keywords of an object's schema.
func withSchema(t *testing.T, keywords string) (*tools.Tool, error) {
	schema := &jsonschema.Schema{}
	if err := json.Unmarshal([]byte(`{"type":"object",`+keywords+"}"), schema); err != nil {
		t.Fatal(err)
	}
	return tools.NewWithSchema(tools.Spec{Name: "odd"}, schema,
		func(context.Context, tools.Call, json.RawMessage) (tools.Result, error) { return tools.Result{}, nil })
}

func TestACircularSchemaIsRefused(t *testing.T) {
	for _, keywords := range []string{
		`"allOf":[{"$ref":"#"}]`,
		`"properties":{"x":{"$ref":"#/$defs/a"}},"$defs":{"a":{"anyOf":[{"type":"string"},{"$ref":"#/$defs/b"}]},"b":{"$ref":"#/$defs/a"}}`,
	} {
		if _, err := withSchema(t, keywords); err == nil || !strings.Contains(err.Error(), "in a circle") {
			t.Errorf("for %s, the error is %v", keywords, err)
		}
	}
}

func TestSchemasAreMendedForTheModelAndKeptForChecking(t *testing.T) {
	const anything = `{"description":"Any JSON value."}`
	for name, c := range map[string]struct{ schema, shown, good, bad string }{
		"one of two arguments": {
			`"properties":{"sku":{"type":"string"},"ean":{"type":"string"}},"anyOf":[{"required":["sku"]},{"required":["ean"]}]`,
			`"properties":{"ean":{"type":"string"},"sku":{"type":"string"}},"description":"Give sku, or ean."`,
			`{"ean":"1"}`, `{}`,
		},
		"a union of objects": {
			`"$defs":{"off":{"properties":{"do":{"const":"off"}},"required":["do"]}},
			"oneOf":[{"$ref":"#/$defs/off"},{"properties":{"do":{"const":"dim"},"to":{"type":"integer"}},"required":["do","to"]}]`,
			`"properties":{"do":{"anyOf":[{"const":"off"},{"const":"dim"}]},"to":{"type":"integer"}},` +
				`"$defs":{"off":{"properties":{"do":{"const":"off"}},"required":["do"]}},"required":["do"]`,
			`{"do":"dim","to":3}`, `{"do":"dim"}`,
		},
		"parts that all hold": {
			`"allOf":[{"properties":{"a":{"type":"string"}},"required":["a"]},{"allOf":[{"properties":{"b":{"type":"string"}}}]}],"not":{"required":["c"]}`,
			`"properties":{"a":{"type":"string"},"b":{"type":"string"}},"required":["a"]`,
			`{"a":"1"}`, `{"a":"1","c":1}`,
		},
		"patterns": {
			`"properties":{"a":{"type":"string","pattern":"^v[0-9]"},"b":{"type":"string","pattern":"^x$"}}`,
			`"properties":{"a":{"type":"string","description":"Must match ^v[0-9]"},"b":{"type":"string","pattern":"^x$"}}`,
			`{"a":"v1.2"}`, `{"a":"1.2"}`,
		},
		"a tree": {
			`"properties":{"child":{"$ref":"#"}}`, `"properties":{"child":{"$ref":"#"}}`, `{"child":{"child":{}}}`, `{"child":1}`,
		},
		"an array of anything": {
			`"properties":{"tags":{"type":["array","null"]}}`,
			`"properties":{"tags":{"type":["array","null"],"items":` + anything + `}}`,
			`{"tags":[1,"a"]}`, `{"tags":1}`,
		},
		"anything and nothing": {
			`"properties":{"a":{},"b":true,"c":false,"d":{"anyOf":[{"not":{}},{"type":"string"}]}},"additionalProperties":false`,
			`"properties":{"a":` + anything + `,"b":` + anything + `,"d":{"anyOf":[{"type":"string"}]}},"additionalProperties":false`,
			`{"a":[],"b":1}`, `{"c":1}`,
		},
		"a pair in the older dialect": {
			`"$schema":"http://json-schema.org/draft-07/schema#","properties":{"at":{"type":"array","items":[{"type":"string"},{"type":"number"}],"additionalItems":false}}`,
			`"properties":{"at":{"type":"array","items":{"anyOf":[{"type":"string"},{"type":"number"}]},"prefixItems":[{"type":"string"},{"type":"number"}],"maxItems":2}}`,
			`{"at":["x",1]}`, `{"at":[true,1]}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			tool, err := withSchema(t, c.schema)
			if err != nil {
				t.Fatal(err)
			}
			if want := `{"type":"object",` + c.shown + "}"; string(tool.Parameters) != want {
				t.Errorf("the model is shown\n%s, want\n%s", tool.Parameters, want)
			}
			if _, err := tool.Prepare(c.good); err != nil {
				t.Errorf("%s is refused: %v", c.good, err)
			}
			if _, err := tool.Prepare(c.bad); err == nil {
				t.Errorf("%s is accepted", c.bad)
			}
		})
	}
}
