package configplan

import (
	"strings"

	"google.golang.org/protobuf/proto"

	"hostler.dev/hostler/internal/wire"
)

// Key names an item, for people and within its revision. It is empty for a kind that this build does not know.
func Key(item *wire.Item) string {
	switch kind := item.GetKind().(type) {
	case *wire.Item_File:
		return "file " + kind.File.GetPath()
	case *wire.Item_Unit:
		return "unit " + kind.Unit.GetName()
	case *wire.Item_Sysctl:
		return "sysctl " + SwapSeparators(kind.Sysctl.GetPath())
	case *wire.Item_Module:
		return "module " + kind.Module.GetName()
	case *wire.Item_AuthorizedKeys:
		return "SSH keys of " + kind.AuthorizedKeys.GetUser()
	default:
		return ""
	}
}

// SwapSeparators turns a sysctl's path into its name, and back. In a name, a slash stands for a dot in an interface's name.
func SwapSeparators(text string) string { return strings.NewReplacer(".", "/", "/", ".").Replace(text) }

// same reports whether two items leave the host the same.
func same(a, b *wire.Item) bool {
	if a, b := a.GetFile(), b.GetFile(); a != nil && b != nil {
		return a.GetMode() == b.GetMode() && a.GetUser() == b.GetUser() && a.GetGroup() == b.GetGroup() &&
			string(a.GetContent()) == string(b.GetContent())
	}

	return proto.Equal(&wire.Item{Kind: a.GetKind()}, &wire.Item{Kind: b.GetKind()})
}
