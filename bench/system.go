package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/errandbot/errand/internal/pgtest"
)

// postgres is a server with fsync on. It holds one bot's database at a time.
type postgres struct {
	cluster *pgtest.Cluster
	admin   *pgx.Conn
	pid     int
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

// freshDatabase replaces the last bot's database, and returns its URL.
func (p *postgres) freshDatabase(ctx context.Context) (string, error) {
	for _, statement := range []string{"DROP DATABASE IF EXISTS bench WITH (FORCE)", "CREATE DATABASE bench"} {
		if _, err := p.admin.Exec(ctx, statement); err != nil {
			return "", err
		}
	}
	address, err := url.Parse(p.cluster.URL())
	if err != nil {
		return "", err
	}
	address.Path = "/bench"
	return address.String(), nil
}

func (p *postgres) connections(ctx context.Context) (n int, err error) {
	err = p.admin.QueryRow(ctx, `SELECT count(*) FROM pg_stat_activity WHERE datname = 'bench' AND backend_type = 'client backend'`).Scan(&n)
	return n, err
}

// The fields of /proc/PID/status for the memory that is resident now, and its peak.
const (
	residentNow  = "VmRSS:"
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

func readCPUTimes(botPID, postgresPID int) cpuTimes {
	const tick = 10 * time.Millisecond

	var times cpuTimes
	paths, _ := filepath.Glob("/proc/[0-9]*/stat") // the pattern is valid
	for _, path := range paths {
		data, err := os.ReadFile(path)
		stat := string(data)
		fields := strings.Fields(stat[strings.LastIndex(stat, ")")+1:])
		if err != nil || len(fields) < 15 {
			continue // the process has ended
		}
		number := func(text string) int { n, _ := strconv.Atoi(text); return n }
		pid, parent := number(filepath.Base(filepath.Dir(path))), number(fields[1])
		own := time.Duration(number(fields[11])+number(fields[12])) * tick
		endedChildren := time.Duration(number(fields[13])+number(fields[14])) * tick
		switch {
		case pid == botPID || parent == botPID:
			times.bot += own + endedChildren
		case pid == postgresPID || parent == postgresPID:
			times.postgres += own + endedChildren
		case pid == os.Getpid():
			times.harness = own
		}
	}
	return times
}
