package config

import (
	"bytes"
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// decoder fills a struct from YAML. The library cannot refuse unknown keys once
// variables are expanded, nor give a line to what a Validate method finds.
type decoder struct {
	name string
	env  *environment
	// check is asked about each value, as is the value's own Validate method.
	check func(value any) error

	problems []problem
	// unexpanded are the values that are already refused for their variables.
	unexpanded []*yaml.Node
}

type problem struct {
	line int
	text string
}

func (d *decoder) refuse(at *yaml.Node, format string, args ...any) {
	d.problems = append(d.problems, problem{at.Line, fmt.Sprintf(format, args...)})
}

func (d *decoder) read(text []byte, into any) {
	if root := d.parse(text); root != nil {
		d.expand(root, false)
		d.decode(root, reflect.ValueOf(into).Elem(), "")
	}
	slices.SortStableFunc(d.problems, func(a, b problem) int { return a.line - b.line })
	d.problems = slices.Compact(d.problems)
	for _, p := range d.problems {
		d.env.problems = append(d.env.problems, fmt.Sprintf("%s:%d: %s", d.name, p.line, p.text))
	}
}

var parserComplaint = regexp.MustCompile(`^\s*(?:yaml: )?(?:line (\d+): )?(.*)`)

// parse returns nil for a file that is empty or malformed.
func (d *decoder) parse(text []byte) *yaml.Node {
	parser := yaml.NewDecoder(bytes.NewReader(text))
	var document, next yaml.Node
	err := parser.Decode(&document)
	if err == nil {
		// This finds repeated keys, and aliases that loop or multiply without end.
		err = document.Decode(new(any))
	}
	if err == nil {
		if err = parser.Decode(&next); err == nil {
			d.refuse(&next, "a second document starts here: remove the --- line")
		}
	}
	if err != nil && !errors.Is(err, io.EOF) {
		for line := range strings.Lines(strings.TrimPrefix(err.Error(), "yaml: unmarshal errors:\n")) {
			complaint := parserComplaint.FindStringSubmatch(line)
			number, _ := strconv.Atoi(complaint[1]) // the parser leaves out line 1
			d.problems = append(d.problems, problem{max(number, 1), "not valid YAML: " + complaint[2]})
		}
		return nil
	}
	if len(document.Content) == 0 {
		return nil
	}
	return document.Content[0]
}

// decode reports whether the value was read whole. Only then is it validated,
// so that one mistake makes one complaint.
func (d *decoder) decode(node *yaml.Node, into reflect.Value, key string) bool {
	node = cmp.Or(node.Alias, node)
	if slices.Contains(d.unexpanded, node) {
		return false
	}
	var whole bool
	switch into.Kind() {
	case reflect.Struct:
		whole = d.decodeStruct(node, into, key)
	case reflect.Map:
		whole = d.decodeMap(node, into, key)
	case reflect.Slice:
		whole = d.decodeList(node, into, key)
	default:
		err := decodeScalar(node, into)
		if whole = err == nil; !whole {
			d.refuse(node, "%s: %v", key, err)
		}
	}
	if whole {
		d.validate(node, into.Interface(), key)
	}
	return whole
}

func (d *decoder) validate(node *yaml.Node, value any, key string) {
	err := d.check(value)
	if validator, ok := value.(interface{ Validate() error }); ok {
		err = errors.Join(validator.Validate(), err)
	}
	if err == nil {
		return
	}
	for complaint := range strings.SplitSeq(err.Error(), "\n") {
		// A complaint that starts with a field's name belongs on that field's line.
		at := node
		for _, e := range entries(node) {
			if strings.HasPrefix(complaint, e.key.Value+" ") {
				at = e.key
			}
		}
		d.refuse(at, "%s: %s", key, complaint)
	}
}

func (d *decoder) decodeStruct(node *yaml.Node, into reflect.Value, key string) bool {
	whole := d.expect(node, yaml.MappingNode, cmp.Or(key, "the file")+" must be made of `name: value` lines")
	fields := fieldsOf(into)
	for _, e := range entries(node) {
		field, known := fields[e.key.Value]
		if !known {
			d.refuse(e.key, "unknown key %q: use one of %s", e.key.Value, strings.Join(slices.Sorted(maps.Keys(fields)), ", "))
		}
		whole = known && d.decode(e.value, field, e.key.Value) && whole
	}
	return whole
}

func (d *decoder) decodeMap(node *yaml.Node, into reflect.Value, key string) bool {
	whole := d.expect(node, yaml.MappingNode, key+" must be made of `name: value` lines")
	for _, e := range entries(node) {
		name, value := reflect.New(into.Type().Key()).Elem(), reflect.New(into.Type().Elem()).Elem()
		whole = d.decode(e.key, name, key) && d.decode(e.value, value, e.key.Value) && whole
		if into.IsNil() {
			into.Set(reflect.MakeMap(into.Type()))
		}
		into.SetMapIndex(name, value)
	}
	return whole
}

// decodeList makes a key with nothing under it an empty list, not a missing one:
// commenting out the last of the users must not admit everyone.
func (d *decoder) decodeList(node *yaml.Node, into reflect.Value, key string) bool {
	if !d.expect(node, yaml.SequenceNode, key+" must be a list: write [a, b], or each item on a line that starts with a dash") {
		return false
	}
	into.Set(reflect.MakeSlice(into.Type(), len(node.Content), len(node.Content)))
	whole := true
	for i, item := range node.Content {
		whole = d.decode(item, into.Index(i), key) && whole
	}
	return whole
}

func (d *decoder) expect(node *yaml.Node, kind yaml.Kind, complaint string) bool {
	if node.Kind != kind && !isNull(node) {
		d.refuse(node, "%s", complaint)
		return false
	}
	return true
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Tag == "!!null" }

type entry struct{ key, value *yaml.Node }

// entries lists a mapping's pairs, with those merged in by "<<" that it does not override.
func entries(node *yaml.Node) []entry {
	if node.Kind != yaml.MappingNode {
		return nil
	}
	var own, merged []entry
	for pair := range slices.Chunk(node.Content, 2) {
		if pair[0].Tag != "!!merge" {
			own = append(own, entry{pair[0], pair[1]})
			continue
		}
		sources := pair[1:]
		if pair[1].Kind == yaml.SequenceNode {
			sources = pair[1].Content
		}
		for _, source := range sources {
			merged = append(merged, entries(cmp.Or(source.Alias, source))...)
		}
	}
	for _, e := range merged {
		if !slices.ContainsFunc(own, func(o entry) bool { return o.key.Value == e.key.Value }) {
			own = append(own, e)
		}
	}
	return own
}

func fieldsOf(value reflect.Value) map[string]reflect.Value {
	fields := map[string]reflect.Value{}
	for field, inner := range value.Fields() {
		switch name, option, _ := strings.Cut(field.Tag.Get("yaml"), ","); {
		case option == "inline":
			maps.Copy(fields, fieldsOf(inner))
		case name != "" && name != "-":
			fields[name] = inner
		}
	}
	return fields
}

// decodeScalar goes by the field's type and not by how the value looks, so that
// a variable can supply a number, and an ID of digits stays text.
func decodeScalar(node *yaml.Node, into reflect.Value) error {
	switch {
	case isNull(node):
		return nil
	case into.Kind() == reflect.Interface:
		return node.Decode(into.Addr().Interface())
	case node.Kind != yaml.ScalarNode:
		return errors.New("give a single value, in quotes if it starts with [ or {")
	case into.Kind() == reflect.String:
		into.SetString(node.Value)
		return nil
	}
	target := into.Addr().Interface()
	var err error
	switch target := target.(type) {
	case encoding.TextUnmarshaler:
		return target.UnmarshalText([]byte(node.Value))
	case *time.Duration:
		*target, err = parseDuration(node.Value)
		return err
	}
	plain := yaml.Node{Kind: yaml.ScalarNode, Value: node.Value}
	// The library would cut 1.5 down to 1.
	if plain.Decode(target) == nil && (!into.CanInt() || plain.ShortTag() == "!!int") {
		return nil
	}
	switch target.(type) {
	case *bool, **bool:
		return fmt.Errorf("%q is not true or false", node.Value)
	case *float64, **float64:
		return fmt.Errorf("%q is not a number", node.Value)
	default:
		return fmt.Errorf("%q is not a whole number", node.Value)
	}
}

func parseDuration(text string) (time.Duration, error) {
	if length, ok := parseDays(text); ok {
		return length, nil
	}
	length, err := time.ParseDuration(text)
	if err != nil {
		return 0, fmt.Errorf("%q is not a length of time: write it like 30s, 5m, 2h or 7d", text)
	}
	return length, nil
}

// parseDays takes up to 65,535 of them, which is well within a Duration.
func parseDays(text string) (time.Duration, bool) {
	digits, inDays := strings.CutSuffix(text, "d")
	days, err := strconv.ParseUint(digits, 10, 16)
	return time.Duration(days) * 24 * time.Hour, inDays && err == nil && days > 0
}
