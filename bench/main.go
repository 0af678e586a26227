// Command bench drives Errand and three baseline bots through the same fake
// servers, and prints their figures side by side. With -wide it times each of
// Errand's features instead, and with -limits what people wait for under the
// platforms' rate limits. It reads /proc, so it runs on Linux only.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"runtime/pprof"
	"slices"
	"strings"
	"syscall"

	"github.com/errandbot/errand/testkit/rig"
)

type options struct {
	bots, workloads, features, scenarios string
	binary, earlier, node, profile       string
	wide, limits                         bool
	runs                                 int
}

func main() {
	var o options
	usual := slices.DeleteFunc(slices.Clone(workloads), func(w workload) bool { return w.onRequest })
	flag.StringVar(&o.bots, "bots", names(bots), "the bots to run")
	flag.StringVar(&o.workloads, "workloads", names(usual), "the workloads to run; there are also finding, many-sheets and many-photos")
	flag.StringVar(&o.binary, "binary", "", "a built Errand to measure (default: build this checkout)")
	flag.StringVar(&o.earlier, "earlier", "", "an earlier build of Errand, to measure in the same run")
	flag.StringVar(&o.node, "node", "node", "Node 22 or later, for the baseline bots")
	flag.StringVar(&o.profile, "cpuprofile", "", "write a CPU profile of the harness to this `file`")
	flag.BoolVar(&o.wide, "wide", false, "time each feature of Errand, at its usual size and at ten times that")
	flag.StringVar(&o.features, "features", names(features), "the features that -wide times")
	flag.BoolVar(&o.limits, "limits", false, "time Errand in a busy workspace, with the platforms' rate limits on, as one replica and as two")
	flag.StringVar(&o.scenarios, "scenarios", names(scenarios), "the scenarios that -limits plays")
	flag.IntVar(&o.runs, "runs", 3, "how often to run latency and throughput, with the bots taking turns; the median is reported")
	flag.Parse()
	log.SetFlags(log.Ltime)
	debug.SetGCPercent(400) // the harness shares its cores with the bot

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, o options) error {
	if o.profile != "" {
		file, err := os.Create(o.profile)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	chosenBots, badBot := pick(bots, o.bots)
	chosenWorkloads, badWorkload := pick(workloads, o.workloads)
	chosenFeatures, badFeature := pick(features, o.features)
	chosenScenarios, badScenario := pick(scenarios, o.scenarios)
	if err := errors.Join(badBot, badWorkload, badFeature, badScenario); err != nil {
		return err
	}
	if o.limits {
		if chosenBots = slices.DeleteFunc(chosenBots, bot.isPeer); len(chosenBots) == 0 || o.wide {
			return errors.New("-limits needs errand-slack or errand-discord among -bots, and cannot be combined with -wide")
		}
	}
	if o.earlier != "" {
		binary, err := filepath.Abs(o.earlier)
		if err != nil {
			return err
		}
		chosenBots = append(chosenBots, bot{name: "earlier-slack", platform: slack, binary: binary}, bot{name: "earlier-discord", platform: discord, binary: binary})
	}
	var installed peers
	if !o.wide && slices.ContainsFunc(chosenBots, bot.isPeer) {
		var err error
		if installed, err = installPeers(ctx, o.node); err != nil {
			return err
		}
	}
	l, err := openLab(ctx, o.binary, installed)
	if err != nil {
		return err
	}
	defer l.close()
	if o.wide {
		return l.survey(ctx, chosenFeatures)
	}
	if o.limits {
		return l.underLimits(ctx, chosenBots, chosenScenarios)
	}
	return l.compare(ctx, chosenBots, chosenWorkloads, o.runs)
}

// lab is what all measurements share.
type lab struct {
	dir      string
	binary   string
	peers    peers
	postgres *postgres
}

func openLab(ctx context.Context, binary string, installed peers) (*lab, error) {
	dir, err := os.MkdirTemp("", "errand-bench-")
	if err != nil {
		return nil, err
	}
	l := &lab{dir: dir, peers: installed}
	if binary == "" {
		log.Print("building the bot")
		l.binary, err = rig.Build(ctx, dir)
	} else {
		l.binary, err = filepath.Abs(binary)
	}
	if err == nil {
		l.postgres, err = startPostgres(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return l, nil
}

func (l *lab) close() {
	if err := errors.Join(l.postgres.close(), os.RemoveAll(l.dir)); err != nil {
		log.Print(err)
	}
}

// compare prints what it could measure, even if some of it failed.
func (l *lab) compare(ctx context.Context, bots []bot, workloads []workload, runs int) error {
	results := make([]result, len(bots))
	for i, b := range bots {
		results[i] = result{b, figures{}, map[metric][]float64{}}
	}
	var failures []error
	for _, w := range workloads {
		samples := make([][]figures, len(results))
		for run := 0; run == 0 || w.repeated && run < runs; run++ {
			for i, r := range results {
				if w.oursOnly && r.isPeer() || ctx.Err() != nil {
					continue
				}
				log.Printf("%s: %s", w, r.bot)
				sample := figures{}
				if err := l.measure(ctx, r.bot, w, sample); err != nil {
					failures = append(failures, fmt.Errorf("%s failed on %s: %w", r.bot, w, err))
				}
				samples[i] = append(samples[i], sample)
			}
		}
		for i, r := range results {
			r.add(samples[i])
		}
	}
	printComparison(os.Stdout, results)
	return errors.Join(failures...)
}

func (l *lab) measure(ctx context.Context, b bot, w workload, into figures) error {
	s, err := l.start(ctx, b, w.env...)
	if err != nil {
		return err
	}
	return s.close(w.run(ctx, s, into))
}

func names[T fmt.Stringer](all []T) string {
	var list []string
	for _, item := range all {
		list = append(list, item.String())
	}
	return strings.Join(list, ",")
}

func pick[T fmt.Stringer](all []T, wanted string) ([]T, error) {
	var chosen []T
	for name := range strings.SplitSeq(wanted, ",") {
		i := slices.IndexFunc(all, func(item T) bool { return item.String() == name })
		if i < 0 {
			return nil, fmt.Errorf("%q is not one of %s", name, names(all))
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}
