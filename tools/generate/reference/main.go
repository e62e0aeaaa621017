// Command reference writes the manual's reference: the commands from a built hostler, and the fields from its definitions.
//
// It asks the program for its help rather than importing the commands, which would link a Kubernetes API server a second time.
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const notice = "<!-- Written by `make generate`. Change the command's help, or the comment in api/, instead. -->\n\n"

func main() {
	if len(os.Args) != 4 {
		fmt.Fprintln(os.Stderr, "usage: reference PROGRAM CRD-FOLDER OUTPUT-FOLDER")
		os.Exit(2)
	}

	if err := generate(os.Args[1], os.Args[2], os.Args[3]); err != nil {
		fmt.Fprintln(os.Stderr, "reference:", err)
		os.Exit(1)
	}
}

func generate(program, definitions, folder string) error {
	root, commandsErr := readCommand(program, nil, "")
	kinds, kindsErr := readKinds(definitions)

	if err := errors.Join(commandsErr, kindsErr); err != nil {
		return err
	}

	pages := map[string]string{"README.md": indexPage(kinds), "commands.md": commandsPage(root)}
	for _, kind := range kinds {
		pages[kind.file()] = kind.page()
	}

	err := os.MkdirAll(folder, 0o755)
	for name, text := range pages {
		err = errors.Join(err, os.WriteFile(filepath.Join(folder, name), []byte(notice+text), 0o644))
	}

	return err
}

func indexPage(kinds []kind) string {
	rows := make([][]string, len(kinds))
	for i, kind := range kinds {
		rows[i] = []string{"[" + kind.name + "](" + kind.file() + ")", prose(kind.schema.Description)}
	}

	return "# Reference\n\n[Commands](commands.md) has every command and flag. [Kinds](../kinds.md) says how these work together.\n" +
		table([]string{"Kind", "Is"}, rows)
}

// table returns Markdown that begins with an empty line, or nothing if there are no rows.
func table(heading []string, rows [][]string) string {
	if len(rows) == 0 {
		return ""
	}

	var text strings.Builder

	text.WriteString("\n| " + strings.Join(heading, " | ") + " |\n" + strings.Repeat("|---", len(heading)) + "|\n")

	for _, row := range rows {
		for _, cell := range row {
			text.WriteString("| " + strings.ReplaceAll(cell, "|", `\|`) + " ")
		}

		text.WriteString("|\n")
	}

	return text.String()
}

var markup = strings.NewReplacer("<", "&lt;", "*", `\*`, "$", `\$`, "~", `\~`)

// prose makes one line of a text, and keeps Markdown from reading anything into it but its code spans.
func prose(text string) string {
	parts := strings.Split(strings.Join(strings.Fields(text), " "), "`")
	for i := 0; i < len(parts); i += 2 {
		parts[i] = markup.Replace(parts[i])
	}

	return strings.Join(parts, "`")
}

func code(text string) string { return "`" + text + "`" }
