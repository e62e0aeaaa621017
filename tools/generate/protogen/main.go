// Command protogen writes the Go and Connect code for one .proto file next to it, without protoc.
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/pluginpb"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: protogen FILE.proto")
		os.Exit(2)
	}

	if err := generate(context.Background(), os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "protogen:", err)
		os.Exit(1)
	}
}

func generate(ctx context.Context, path string) error {
	folder, name := filepath.Split(path)
	compiler := protocompile.Compiler{
		Resolver:       protocompile.WithStandardImports(&protocompile.SourceResolver{ImportPaths: []string{folder}}),
		SourceInfoMode: protocompile.SourceInfoStandard,
	}

	files, err := compiler.Compile(ctx, name)
	if err != nil {
		return err
	}

	request := &pluginpb.CodeGeneratorRequest{FileToGenerate: []string{name}}
	for i := range files[0].Imports().Len() {
		request.ProtoFile = append(request.ProtoFile, protodesc.ToFileDescriptorProto(files[0].Imports().Get(i)))
	}

	request.ProtoFile = append(request.ProtoFile, protodesc.ToFileDescriptorProto(files[0]))

	return errors.Join(
		runPlugin(ctx, "protoc-gen-go", "paths=source_relative", request, folder),
		runPlugin(ctx, "protoc-gen-connect-go", "paths=source_relative,package_suffix,simple", request, folder),
	)
}

func runPlugin(ctx context.Context, tool, options string, request *pluginpb.CodeGeneratorRequest, folder string) error {
	request.Parameter = &options

	input, err := proto.Marshal(request)
	if err != nil {
		return err
	}

	command := exec.CommandContext(ctx, "go", "tool", tool)
	command.Stdin, command.Stderr = bytes.NewReader(input), os.Stderr

	output, err := command.Output()
	if err != nil {
		return fmt.Errorf("%s: %w", tool, err)
	}

	var response pluginpb.CodeGeneratorResponse
	if err := proto.Unmarshal(output, &response); err != nil {
		return fmt.Errorf("%s: %w", tool, err)
	}

	if response.Error != nil {
		return fmt.Errorf("%s: %s", tool, response.GetError())
	}

	for _, file := range response.GetFile() {
		if err := os.WriteFile(filepath.Join(folder, file.GetName()), []byte(file.GetContent()), 0o644); err != nil {
			return err
		}
	}

	return nil
}
