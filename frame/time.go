package frame

import "time"

// Timestamp is how the wire writes a time: RFC 3339 in UTC, to the millisecond.
func Timestamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }
