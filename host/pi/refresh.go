package pi

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"os"
	"slices"

	"github.com/bedsit-dev/bedsit/frame/files"
)

// released has the SHA-256 of each earlier release's extension, as installed for the binary "bedsit".
var released = []string{
	"b0835333ecf8634e347406238d24e8149b853c0d02cc050c91d18bd52b17f0b8", // 0.1.0
}

// Refresh replaces an extension that an earlier release installed, once the binary that it names
// has been upgraded to the running one. It leaves alone a file that the person has edited.
func (h Host) Refresh(env []string, running string) error {
	file := h.Setup(env).Files[0]
	text, _ := os.ReadFile(file.Path) // doctor reports one that cannot be read
	binary, ours := binaryOf(text)
	if !ours || !isReleased(text) || !files.Same(binary, running) {
		return nil
	}
	change, err := file.Install(binary)
	if err != nil {
		return err
	}
	return change.Apply()
}

func isReleased(extension []byte) bool {
	before, rest, _ := bytes.Cut(extension, []byte(binaryLine))
	_, after, _ := bytes.Cut(rest, []byte("\n"))
	sum := sha256.Sum256(slices.Concat(before, []byte(binaryLine+`"bedsit";`+"\n"), after))
	return slices.Contains(released, hex.EncodeToString(sum[:]))
}
