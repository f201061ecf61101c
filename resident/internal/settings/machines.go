package settings

import "fmt"

// Machines holds the settings of work across machines. Only those of config.toml count.
type Machines struct {
	// Share lists the projects whose roles other machines can see and reach, by path or by folder name. Left out, it means all.
	Share *[]string `toml:"share"`
}

// Hub holds the settings of the hub, which reads them from config.toml when it starts.
type Hub struct {
	// MaxBytes is the size of each machine's mailbox.
	MaxBytes *int `toml:"max_bytes"`
}

// MailboxBytes returns the size of each machine's mailbox.
func (h Hub) MailboxBytes() int64 {
	if h.MaxBytes == nil {
		return 256 << 20
	}
	return int64(*h.MaxBytes)
}

// Check refuses a mailbox that could not hold the largest packet.
func (h Hub) Check() error {
	if h.MailboxBytes() < 1<<20 || h.MailboxBytes() > 1<<40 {
		return fmt.Errorf("hub.max_bytes must be from %d (1 MiB) to %d (1 TiB)", 1<<20, 1<<40)
	}
	return nil
}
