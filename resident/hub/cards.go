package hub

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bedsit-dev/bedsit/resident/hub/hubwire"
)

// silentFor is how long after its last card a machine counts as unreachable.
const silentFor = 5 * hubwire.CardEvery / 2

// cards are the members' latest, by key. They are kept only in memory.
type cards struct {
	mu       sync.Mutex
	byKey    map[string]card
	revision int64
}

type card struct {
	content  json.RawMessage
	seen     time.Time
	revision int64
}

func (c *cards) put(key string, content json.RawMessage) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byKey == nil {
		// From the clock, so that revisions rise across restarts.
		c.byKey, c.revision = map[string]card{}, time.Now().UnixMicro()
	}
	latest := c.byKey[key]
	if !bytes.Equal(latest.content, content) {
		c.revision++
		latest.content, latest.revision = content, c.revision
	}
	latest.seen = time.Now()
	c.byKey[key] = latest
}

func (c *cards) drop(key string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.byKey, key)
}

// sightings returns one page about the members that the query selects.
func (h *hub) sightings(query hubwire.CardsQuery) (page hubwire.Cards) {
	slices.Sort(query.Names)
	selected := slices.DeleteFunc(h.members.present(), func(m hubwire.Member) bool {
		_, named := slices.BinarySearch(query.Names, m.Name)
		return m.Name <= query.After || len(query.Names) > 0 && !named
	})
	slices.SortFunc(selected, func(a, b hubwire.Member) int { return strings.Compare(a.Name, b.Name) })
	h.cards.mu.Lock()
	defer h.cards.mu.Unlock()
	page.Revision = h.cards.revision
	room := hubwire.MaxPacket - hubwire.MaxCard
	for _, member := range selected {
		if room < 0 {
			page.More = true
			break
		}
		sighting := hubwire.Sighting{Name: member.Name, Key: member.Key}
		latest, heard := h.cards.byKey[member.Key]
		if heard {
			sighting.Age = max(time.Since(latest.seen), 1)
			sighting.Online = sighting.Age < silentFor && h.carrier.connected(member.Name)
		}
		if latest.revision > query.Known {
			sighting.Card = latest.content
		}
		page.Sightings = append(page.Sightings, sighting)
		room -= len(sighting.Card) + 200
	}
	return page
}
