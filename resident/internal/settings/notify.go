package settings

// Notify holds the settings of notifications. Only those of config.toml count.
type Notify struct {
	// Command gets each event that needs the person, in place of the desktop.
	Command CommandLine `toml:"command"`
}

// CommandLine is a program's arguments. It is written as a list, or as one string for the shell.
type CommandLine []string

// UnmarshalText takes the string form.
func (c *CommandLine) UnmarshalText(text []byte) error {
	*c = CommandLine{"/bin/sh", "-c", string(text)}
	return nil
}
