package pgtest

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/errandbot/errand/internal/localpg"
)

// Durability says whether a cluster waits for the disk.
type Durability bool

// A cluster without fsync still survives Crash, though not a power cut.
const (
	Fsync   Durability = true
	NoFsync Durability = false
)

// Cluster is a throwaway PostgreSQL server that can be crashed and started
// again at the same URL. It is not safe for concurrent use.
type Cluster struct {
	options localpg.Options
	url     string
	server  *localpg.Server // nil while crashed
}

// NewCluster starts an empty server in a temporary folder.
func NewCluster(ctx context.Context, durability Durability) (*Cluster, error) {
	dir, err := os.MkdirTemp("", "errand-pgtest-")
	if err != nil {
		return nil, err
	}
	c := &Cluster{options: localpg.Options{Dir: dir, NoSync: durability == NoFsync, MaxConnections: 500}}
	if err := c.Start(ctx); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return c, nil
}

// URL names a database that store.Open has yet to migrate.
func (c *Cluster) URL() string { return c.url }

// Start returns once a crashed server has recovered.
func (c *Cluster) Start(ctx context.Context) error {
	if c.server != nil {
		return errors.New("the cluster is already running")
	}
	server, err := localpg.Open(ctx, c.options)
	if err != nil {
		return err
	}
	c.server, c.url = server, server.URL()
	return nil
}

// Crash ends every server process without a checkpoint, and returns once they are gone.
func (c *Cluster) Crash() error {
	if c.server == nil {
		return nil
	}
	err := c.server.Crash()
	c.server = nil
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	return errors.Join(err, localpg.WaitStopped(ctx, c.options.Dir))
}

// Close stops the server and deletes its data.
func (c *Cluster) Close() error {
	return errors.Join(c.Crash(), os.RemoveAll(c.options.Dir))
}
