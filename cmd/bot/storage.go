package main

import (
	"context"
	"errors"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/localpg"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/migrations"
)

// storageReady says why a question could not be stored now, in words that are fit for the public /readyz.
func (e *environment) storageReady() error {
	// The built-in server may have stopped for want of room, and then cannot say so itself.
	if e.config.DatabaseURL == "" && localpg.DiskFull(e.config.DataDir) {
		return store.ErrDiskFull
	}
	if e.store == nil {
		return errOutOfReach
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(e.ctx), 2*time.Second)
	defer cancel()
	err := e.store.CheckWritable(ctx)
	if err == nil || errors.Is(err, store.ErrDiskFull) || errors.Is(err, store.ErrReadOnly) {
		return err
	}
	return errOutOfReach // the cause names hosts and users
}

var errOutOfReach = errors.New("out of reach")

// checkStorage finds a database that takes no writes, for which every later check would get the blame.
func (e *environment) checkStorage() []chat.Check {
	where := "the disk of " + e.config.DataDir
	if e.config.DatabaseURL != "" {
		where = "the database server's disk"
	}
	switch err := e.storageReady(); {
	case errors.Is(err, store.ErrDiskFull):
		return []chat.Check{{Name: "database", Detail: err.Error(), Fix: "Free some space on " + where + ", or enlarge it. The bot then recovers by itself."}}
	case errors.Is(err, store.ErrReadOnly):
		return []chat.Check{{Name: "database", Detail: err.Error(), Fix: "Point DATABASE_URL at the primary server, and see that " + where + " has room."}}
	}
	return nil
}

// checkEncoding finds a database that an earlier release should not have accepted. It holds UTF-8 under another name.
func (e *environment) checkEncoding() []chat.Check {
	encoding, err := e.store.Encoding(e.ctx)
	if err != nil || encoding == migrations.Encoding {
		return nil
	}
	return []chat.Check{{
		Name: "database encoding", Detail: "the database's encoding is " + encoding + ", so an ordinary dump of it restores garbled",
		Fix: "Stop the bot, dump with `pg_dump -Fc --encoding=SQL_ASCII`, and restore that into a new UTF8 database: see docs/operations.md.",
	}}
}
