package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/errandbot/errand/testkit/pgtest"
)

// soleDatabase is the database of a bot that runs alone.
const soleDatabase = "bench"

// postgres is a server with fsync on.
type postgres struct {
	cluster *pgtest.Cluster
	// admin is queried without cancellation, which would close it.
	admin *pgx.Conn
	pid   int
}

func startPostgres(ctx context.Context) (*postgres, error) {
	cluster, err := pgtest.NewCluster(ctx, pgtest.Fsync)
	if err != nil {
		return nil, err
	}
	p := &postgres{cluster: cluster}
	if p.admin, err = pgx.Connect(ctx, cluster.URL()); err == nil {
		err = p.admin.QueryRow(ctx, `SELECT split_part(pg_read_file('postmaster.pid'), E'\n', 1)::int`).Scan(&p.pid)
	}
	if err != nil {
		return nil, errors.Join(err, cluster.Close())
	}
	return p, nil
}

func (p *postgres) close() error {
	return errors.Join(p.admin.Close(context.Background()), p.cluster.Close())
}

// freshDatabase replaces any database of this name, and returns its URL.
func (p *postgres) freshDatabase(ctx context.Context, name string) (string, error) {
	for _, statement := range []string{"DROP DATABASE IF EXISTS " + name + " WITH (FORCE)", "CREATE DATABASE " + name} {
		if _, err := p.admin.Exec(ctx, statement); err != nil {
			return "", err
		}
	}
	address, err := url.Parse(p.cluster.URL())
	if err != nil {
		return "", err
	}
	address.Path = "/" + name
	return address.String(), nil
}

func (p *postgres) connections(ctx context.Context) (n int, err error) {
	err = p.admin.QueryRow(context.WithoutCancel(ctx), `SELECT count(*) FROM pg_stat_activity WHERE datname = $1 AND backend_type = 'client backend'`, soleDatabase).Scan(&n)
	return n, err
}

// The fields of /proc/PID/status for the memory that is resident now, the part of it that no file backs, and its peak.
const (
	residentNow  = "VmRSS:"
	residentOwn  = "RssAnon:"
	residentPeak = "VmHWM:"
)

func megabytes(pid int, field string) (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	_, value, _ := strings.Cut(string(status), field)
	var kilobytes float64
	if _, err := fmt.Sscan(value, &kilobytes); err != nil {
		return 0, fmt.Errorf("reading %s of process %d: %w", field, pid, err)
	}
	return kilobytes / 1024, nil
}

// cpuTimes is the processor time used so far.
type cpuTimes struct{ bot, postgres, harness time.Duration }

func (s *stage) cpuTimes(ctx context.Context) (cpuTimes, error) {
	var workers []int
	if err := s.postgres.admin.QueryRow(context.WithoutCancel(ctx), `SELECT array_agg(pid) FROM pg_stat_activity`).Scan(&workers); err != nil {
		return cpuTimes{}, err
	}
	return cpuTimes{cpuTime(s.replicas[0].PID()), cpuTime(append(workers, s.postgres.pid)...), cpuTime(os.Getpid())}, nil
}

// cpuTime includes the children of these processes that have ended.
func cpuTime(pids ...int) (total time.Duration) {
	const tick, firstTime, lastTime = 10 * time.Millisecond, 11, 14 // fields of /proc/PID/stat, after the name

	for _, pid := range pids {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		if err != nil {
			continue // it has ended, and is now counted with its parent
		}
		for _, field := range strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))[firstTime : lastTime+1] {
			ticks, _ := strconv.Atoi(field) // the kernel writes numbers here
			total += time.Duration(ticks) * tick
		}
	}
	return total
}
