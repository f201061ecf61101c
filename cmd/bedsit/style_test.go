package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

// TestNoAssignmentHidesInACondition allows only the usual checks of an error or an ok.
func TestNoAssignmentHidesInACondition(t *testing.T) {
	t.Parallel()
	files := token.NewFileSet()
	rig.Must(t, filepath.WalkDir("../..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") || strings.Contains(path, "node_modules") {
			return err
		}
		file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
		for node := range ast.Preorder(file) {
			if hidesAssignment(node) {
				t.Errorf("%s: assign first, then test", files.Position(node.Pos()))
			}
		}
		return err
	}))
}

func hidesAssignment(node ast.Node) bool {
	var (
		init      ast.Stmt
		condition ast.Node
	)
	switch statement := node.(type) {
	case *ast.IfStmt:
		init, condition = statement.Init, statement.Cond
	case *ast.SwitchStmt:
		init, condition = statement.Init, statement
	}
	assignment, ok := init.(*ast.AssignStmt)
	if !ok {
		return init != nil
	}
	last, ok := assignment.Lhs[len(assignment.Lhs)-1].(*ast.Ident)
	if !ok {
		return true
	}
	isError := strings.HasSuffix(strings.ToLower(last.Name), "err")
	isOK := len(assignment.Lhs) > len(assignment.Rhs) && last.Name != "_"
	for part := range ast.Preorder(condition) {
		if name, ok := part.(*ast.Ident); ok && name != last && name.Name == last.Name {
			return !isError && !isOK
		}
	}
	return true
}
