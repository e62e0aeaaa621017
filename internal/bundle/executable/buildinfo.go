package executable

import (
	"encoding/binary"
	"errors"
	"runtime/debug"
)

// The section .go.buildinfo has a header and then two strings, each after its length: the Go version, and
// the module information inside a frame.
const (
	headerSize    = 32
	flagsOffset   = 15
	inlineStrings = 0x2
	frameSize     = 16
)

// buildInfo does the job of debug/buildinfo, which fails on programs that patchelf has edited: it looks for the
// section in an empty segment that patchelf has moved to the front.
func (e *Executable) buildInfo() (*debug.BuildInfo, error) {
	section := e.file.Section(".go.buildinfo")
	if section == nil {
		return nil, errors.New("not a Go program")
	}

	data, err := contentOf(section)
	if err != nil {
		return nil, err
	}

	if len(data) < headerSize || data[flagsOffset]&inlineStrings == 0 {
		return nil, errors.New("built before Go 1.18, and so older than any supported release")
	}

	_, rest := cutString(data[headerSize:])

	framed, _ := cutString(rest)
	if len(framed) < 2*frameSize {
		return &debug.BuildInfo{}, nil
	}

	return debug.ParseBuildInfo(string(framed[frameSize : len(framed)-frameSize]))
}

// cutString splits off a string that follows its length. It returns nothing when data is too short.
func cutString(data []byte) (text, rest []byte) {
	length, width := binary.Uvarint(data)
	if width <= 0 || length > uint64(len(data)-width) {
		return nil, nil
	}

	return data[width:][:length], data[width:][length:]
}
