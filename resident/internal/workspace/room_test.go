package workspace

import (
	"fmt"
	"testing"
)

func TestNamesCollideAsTheyDoOnMacOS(t *testing.T) {
	taken := []string{"notes.txt", "out/log", "caf\u00e9", "data", "tracked"}
	others := []string{"Notes.TXT", "Out/", "cafe\u0301", "Data/mine.csv", "elsewhere"}
	got := fmt.Sprint(collisions(taken, others, func(string) bool { return true }))
	if got != "[notes.txt out/log caf\u00e9 Data/mine.csv]" {
		t.Fatal(got)
	}
}
