package fakemodel

import (
	"errors"
	"fmt"

	"github.com/tidwall/gjson"
)

// checkSchemas refuses, in every format, the valid JSON Schema that any one
// provider is known to refuse, in that provider's words.
func (s *Server) checkSchemas(request Request) error {
	if _, good := s.goodTools.Load(request.tools.Raw); good {
		return nil
	}
	for i, tool := range request.tools.Array() {
		schema := tool.Get(request.schemaPath)
		if schema.Get("[anyOf,oneOf,allOf]").Raw != "[]" {
			return fmt.Errorf("tools.%d.custom.input_schema: input_schema does not support oneOf, allOf, or anyOf at the top level", i)
		}
		if err := checkSchema(schema); err != nil {
			return fmt.Errorf("Invalid schema for function '%s': %w", request.Tools[i], err) //nolint:staticcheck // OpenAI's words
		}
	}
	s.goodTools.Store(request.tools.Raw, true)
	return nil
}

func checkSchema(schema gjson.Result) error {
	items := schema.Get("items")
	switch {
	case schema.IsBool():
		return errors.New("unrecognized schema: " + schema.Raw)
	case items.IsArray():
		return errors.New(items.Raw + " is not of type 'object', 'boolean'")
	case items.Exists():
		return checkSchema(items)
	}
	for _, kind := range schema.Get("type").Array() {
		if kind.Str == "array" {
			return errors.New("array schema missing items")
		}
	}
	for _, keyword := range []string{"properties", "$defs", "definitions", "anyOf", "oneOf", "allOf"} {
		for _, child := range schema.Get(keyword).ForEach {
			if err := checkSchema(child); err != nil {
				return err
			}
		}
	}
	return nil
}
