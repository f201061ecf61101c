package settings

// Land holds the settings of landings.
type Land struct {
	// Test, if false, lets a landing move its target with no test run.
	Test *bool `toml:"test"`
}
