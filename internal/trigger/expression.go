package trigger

import (
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/vm"

	"github.com/errandbot/errand/internal/textutil"
)

// The library bounds an expression's memory. These bound its size, and the turns of all its loops.
const (
	maxNodes = 1000
	maxSteps = 200_000
)

// scope is what an expression can name.
type scope struct {
	Payload any         `expr:"payload"`
	Headers http.Header `expr:"headers"`
	// Event is GitHub's name for the event, or a Standard Webhook's type.
	Event string `expr:"event"`

	// The calls that lenient puts in.
	Field func(from, name any) any `expr:"$field"`
	Step  func() (bool, error)     `expr:"$step"`
}

type expression struct{ program *vm.Program }

// compile returns nil for a blank source.
func compile(source string) (*expression, error) {
	if strings.TrimSpace(source) == "" {
		return nil, nil
	}
	program, err := expr.Compile(source, expr.Env(scope{}), expr.MaxNodes(maxNodes), expr.Patch(lenient{}))
	if err != nil {
		if err = firstLine(err); strings.HasPrefix(err.Error(), "unknown name") {
			return nil, fmt.Errorf("%w: start from payload, headers or event, as in payload.action, and put text in quotes", err)
		}
		return nil, err
	}
	return &expression{program}, nil
}

func compileFilter(source string) (*expression, error) {
	filter, err := compile(source)
	if filter == nil {
		return nil, err
	}
	if gives := filter.program.Node().Type(); gives != nil && gives.Kind() != reflect.Bool && gives.Kind() != reflect.Interface {
		return nil, errors.New(`it must give true or false, as payload.action == "opened" does`)
	}
	return filter, nil
}

func (e *expression) run(values scope) (any, error) {
	steps := 0
	values.Field = field
	values.Step = func() (bool, error) {
		if steps++; steps > maxSteps {
			return false, fmt.Errorf("it looks at more than %d items", maxSteps)
		}
		return true, nil
	}
	result, err := expr.Run(e.program, values)
	if err != nil {
		return nil, firstLine(err)
	}
	return result, nil
}

// firstLine leaves out the drawing of the source that follows the library's message.
func firstLine(err error) error {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return errors.New(textutil.Excerpt(line, 200))
}

// field is from.name or from[name], or nil if there is no such thing.
func field(from, name any) any {
	text, _ := name.(string)
	switch from := from.(type) {
	case map[string]any:
		return from[text]
	case http.Header:
		if value := from.Get(text); value != "" {
			return value
		}
		return nil
	}
	list := reflect.ValueOf(from)
	if i, isIndex := name.(int); isIndex && list.Kind() == reflect.Slice && -list.Len() <= i && i < list.Len() {
		return list.Index((i + list.Len()) % list.Len()).Interface()
	}
	return nil
}

// lenient rewrites an expression so that a missing field is nil, which then counts as false,
// empty, and neither more nor less than anything. One webhook carries events of many shapes, and
// the library would fail the whole expression on the part that is about another shape.
type lenient struct{}

func (lenient) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.MemberNode:
		if !n.Method {
			ast.Patch(node, call("$field", n.Node, n.Property))
		}
	case *ast.UnaryNode:
		if n.Operator == "!" || n.Operator == "not" {
			orElse(&n.Node, &ast.BoolNode{})
		}
	case *ast.ConditionalNode:
		orElse(&n.Cond, &ast.BoolNode{})
	case *ast.BinaryNode:
		switch n.Operator {
		case "&&", "and", "||", "or":
			orElse(&n.Left, &ast.BoolNode{})
			orElse(&n.Right, &ast.BoolNode{})
		case "<", "<=", ">", ">=":
			onlyIfPresent(node, n.Left)
			onlyIfPresent(node, n.Right)
		}
	case *ast.BuiltinNode:
		visitBuiltin(n)
	}
}

func visitBuiltin(n *ast.BuiltinNode) {
	if len(n.Arguments) == 0 {
		return
	}
	if loop, ok := n.Arguments[len(n.Arguments)-1].(*ast.PredicateNode); ok && slices.Contains([]string{"any", "all", "none", "one", "count", "filter", "find"}, n.Name) {
		orElse(&loop.Node, &ast.BoolNode{})
	}
	for _, argument := range n.Arguments {
		if loop, ok := argument.(*ast.PredicateNode); ok {
			loop.Node = &ast.SequenceNode{Nodes: []ast.Node{call("$step"), loop.Node}}
			orElse(&n.Arguments[0], &ast.ArrayNode{})
		}
	}
	if slices.Contains([]string{"len", "lower", "upper", "trim", "split"}, n.Name) {
		orElse(&n.Arguments[0], &ast.StringNode{})
	}
}

func call(function string, arguments ...ast.Node) ast.Node {
	return &ast.CallNode{Callee: &ast.IdentifierNode{Value: function}, Arguments: arguments}
}

func isField(node ast.Node) bool {
	switch n := node.(type) {
	case *ast.ChainNode:
		return isField(n.Node)
	case *ast.CallNode:
		callee, ok := n.Callee.(*ast.IdentifierNode)
		return ok && callee.Value == "$field"
	}
	return false
}

func orElse(node *ast.Node, fallback ast.Node) {
	if isField(*node) {
		ast.Patch(node, &ast.BinaryNode{Operator: "??", Left: *node, Right: fallback})
	}
}

func onlyIfPresent(comparison *ast.Node, operand ast.Node) {
	if isField(operand) {
		present := &ast.BinaryNode{Operator: "!=", Left: operand, Right: &ast.NilNode{}}
		ast.Patch(comparison, &ast.BinaryNode{Operator: "&&", Left: present, Right: *comparison})
	}
}
