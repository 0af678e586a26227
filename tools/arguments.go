package tools

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/errandbot/errand/internal/textutil"
)

// MaxArgumentBytes is the most that a model may pass to one call.
const MaxArgumentBytes = 256 << 10

var (
	validName  = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)
	jsonNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$`)
	// The validator names each schema on the way down, and the last name holds the rest.
	outerPaths = regexp.MustCompile(`^(?:validating (/\S*: ))+`)
	wholeFloat = regexp.MustCompile(`^(-?\d+)\.0+$`)
)

// schemaOf infers a schema from a struct and adds its `enum` tags.
func schemaOf[In any]() (*jsonschema.Schema, error) {
	schema, err := jsonschema.For[In](nil)
	if err != nil {
		return nil, err
	}
	addEnums(schema, reflect.TypeFor[In]())
	dropNull(schema)
	return schema, nil
}

func addEnums(schema *jsonschema.Schema, of reflect.Type) {
	if schema == nil {
		return
	}
	switch of.Kind() {
	case reflect.Pointer:
		addEnums(schema, of.Elem())
	case reflect.Slice, reflect.Array:
		addEnums(schema.Items, of.Elem())
	case reflect.Struct:
		for _, field := range reflect.VisibleFields(of) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			property := schema.Properties[name]
			if values := field.Tag.Get("enum"); values != "" && property != nil {
				for value := range strings.SplitSeq(values, ",") {
					property.Enum = append(property.Enum, value)
				}
			}
			addEnums(property, field.Type)
		}
	}
}

// dropNull turns the inferred ["null", T] of slices and pointers into T: several
// providers refuse a list of types, and coerce removes nulls anyway.
func dropNull(schema *jsonschema.Schema) {
	if schema == nil {
		return
	}
	if len(schema.Types) == 2 && schema.Types[0] == "null" {
		schema.Type, schema.Types = schema.Types[1], nil
	}
	dropNull(schema.Items)
	for _, property := range schema.Properties {
		dropNull(property)
	}
}

// Prepare checks arguments as a model wrote them. What has only one meaning is
// fixed; for the rest, the error is the complaint to send back to the model.
func (t *Tool) Prepare(arguments string) (Invocation, error) {
	if len(arguments) > MaxArgumentBytes {
		return Invocation{}, fmt.Errorf("the arguments are %d bytes, and the limit is %d", len(arguments), MaxArgumentBytes)
	}
	object, err := parseObject(arguments)
	if err != nil {
		return Invocation{}, err
	}
	coerce(object, t.schema.Schema())

	var fixed bytes.Buffer
	encoder := json.NewEncoder(&fixed)
	encoder.SetEscapeHTML(false) // people read these arguments, to approve and to audit them
	if err := encoder.Encode(object); err != nil {
		return Invocation{}, err
	}
	// The validator takes json.Number for a string, so it gets a copy with floats.
	var plain any
	if err := json.Unmarshal(fixed.Bytes(), &plain); err != nil {
		return Invocation{}, fmt.Errorf("invalid arguments: %w", err)
	}
	if err := t.schema.Validate(plain); err != nil {
		return Invocation{}, fmt.Errorf("invalid arguments: %s%s", complaint(err), namesHint(object, t.schema.Schema()))
	}
	invocation, err := t.bind(bytes.TrimSpace(fixed.Bytes()))
	if err != nil {
		return Invocation{}, fmt.Errorf("invalid arguments: %w", err)
	}
	invocation.Title = t.Progress
	if subject, _ := object[t.Subject].(string); subject != "" {
		invocation.Title += ": " + textutil.Shorten(strings.Join(strings.Fields(subject), " "), 120)
	}
	return invocation, nil
}

// namesHint lists the arguments that there are, if the model made one up. Otherwise it tends to try the same again.
func namesHint(object map[string]any, schema *jsonschema.Schema) string {
	for name := range object {
		if len(schema.Properties) > 0 && schema.Properties[name] == nil {
			return ". The arguments are: " + textutil.Shorten(strings.Join(slices.Sorted(maps.Keys(schema.Properties)), ", "), 500)
		}
	}
	return ""
}

// complaint keeps both ends of a long validation error, which name the argument
// and the rule; between them the validator quotes the whole value.
func complaint(err error) string {
	const kept = 500
	text := strings.TrimPrefix(err.Error(), "validating root: ")
	text = strings.Replace(outerPaths.ReplaceAllString(text, "$1"), "<invalid reflect.Value>", "null", 1)
	if len(text) <= 2*kept {
		return text
	}
	return textutil.Shorten(text, kept) + strings.ToValidUTF8(text[len(text)-kept:], "")
}

// parseObject also accepts no arguments at all, and an object inside a string.
func parseObject(arguments string) (map[string]any, error) {
	if strings.TrimSpace(arguments) == "" {
		return map[string]any{}, nil
	}
	value, err := parseExact(arguments)
	if err != nil {
		return nil, fmt.Errorf("the arguments are not valid JSON: %w", err)
	}
	switch value := value.(type) {
	case nil:
		return map[string]any{}, nil
	case map[string]any:
		return value, nil
	case string:
		return parseObject(value)
	}
	return nil, errors.New("the arguments must be a JSON object")
}

// parseExact keeps numbers as written, so that a large ID is not rounded.
func parseExact(text string) (any, error) {
	if err := json.Unmarshal([]byte(text), new(json.RawMessage)); err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var value any
	err := decoder.Decode(&value)
	return value, err
}

// coerce returns value as the type that the schema asks for, where that cannot
// change its meaning. Objects and arrays are fixed in place.
func coerce(value any, schema *jsonschema.Schema) any {
	if schema == nil {
		return value
	}
	switch value := value.(type) {
	case string:
		return coerceString(value, schema)
	case json.Number:
		if allows(schema, "integer") {
			return json.Number(wholeFloat.ReplaceAllString(string(value), "$1"))
		}
		if allows(schema, "string") && !allows(schema, "number") {
			return string(value)
		}
	case []any:
		for i := range value {
			value[i] = coerce(value[i], schema.Items)
		}
	case map[string]any:
		for name, member := range value {
			property := schema.Properties[name]
			if property != nil && isBlank(member, property) && !slices.Contains(schema.Required, name) {
				delete(value, name)
				continue
			}
			value[name] = coerce(member, property)
		}
	}
	return value
}

func coerceString(value string, schema *jsonschema.Schema) any {
	trimmed := strings.TrimSpace(value)
	switch {
	case allows(schema, "string"):
	case (allows(schema, "integer") || allows(schema, "number")) && jsonNumber.MatchString(trimmed):
		return coerce(json.Number(trimmed), schema)
	case allows(schema, "boolean") && (strings.EqualFold(trimmed, "true") || strings.EqualFold(trimmed, "false")):
		return strings.EqualFold(trimmed, "true")
	case allows(schema, "object") && strings.HasPrefix(trimmed, "{"), allows(schema, "array") && strings.HasPrefix(trimmed, "["):
		if inner, err := parseExact(trimmed); err == nil {
			return coerce(inner, schema)
		}
	}
	return value
}

func allows(schema *jsonschema.Schema, kind string) bool {
	return schema.Type == kind || slices.Contains(schema.Types, kind)
}

// isBlank reports whether value is a model's way to leave an argument out: a
// null or an empty choice that the schema would refuse.
func isBlank(value any, schema *jsonschema.Schema) bool {
	if value == "" {
		return len(schema.Enum) > 0 && !slices.Contains(schema.Enum, value)
	}
	return value == nil && (schema.Type != "" || len(schema.Types) > 0) && !allows(schema, "null")
}
