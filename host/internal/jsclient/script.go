// Package jsclient holds the JavaScript client that the plugins of several hosts are
// built on, and installs such a plugin. client.js is the place to start reading.
package jsclient

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"slices"

	"github.com/bedsit-dev/bedsit/frame/files"
	"github.com/bedsit-dev/bedsit/host/internal/setup"
)

// Script is a plugin, bundled with the client into one file that is all ours.
type Script struct {
	// Header is the comment that starts the file.
	Header string
	Bundle string
	// Holds is the host's word for it: "extension", "plugin".
	Holds string
	// Released has the SHA-256 of each earlier release's file, as installed for the binary "bedsit".
	Released []string
}

// binaryLine starts the line of a script that names the bedsit binary.
const binaryLine = "\nexport const BEDSIT_BINARY = "

// Text returns the script's file, which reaches the sidecar through the given binary.
func (s Script) Text(binary string) []byte {
	quoted, _ := json.Marshal(binary) // a string always encodes
	return []byte(s.Header + binaryLine + string(quoted) + ";\n\n" + s.Bundle)
}

// binaryOf returns the binary that an installed script names. It reports false for any other file.
func binaryOf(text []byte) (binary string, ok bool) {
	_, rest, _ := bytes.Cut(text, []byte(binaryLine))
	err := json.NewDecoder(bytes.NewReader(rest)).Decode(&binary)
	return binary, err == nil
}

// File describes the script's install at path. Someone else's file there is left alone.
func (s Script) File(path string) setup.File {
	return setup.File{
		Path:  path,
		Holds: s.Holds,
		Add: func(binary string) setup.Edit {
			return func(text []byte) ([]byte, error) {
				if _, ours := binaryOf(text); len(text) > 0 && !ours {
					return nil, fmt.Errorf("not written by bedsit, and in its %s's place", s.Holds)
				}
				return s.Text(binary), nil
			}
		},
		Remove: func(string) setup.Edit {
			return func(text []byte) ([]byte, error) {
				if _, ours := binaryOf(text); ours {
					return nil, nil
				}
				return text, nil
			}
		},
		Binary: func(text []byte, _ string) string {
			binary, _ := binaryOf(text)
			return binary
		},
	}
}

// Refresh replaces a script that an earlier release installed at path, once the binary that it
// names has been upgraded to the running one. It leaves alone a file that the person has edited.
func (s Script) Refresh(path, running string) error {
	text, _ := os.ReadFile(path) // doctor reports one that cannot be read
	binary, ours := binaryOf(text)
	if !ours || !s.isReleased(text) || !files.Same(binary, running) {
		return nil
	}
	change, err := s.File(path).Install(binary)
	if err != nil {
		return err
	}
	return change.Apply()
}

func (s Script) isReleased(text []byte) bool {
	before, rest, _ := bytes.Cut(text, []byte(binaryLine))
	_, after, _ := bytes.Cut(rest, []byte("\n"))
	sum := sha256.Sum256(slices.Concat(before, []byte(binaryLine+`"bedsit";`+"\n"), after))
	return slices.Contains(s.Released, hex.EncodeToString(sum[:]))
}
