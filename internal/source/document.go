package source

import "time"

// Document describes a source that is one of the team's documents.
type Document struct {
	// Link is where people can open it, if anywhere.
	Link string
	// StaleSince is when it was last known to be current, if it may not be now.
	StaleSince *time.Time
}
