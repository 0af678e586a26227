package tools_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/errandbot/errand/tools"
)

type order struct {
	Item   string  `json:"item" jsonschema:"What to order"`
	Count  int64   `json:"count,omitempty"`
	Price  float64 `json:"price,omitempty"`
	Urgent bool    `json:"urgent,omitempty"`
	Size   string  `json:"size,omitempty" enum:"small,large"`
	Parts  []part  `json:"parts,omitempty"`
}

type part struct {
	ID    int64  `json:"id"`
	Color string `json:"color,omitempty" enum:"red,blue"`
}

// orders returns the arguments that its function received.
var orders = tools.New(tools.Spec{Name: "order", Progress: "Ordering", Subject: "item"},
	func(_ context.Context, _ tools.Call, in order) (tools.Result, error) {
		encoded, err := json.Marshal(in)
		return tools.Result{Text: string(encoded)}, err
	})

func TestSchemaComesFromTheStruct(t *testing.T) {
	const want = `{"type": "object", "required": ["item"], "properties": {
		"item": {"type": "string", "description": "What to order"},
		"count": {"type": "integer"}, "price": {"type": "number"}, "urgent": {"type": "boolean"},
		"size": {"type": "string", "enum": ["small", "large"]},
		"parts": {"type": "array", "items": {"type": "object", "required": ["id"],
			"properties": {"id": {"type": "integer"}, "color": {"type": "string", "enum": ["red", "blue"]}}}}}}`
	var got, wanted any
	if json.Unmarshal(orders.Parameters, &got) != nil || json.Unmarshal([]byte(want), &wanted) != nil || !reflect.DeepEqual(got, wanted) {
		t.Errorf("schema = %s", orders.Parameters)
	}
	if orders.Effect != tools.Write || orders.Timeout != tools.DefaultTimeout {
		t.Errorf("a tool that declares nothing got %+v", orders.Spec)
	}
}

var fixed = map[string]string{
	`{"item": "", "size": ""}`:                              `{"item":""}`,
	`{"item": "<a> & é"}`:                                   `{"item":"<a> & é"}`,
	`{"item": "70", "count": " 70 "}`:                       `{"count":70,"item":"70"}`,
	`{"item": 1.50, "count": 3.0}`:                          `{"count":3,"item":"1.50"}`,
	`{"item": "a", "count": "9007199254740993"}`:            `{"count":9007199254740993,"item":"a"}`,
	`{"item": "a", "price": "-1.5e2", "urgent": "True"}`:    `{"item":"a","price":-1.5e2,"urgent":true}`,
	`{"item": "a", "count": null, "parts": null}`:           `{"item":"a"}`,
	`{"item": "[1]", "parts": "[{\"id\": \"1\"}]"}`:         `{"item":"[1]","parts":[{"id":1}]}`,
	`{"item": "a", "parts": ["{\"id\":1,\"color\":null}"]}`: `{"item":"a","parts":[{"id":1}]}`,
	`"{\"item\": \"a\"}"`:                                   `{"item":"a"}`,
}

func TestWhatHasOneMeaningIsFixed(t *testing.T) {
	for arguments, want := range fixed {
		if invocation, err := orders.Prepare(arguments); err != nil || string(invocation.Arguments) != want {
			t.Errorf("%s became %s, %v; want %s", arguments, invocation.Arguments, err, want)
		}
	}
}

var complaints = map[string]string{
	`{"item": "a", "parts": [null]}`:         "invalid arguments: /properties/parts/items: type: null has",
	``:                                       "item",
	`null`:                                   "item",
	`{"item": null}`:                         "item",
	`{"item": "a"`:                           "not valid JSON",
	`{"item": "a"} {"item": "b"}`:            "not valid JSON",
	`["a"]`:                                  "must be a JSON object",
	`{"item": "a", "colour": "red"}`:         "colour",
	`{"item": "a", "Item": "b"}`:             "Item",
	`{"item": "a", "when": "now"}`:           "The arguments are: count, item, parts",
	`{"item": "a", "count": 1.5}`:            "count",
	`{"item": "a", "count": "1,000"}`:        "count",
	`{"item": "a", "count": "007"}`:          "count",
	`{"item": "a", "count": 1e30}`:           "count",
	`{"item": "a", "price": 1e999}`:          "1e999",
	`{"item": "a", "urgent": "yes"}`:         "urgent",
	`{"item": "a", "size": "huge"}`:          "small large",
	`{"item": "a", "parts": [{"id": true}]}`: "id",
}

func TestComplaintsNameTheMistake(t *testing.T) {
	for arguments, want := range complaints {
		if _, err := orders.Prepare(arguments); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v; want a complaint about %s", arguments, err, want)
		}
	}
}

func TestHugeArgumentsGetAShortComplaint(t *testing.T) {
	for want, arguments := range map[string]string{
		"the limit is": `{"item": "` + strings.Repeat("a", tools.MaxArgumentBytes) + `"}`,
		"depth":        `{"parts": ` + strings.Repeat("[", 100_000),
		"small large":  `{"item": "a", "size": "` + strings.Repeat("é", 100_000) + `"}`,
	} {
		_, err := orders.Prepare(arguments)
		if text := fmt.Sprint(err); !strings.Contains(text, want) || len(text) > 1100 || !utf8.ValidString(text) {
			t.Errorf("want %q in few words, got %d bytes: %.200s", want, len(text), text)
		}
	}
}

func TestTitleIsOneShortLine(t *testing.T) {
	invocation, err := orders.Prepare(`{"item": "two\n lines ` + strings.Repeat("é", 500) + `"}`)
	if title := invocation.Title; err != nil || !strings.HasPrefix(title, "Ordering: two lines é") || len(title) > 130 || !utf8.ValidString(title) {
		t.Errorf("title = %q, %v", title, err)
	}
}

func TestLooseSchemasAreLeftAlone(t *testing.T) {
	var schema jsonschema.Schema
	if err := json.Unmarshal([]byte(`{"type": "object", "properties": {
		"either": {"type": ["string", "integer"]}, "nullable": {"type": ["integer", "null"]}, "any": {}}}`), &schema); err != nil {
		t.Fatal(err)
	}
	tool, err := tools.NewWithSchema[json.RawMessage](tools.Spec{Name: "loose"}, &schema, nil)
	if err != nil {
		t.Fatal(err)
	}
	const arguments = `{"any":null,"either":"7","extra":"true","nullable":null}`
	if invocation, err := tool.Prepare(arguments); err != nil || string(invocation.Arguments) != arguments {
		t.Errorf("got %s, %v", invocation.Arguments, err)
	}
}

// Whichever values a model puts in quotes, the function gets the same order.
func TestQuotingNeverChangesAValue(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	encode := func(value any) string {
		encoded, _ := json.Marshal(value)
		return string(encoded)
	}
	maybeQuote := func(text string) string {
		if random.IntN(2) == 0 {
			return encode(text)
		}
		return text
	}
	items := []string{"1.0", "true", "null", "{}", ` "a" `, "é\n"}
	for range 500 {
		want := order{
			Item: items[random.IntN(len(items))], Count: int64(random.Uint64()), Price: random.NormFloat64() * 1e6,
			Urgent: random.IntN(2) == 0, Parts: []part{{ID: random.Int64()}},
		}
		parts := maybeQuote("[" + maybeQuote(`{"id":`+maybeQuote(encode(want.Parts[0].ID))+"}") + "]")
		arguments := maybeQuote(fmt.Sprintf(`{"item":%s,"count":%s,"price":%s,"urgent":%s,"parts":%s}`,
			encode(want.Item), maybeQuote(encode(want.Count)), maybeQuote(encode(want.Price)), maybeQuote(encode(want.Urgent)), parts))
		invocation, err := orders.Prepare(arguments)
		if err != nil {
			t.Fatalf("%s: %v", arguments, err)
		}
		if result, err := invocation.Run(t.Context(), tools.Call{}); err != nil || result.Text != encode(want) {
			t.Fatalf("%s arrived as %s, %v", arguments, result.Text, err)
		}
	}
}

// FuzzPrepare checks that the arguments shown for approval are final: preparing
// them again, as a resumed turn does, changes nothing.
func FuzzPrepare(f *testing.F) {
	for _, cases := range []map[string]string{fixed, complaints} {
		for arguments := range cases {
			f.Add(arguments)
		}
	}
	f.Fuzz(func(t *testing.T, arguments string) {
		first, err := orders.Prepare(arguments)
		if err != nil {
			return
		}
		again, err := orders.Prepare(string(first.Arguments))
		if err != nil || string(again.Arguments) != string(first.Arguments) || !utf8.Valid(first.Arguments) {
			t.Fatalf("%q became %s, then %s, %v", arguments, first.Arguments, again.Arguments, err)
		}
	})
}
