package store_test

import (
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/errandbot/errand/internal/store"
)

// statementsInSource maps each name that the package gives a statement to its SQL.
func statementsInSource(t *testing.T) map[string]string {
	statements := map[string]string{}
	paths, _ := filepath.Glob("*.go") // the pattern is well-formed
	for _, path := range slices.DeleteFunc(paths, func(path string) bool { return path == "statement.go" || strings.HasSuffix(path, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		check(t, err)
		for node := range ast.Preorder(file) {
			call, ok := node.(*ast.CallExpr)
			if !ok {
				continue
			}
			function := call.Fun
			if generic, ok := function.(*ast.IndexExpr); ok {
				function = generic.X
			}
			if name, ok := function.(*ast.Ident); !ok || !slices.Contains([]string{"statement", "all", "one"}, name.Name) {
				continue
			}
			var texts [2]string
			for i, argument := range call.Args[len(call.Args)-3:][:2] {
				literal, whole := argument.(*ast.BasicLit)
				if !whole {
					t.Fatalf("%s has a statement that is put together from parts", path)
				}
				texts[i], _ = strconv.Unquote(literal.Value) // the compiler has checked it
			}
			if statements[texts[0]] != "" {
				t.Errorf("two statements are named %q", texts[0])
			}
			statements[texts[0]] = texts[1]
		}
	}
	return statements
}

func TestEveryStatementIsWholeAndFitsTheSchema(t *testing.T) {
	db := newDB(t)
	conn, err := db.Pool().Acquire(t.Context())
	check(t, err)
	defer conn.Release()
	statements := statementsInSource(t)
	if len(statements) < 100 {
		t.Fatalf("found only %d statements", len(statements))
	}
	for name, sql := range statements {
		numbered, _, err := pgx.NamedArgs{}.RewriteQuery(t.Context(), conn.Conn(), sql, nil)
		check(t, err)
		if _, err := conn.Conn().Prepare(t.Context(), "", numbered); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAFailureNamesItsStatementAndUndoesTheOthers(t *testing.T) {
	db := newDB(t)
	err := db.Do(t.Context(), store.SaveSetting("key", "value"), store.Fence{Thread: 1, Node: "gone"}.Hold())
	if !errors.Is(err, store.ErrFenced) || !strings.HasPrefix(err.Error(), "hold a fence: ") || store.Transient(err) {
		t.Errorf("got %v", err)
	}
	if value, err := db.Setting(t.Context(), "key"); value != "" || err != nil {
		t.Errorf("the setting is %q, %v", value, err)
	}
	if _, err := db.ThreadKey(t.Context(), thread); !errors.Is(err, store.ErrNotFound) || !strings.HasPrefix(err.Error(), "find a thread: ") {
		t.Errorf("got %v", err)
	}
}
