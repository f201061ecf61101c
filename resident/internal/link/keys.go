package link

import (
	"slices"

	"github.com/bedsit-dev/bedsit/resident/internal/link/protocol"
)

// keys are what a link is bound to. If they change, the link ends.
type keys struct {
	// ends is both public keys and this machine's name.
	ends   []byte
	sealer *protocol.Sealer
}

// keysOf returns the keys of the link with a present member. Any goroutine may call it.
func (s *Links) keysOf(machine string) (keys, bool) {
	self, joined := s.machines.Self()
	peer, known := s.machines.Member(machine)
	if !joined || !known || peer.Gone != "" {
		return keys{}, false
	}
	ends := slices.Concat(self.Box[:], peer.Box[:], []byte(self.Name))
	// A sealer takes far longer to make than to use.
	if cached, ok := s.keys.Load(machine); ok && slices.Equal(cached.(keys).ends, ends) {
		return cached.(keys), true
	}
	made := keys{ends, protocol.NewSealer(self.Name, &self.BoxSecret, machine, &peer.Box)}
	s.keys.Store(machine, made)
	return made, true
}
