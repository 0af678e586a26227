//go:build !unix

package localpg

import (
	"context"
	"errors"
)

var errUnsupported = errors.New("the built-in database runs only on Linux and macOS: set DATABASE_URL to a PostgreSQL server")

// Server cannot run on this system.
type Server struct{}

// Open asks for DATABASE_URL.
func Open(context.Context, Options) (*Server, error) { return nil, errUnsupported }

// URL is empty.
func (*Server) URL() string { return "" }

// Close does nothing.
func (*Server) Close() {}

// DiskFull has no server's disk to look at.
func DiskFull(string) bool { return false }
