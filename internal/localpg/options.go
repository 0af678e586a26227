// Package localpg runs a private PostgreSQL server for installations that have
// no database of their own. All processes that open the same folder share one
// server, which stops when the last of them exits, however it exits.
package localpg

import "log/slog"

// Options says where the server keeps its data and finds its programs.
type Options struct {
	// Dir is the bot's data folder. The server's files go in its "postgres" subfolder.
	Dir string
	// BinDir holds postgres and initdb. When it is empty, they are searched for.
	BinDir string
	Logger *slog.Logger

	// Offline forbids downloading PostgreSQL. An earlier download is still used.
	Offline bool
	// NoSync turns fsync off, for data that need not outlive a power cut.
	NoSync bool
	// MaxConnections replaces the default when it is not zero.
	MaxConnections int
}
