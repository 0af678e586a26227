package tools

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// forModel returns a schema in the part of JSON Schema that every provider
// takes: one schema that a provider refuses fails the whole request. The copy
// may allow more than the original, against which arguments are still checked.
func forModel(schema *jsonschema.Schema) (json.RawMessage, error) {
	root := schema.CloneSchemas()
	flatten(root, root)
	root.Schema, root.Enum, root.Not = "", nil, nil
	mend(root)
	return json.Marshal(root)
}

// isCircular reports whether a schema or one of its definitions leads back to itself
// without going into the value. Checking against it would overflow the stack and end the process.
func isCircular(root *jsonschema.Schema) bool {
	open := map[*jsonschema.Schema]bool{} // true while on the path, false once cleared
	var visit func(*jsonschema.Schema) bool
	visit = func(schema *jsonschema.Schema) bool {
		if onPath, seen := open[schema]; seen || schema == nil {
			return onPath
		}
		open[schema] = true
		next := []*jsonschema.Schema{referent(schema, root), schema.Not, schema.If, schema.Then, schema.Else}
		open[schema] = slices.ContainsFunc(slices.Concat(next, schema.AllOf, schema.AnyOf, schema.OneOf), visit)
		return open[schema]
	}
	return visit(root) || slices.ContainsFunc(slices.AppendSeq(slices.Collect(maps.Values(root.Defs)), maps.Values(root.Definitions)), visit)
}

// flatten replaces an object's allOf, anyOf and oneOf, which Anthropic and OpenAI
// refuse at the top level, with the properties of their branches.
func flatten(object, root *jsonschema.Schema) {
	all, choices := object.AllOf, [][]*jsonschema.Schema{object.AnyOf, object.OneOf}
	object.AllOf, object.AnyOf, object.OneOf = nil, nil, nil
	absorb := func(branch *jsonschema.Schema) (required []string) {
		branch = cmp.Or(referent(branch, root), branch).CloneSchemas()
		flatten(branch, root)
		for name, property := range branch.Properties {
			addProperty(object, name, property)
		}
		return branch.Required
	}
	for _, branch := range all {
		object.Required = union(object.Required, absorb(branch))
	}
	for _, branches := range choices {
		var sets [][]string
		for _, branch := range branches {
			sets = append(sets, absorb(branch))
		}
		requireOneOf(object, sets)
	}
}

// referent follows a reference to the root or to one of its definitions, or returns nil.
func referent(schema, root *jsonschema.Schema) *jsonschema.Schema {
	if name, ok := strings.CutPrefix(schema.Ref, "#/$defs/"); ok {
		return root.Defs[name]
	}
	if name, ok := strings.CutPrefix(schema.Ref, "#/definitions/"); ok {
		return root.Definitions[name]
	}
	if schema.Ref == "#" {
		return root
	}
	return nil
}

// addProperty lets a property take each form that a branch gives it.
func addProperty(object *jsonschema.Schema, name string, property *jsonschema.Schema) {
	if object.Properties == nil {
		object.Properties = map[string]*jsonschema.Schema{}
	}
	known := object.Properties[name]
	switch {
	case known == nil || allowsAll(known):
		object.Properties[name] = property
	case allowsAll(property):
	default:
		forms := []*jsonschema.Schema{known}
		if same(known, &jsonschema.Schema{AnyOf: known.AnyOf}) {
			forms = known.AnyOf
		}
		if !slices.ContainsFunc(forms, func(form *jsonschema.Schema) bool { return same(form, property) }) {
			object.Properties[name] = &jsonschema.Schema{AnyOf: append(forms, property)}
		}
	}
}

// requireOneOf requires what all the sets of arguments have, and says the rest in words.
func requireOneOf(object *jsonschema.Schema, sets [][]string) {
	for _, name := range slices.Concat(sets...) {
		if !slices.ContainsFunc(sets, func(set []string) bool { return !slices.Contains(set, name) }) {
			object.Required = union(object.Required, []string{name})
		}
	}
	var options []string
	for _, set := range sets {
		extra := slices.DeleteFunc(slices.Clone(set), func(name string) bool { return slices.Contains(object.Required, name) })
		if len(extra) == 0 {
			return // this branch needs nothing more
		}
		options = union(options, []string{strings.Join(extra, " and ")})
	}
	if options != nil {
		object.Description = strings.TrimSpace(object.Description + " Give " + strings.Join(options, ", or ") + ".")
	}
}

// mend rewrites what some provider refuses at any depth.
func mend(schema *jsonschema.Schema) {
	mendItems(schema)
	// llama.cpp turns a pattern into a grammar, and only if it has both anchors.
	if p := schema.Pattern; p != "" && (p[0] != '^' || p[len(p)-1] != '$') {
		schema.Pattern, schema.Description = "", strings.TrimSpace(schema.Description+" Must match "+p)
	}
	// Neither it nor Ollama takes the schemas false and true, and an empty one is written as true.
	dropImpossible(schema)
	if allowsAll(schema) {
		schema.Description = "Any JSON value."
	}

	children := slices.Concat(schema.AnyOf, schema.OneOf, schema.AllOf, schema.PrefixItems)
	for _, named := range []map[string]*jsonschema.Schema{schema.Properties, schema.PatternProperties, schema.Defs, schema.Definitions} {
		children = slices.AppendSeq(children, maps.Values(named))
	}
	// Every provider takes true and false for additionalProperties.
	if extra := schema.AdditionalProperties; !allowsAll(extra) && !allowsNothing(extra) {
		children = append(children, extra)
	}
	for _, child := range append(children, schema.Items) {
		if child != nil {
			mend(child)
		}
	}
}

// mendItems gives an array the one schema for all its items that OpenAI insists on.
func mendItems(schema *jsonschema.Schema) {
	positions := slices.DeleteFunc(slices.Concat(schema.PrefixItems, schema.ItemsArray), allowsNothing)
	if schema.ItemsArray != nil {
		schema.PrefixItems, schema.Items = schema.ItemsArray, schema.AdditionalItems
		schema.ItemsArray, schema.AdditionalItems = nil, nil
	}
	if allowsNothing(schema.Items) {
		schema.Items, schema.MaxItems = nil, new(len(positions))
	}
	if schema.Items == nil && (allows(schema, "array") || len(positions) > 0) {
		schema.Items = (&jsonschema.Schema{AnyOf: positions}).CloneSchemas()
	}
}

func dropImpossible(schema *jsonschema.Schema) {
	for _, list := range []*[]*jsonschema.Schema{&schema.AnyOf, &schema.OneOf, &schema.AllOf, &schema.PrefixItems} {
		if *list = slices.DeleteFunc(*list, allowsNothing); len(*list) == 0 {
			*list = nil
		}
	}
	maps.DeleteFunc(schema.Properties, func(_ string, property *jsonschema.Schema) bool { return allowsNothing(property) })
}

func allowsAll(schema *jsonschema.Schema) bool { return same(schema, &jsonschema.Schema{}) }

func allowsNothing(schema *jsonschema.Schema) bool { return schema != nil && allowsAll(schema.Not) }

func same(a, b *jsonschema.Schema) bool { return reflect.DeepEqual(a, b) }

func union(names, more []string) []string {
	for _, name := range more {
		if !slices.Contains(names, name) {
			names = append(slices.Clip(names), name)
		}
	}
	return names
}
