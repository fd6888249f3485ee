// Apidiff lists the changes that would break a Go program written against an
// older copy of this module, and fails if there are any.
//
//	apidiff OLD-FOLDER NEW-FOLDER
//
// The comparison is golang.org/x/exp/apidiff's. That takes one package at a
// time, so it calls a type that has moved behind an alias a break, and does not
// look inside it. Here it is given each module as a single package, within
// which it follows aliases.
package main

import (
	"errors"
	"go/types"
	"log"
	"os"
	"slices"
	"strings"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: apidiff OLD-FOLDER NEW-FOLDER")
	}
	found, err := breaks(os.Args[1], os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	if len(found) > 0 {
		log.Fatalf("these changes break programs written against the release:\n%s", strings.Join(found, "\n"))
	}
}

func breaks(oldFolder, newFolder string) (found []string, err error) {
	before, oldErr := load(oldFolder)
	after, newErr := load(newFolder)
	if err := errors.Join(oldErr, newErr); err != nil {
		return nil, err
	}
	for _, change := range apidiff.Changes(before, after).Changes {
		if !change.Compatible {
			found = append(found, strings.ReplaceAll(change.Message, public, ""))
		}
	}
	return found, nil
}

// A name in the merged package begins with one of these, which makes it exported or not.
const public, private = "Public:", "private:"

// load merges the packages of a module into one.
func load(folder string) (*types.Package, error) {
	loaded, err := packages.Load(&packages.Config{Dir: folder, Mode: packages.NeedName | packages.NeedTypes | packages.NeedModule}, "./...")
	if err != nil {
		return nil, err
	}
	if len(loaded) == 0 || packages.PrintErrors(loaded) > 0 {
		return nil, errors.New(folder + " has no module that compiles")
	}
	merged := types.NewPackage("module", "module")
	for _, p := range loaded {
		path := strings.TrimPrefix(p.PkgPath, p.Module.Path+"/")
		importable := p.Name != "main" && !slices.Contains(strings.Split(path, "/"), "internal")
		for _, name := range p.Types.Scope().Names() {
			object, prefix := p.Types.Scope().Lookup(name), private
			if importable && object.Exported() {
				prefix = public
			}
			merged.Scope().Insert(move(object, merged, prefix+path+"."+name))
		}
	}
	return merged, nil
}

func move(object types.Object, to *types.Package, name string) types.Object {
	switch o := object.(type) {
	case *types.TypeName:
		*o = *types.NewTypeName(o.Pos(), to, name, o.Type()) // in place, since every use of the type points here
		return o
	case *types.Func:
		return types.NewFunc(o.Pos(), to, name, o.Signature())
	case *types.Const:
		return types.NewConst(o.Pos(), to, name, o.Type(), o.Val())
	default:
		return types.NewVar(o.Pos(), to, name, o.Type())
	}
}
