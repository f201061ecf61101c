package setup

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
)

// Switch describes a JSON file in which bedsit needs the person's setting at key to be true.
// what says what that switches on. Install notes the former value in a file beside it, and
// uninstall restores that value. A setting that was on already is left alone by both.
func Switch(path string, syntax Syntax, key Path, what string) File {
	return File{
		Path:       path,
		Holds:      "setting " + strings.Join(key, "."),
		SwitchesOn: what,
		Add: func(string) Edit {
			return syntax.Edit(func(doc *JSON) error { return doc.Set(key, true) })
		},
		Remove: func(string) Edit {
			return syntax.Edit(func(doc *JSON) error {
				former, err := read(path + recordSuffix)
				switch {
				case err != nil || former == nil || !decode[bool](doc.find(key)):
					return err
				case len(former) == 0:
					doc.Delete(key)
					return nil
				}
				return doc.Set(key, json.RawMessage(former))
			})
		},
		former: func(text []byte) []byte { return append([]byte{}, Lookup[json.RawMessage](text, key...)...) },
	}
}

// OwnFile describes a file that is all ours. Every text that bedsit has ever written there contains mark.
// The caller sets Binary if the text names the binary.
func OwnFile(path, holds, mark string, text func(binary string) []byte) File {
	return File{
		Path:  path,
		Holds: holds,
		Add: func(binary string) Edit {
			return func(old []byte) ([]byte, error) {
				if len(old) > 0 && !bytes.Contains(old, []byte(mark)) {
					return nil, fmt.Errorf("not written by bedsit, and in the place of its %s", holds)
				}
				return text(binary), nil
			}
		},
		Remove: func(string) Edit {
			return func(old []byte) ([]byte, error) {
				if bytes.Contains(old, []byte(mark)) {
					return nil, nil
				}
				return old, nil
			}
		},
	}
}
