// Package action makes a tool out of an HTTP request that is described in bot.yaml.
package action

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
)

// Spec is one entry under `actions` in bot.yaml. In URL (after the host),
// Headers, JSON and Form, {{name}} stands for an argument.
type Spec struct {
	Name        string               `yaml:"name"`
	Description string               `yaml:"description"`
	Parameters  map[string]Parameter `yaml:"parameters"`

	// Method is POST when empty.
	Method  string            `yaml:"method"`
	URL     string            `yaml:"url"`
	Headers map[string]string `yaml:"headers"`
	// JSON and Form are two kinds of body. With neither, a POST, PUT or PATCH
	// sends the arguments that are used nowhere else, as a JSON object.
	JSON any               `yaml:"json"`
	Form map[string]string `yaml:"form"`

	// ReadOnly says that the request changes nothing, so it needs no approval.
	ReadOnly bool `yaml:"read_only"`
	// Timeout is tools.DefaultTimeout when zero.
	Timeout time.Duration `yaml:"timeout"`
}

// Parameter is one argument of an action.
type Parameter struct {
	// Type is string (the default), integer, number, boolean, or array for a list of strings.
	Type        string   `yaml:"type"`
	Description string   `yaml:"description"`
	Enum        []string `yaml:"enum"`
	Optional    bool     `yaml:"optional"`
}

var (
	parameterName = regexp.MustCompile(`^[a-zA-Z_][a-zA-Z0-9_-]{0,63}$`)
	methods       = []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}
	types         = []string{"string", "integer", "number", "boolean", "array"}
)

// Validate returns the error that New would.
func (s Spec) Validate() error {
	_, err := New(s)
	return err
}

func (s Spec) checkBasics() error {
	switch {
	case s.Description == "":
		return errors.New("description is missing; the model needs it to know when to use the action")
	case !slices.Contains(methods, s.Method):
		return fmt.Errorf("method %q is not one of %v", s.Method, methods)
	case s.JSON != nil && s.Form != nil:
		return errors.New("give json or form, not both")
	case s.Method == http.MethodGet && (s.JSON != nil || s.Form != nil):
		return errors.New("a GET request has no body; put the arguments in the url")
	case s.Timeout < 0:
		return errors.New("timeout cannot be negative")
	}
	return nil
}

func (s Spec) parameterNames() []string { return slices.Sorted(maps.Keys(s.Parameters)) }

func (s Spec) schema() (*jsonschema.Schema, error) {
	object := &jsonschema.Schema{
		Type:                 "object",
		Properties:           map[string]*jsonschema.Schema{},
		AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}},
	}
	for _, name := range s.parameterNames() {
		if !parameterName.MatchString(name) {
			return nil, fmt.Errorf("parameter name %q must be letters, digits, dashes or underscores, and start with a letter", name)
		}
		property, err := s.Parameters[name].schema()
		if err != nil {
			return nil, fmt.Errorf("parameter %s: %w", name, err)
		}
		object.Properties[name] = property
		if !s.Parameters[name].Optional {
			object.Required = append(object.Required, name)
		}
	}
	return object, nil
}

func (p Parameter) schema() (*jsonschema.Schema, error) {
	schema := &jsonschema.Schema{Type: cmp.Or(p.Type, "string"), Description: p.Description}
	if !slices.Contains(types, schema.Type) {
		return nil, fmt.Errorf("type %q is not one of %v", p.Type, types)
	}
	element := schema
	if schema.Type == "array" {
		element = &jsonschema.Schema{Type: "string"}
		schema.Items = element
	}
	if len(p.Enum) > 0 && element.Type != "string" {
		return nil, errors.New("enum goes only with type string or array")
	}
	for _, value := range p.Enum {
		element.Enum = append(element.Enum, value)
	}
	return schema, nil
}
