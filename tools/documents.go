package tools

import "time"

// SearchDocs is the tool that searches the team's documents. Whoever may not use it may not open them either.
const SearchDocs = "search_docs"

// StaleNote goes with the text of a document that could not be brought up to date.
func StaleNote(since time.Time) string {
	return "(This may be out of date, so say so if you use it: it is the version of " + since.UTC().Format(time.DateOnly) + ", and could not be read again since.)"
}
