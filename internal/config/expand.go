package config

import (
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"
)

var (
	reference    = regexp.MustCompile(`\$?\$\{[^}\s]*\}?`)
	variableName = regexp.MustCompile(`^\$\{(\w+)\}$`)
	// The values under these keys go to other programs and servers.
	sentOutKeys = []string{"url", "headers", "env", "args", "json", "form"}
)

// expand replaces each ${VAR} in the values under a node. As the file is
// already parsed, no variable can change its structure.
func (d *decoder) expand(node *yaml.Node, sentOut bool) {
	switch node.Kind {
	case yaml.MappingNode:
		for pair := range slices.Chunk(node.Content, 2) {
			d.expand(pair[1], sentOut || slices.Contains(sentOutKeys, pair[0].Value))
		}
	case yaml.SequenceNode:
		for _, item := range node.Content {
			d.expand(item, sentOut)
		}
	case yaml.ScalarNode:
		node.Value = reference.ReplaceAllStringFunc(node.Value, func(written string) string {
			if written[1] == '$' {
				return written[1:]
			}
			return d.valueOf(written, node, sentOut)
		})
	}
}

func (d *decoder) valueOf(written string, node *yaml.Node, sentOut bool) string {
	match := variableName.FindStringSubmatch(written)
	if match == nil {
		d.refuse(node, "write a variable as ${NAME}, or $${ for the characters themselves")
		d.unexpanded = append(d.unexpanded, node)
		return ""
	}
	name := match[1]
	value := d.env.text(name, "")
	if value == "" {
		d.refuse(node, "%s is not set: set it in the environment or in .env", name)
		d.unexpanded = append(d.unexpanded, node)
	}
	if isSecret(name, value, sentOut) {
		d.env.keepSecret(value)
	}
	d.env.keepPassword(value)
	return value
}
