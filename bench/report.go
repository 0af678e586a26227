package main

import (
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
)

// metric is a row of the table.
type metric int

const (
	latencyP50 metric = iota
	latencyP99
	turnsPerSecond
	botCPU
	postgresCPU
	harnessCPU
	idleMemory
	idleOwnMemory
	peakMemory
	firstWords
	turn5
	turn200
	earlyCycles
	lateCycles
	lateTurnsP99
	tokens200
	tokens2000
	recalled200
	recalled2000
	fewestRecalled
	summaryCount
	waitingMemory
	waitingConnections
	drainingMemory
	systemBytes
	schemaBytes
	toolCount
	promptTokens
	spreadsheetTokens
	leftBehindBytes
	imageMegabytes
	manyToolsBytes
	realToolCount
	foundByQuery
	foundByWords
	foundInTuning
	searchTime
	sheetsMemory
	sheetsBystander
	sheetsTime
	photosMemory
	photosBystander
	photosTime
	afterTalk
	afterTalkInThread
	stirredInOne
	slowestSignInOne
	medianInOne
	stirredInMany
	slowestSignInMany
	medianInMany
	slowestInMany
	besideSchedules
	lastSchedule
)

var labels = [...]string{
	latencyP50:         "**latency** p50 (ms)",
	latencyP99:         "p99 (ms)",
	turnsPerSecond:     "**throughput** (turns/s)",
	botCPU:             "CPU per turn, bot (ms)",
	postgresCPU:        "CPU per turn, Postgres (ms)",
	harnessCPU:         "CPU per turn, harness (ms)",
	idleMemory:         "RSS idle (MB)",
	idleOwnMemory:      "of which is not mapped from files (MB)",
	peakMemory:         "RSS peak (MB)",
	firstWords:         "**realistic**, first words (ms)",
	turn5:              "**long thread**, turns 3–7 (ms)",
	turn200:            "turns 196–200 (ms)",
	earlyCycles:        "turns 201–400 (ms)",
	lateCycles:         "turns 1,801–2,000 (ms)",
	lateTurnsP99:       "p99 of turns 201–2,000 (ms)",
	tokens200:          "request at turn 200 (tokens, estimated)",
	tokens2000:         "request at turn 2,000 (tokens, estimated)",
	recalled200:        "earlier answers in it at turn 200",
	recalled2000:       "earlier answers in it at turn 2,000",
	fewestRecalled:     "fewest in turns 201–2,000",
	summaryCount:       "summaries written",
	waitingMemory:      "**5,000 waiting**, RSS (MB)",
	waitingConnections: "Postgres connections",
	drainingMemory:     "RSS peak until all were answered (MB)",
	systemBytes:        "**prompt**, system text (bytes)",
	schemaBytes:        "tool schemas (bytes)",
	toolCount:          "tools",
	promptTokens:       "text and schemas (tokens, estimated)",
	spreadsheetTokens:  "**spreadsheet**, ten questions (tokens, estimated)",
	leftBehindBytes:    "what it adds to a request 20 turns later (bytes)",
	imageMegabytes:     "**images**, sent in 51 turns (MB)",
	manyToolsBytes:     "**500 tools**, what they add to a request (bytes)",
	realToolCount:      "**finding**, tools of real servers",
	foundByQuery:       "right tool loaded for a model's query, held out (%)",
	foundByWords:       "for the asker's own words, held out (%)",
	foundInTuning:      "for a model's query, in the half used for tuning (%)",
	searchTime:         "one search, median (ms)",
	sheetsMemory:       "**300 CSVs of 19 MB**, RSS peak (MB)",
	sheetsBystander:    "slowest plain question meanwhile (ms)",
	sheetsTime:         "until all were answered (s)",
	photosMemory:       "**300 photos of 5 MB**, RSS peak (MB)",
	photosBystander:    "slowest plain question meanwhile (ms)",
	photosTime:         "until all were answered (s)",
	afterTalk:          "**after 800 people's small talk**, a question in the channel (ms)",
	afterTalkInThread:  "a question in one of their threads (ms)",
	stirredInOne:       "**100 ask in one channel**, sign of life within 1 s (%)",
	slowestSignInOne:   "slowest sign of life (ms)",
	medianInOne:        "whole answer, median (s)",
	stirredInMany:      "**100 ask in 20 channels**, sign of life within 1 s (%)",
	slowestSignInMany:  "slowest sign of life (ms)",
	medianInMany:       "whole answer, median (s)",
	slowestInMany:      "whole answer, slowest (s)",
	besideSchedules:    "**150 schedules fall due**, slowest live question (ms)",
	lastSchedule:       "last schedule's answer (s)",
}

type figures map[metric]float64

type result struct {
	bot
	figures figures
	// runs has each run's value of a figure, in order.
	runs map[metric][]float64
}

// add takes the median of each figure.
func (r result) add(samples []figures) {
	for _, sample := range samples {
		for m, value := range sample {
			r.runs[m] = append(r.runs[m], value)
			r.figures[m] = slices.Sorted(slices.Values(r.runs[m]))[len(r.runs[m])/2]
		}
	}
}

// eachRun lists the values of which a figure is the median.
func (r result) eachRun(m metric) string {
	var values []string
	for _, value := range r.runs[m] {
		values = append(values, figure(value))
	}
	if len(values) < 2 {
		return unmeasured
	}
	return strings.Join(values, ", ")
}

// target is a bound on the ratio of one of Errand's figures to a reference.
type target struct {
	name   string
	metric metric
	// against lists the candidates for the reference. The hardest to beat is used.
	against func(m metric, ours result, all []result) []float64
	atLeast bool
	bound   float64
}

var targets = []target{
	{"throughput, to the peer with no database", turnsPerSecond, peersThat(keepNoDatabase), true, 2},
	{"throughput, to the best peer with Postgres", turnsPerSecond, peersThat(usePostgres), true, 8},
	{"latency p50, to the peer with no database", latencyP50, peersThat(keepNoDatabase), false, 0.5},
	{"latency p50, to the best peer with Postgres", latencyP50, peersThat(usePostgres), false, 1.0 / 3},
	{"first words, to the floor", firstWords, fixed(firstWordsFloorMS), false, 1.02},
	{"RSS idle, to the best peer", idleMemory, peersThat(bot.isPeer), false, 0.5},
	{"RSS peak, to the best peer", peakMemory, peersThat(bot.isPeer), false, 0.5},
	{"turn 200, to turn 5", turn200, own(turn5), false, 2},
	{"turns 1,801–2,000, to turns 201–400", lateCycles, own(earlyCycles), false, 1.25},
	{"5,000 waiting, RSS to 500 MB", waitingMemory, fixed(500), false, 1},
	{"5,000 waiting, connections to 50", waitingConnections, fixed(50), false, 1},
	{"prompt, to 1,300 tokens", promptTokens, fixed(1300), false, 1},
	{"spreadsheet, to 52,000 tokens", spreadsheetTokens, fixed(52_000), false, 1},
	{"20 turns later, to 2,000 bytes", leftBehindBytes, fixed(2000), false, 1},
	{"images, to 40 MB", imageMegabytes, fixed(40), false, 1},
	{"500 tools, to 2,000 bytes", manyToolsBytes, fixed(2000), false, 1},
	{"right tool loaded, to 95%", foundByQuery, fixed(95), true, 1},
	{"300 CSVs, RSS to 512 MB", sheetsMemory, fixed(512), false, 1},
	{"300 CSVs, a plain question to 1 s", sheetsBystander, fixed(1000), false, 1},
	{"300 photos, RSS to 512 MB", photosMemory, fixed(512), false, 1},
	{"300 photos, a plain question to 1 s", photosBystander, fixed(1000), false, 1},
}

func keepNoDatabase(b bot) bool { return b.noDatabase }
func usePostgres(b bot) bool    { return b.isPeer() && !b.noDatabase }

func peersThat(match func(bot) bool) func(metric, result, []result) []float64 {
	return func(m metric, _ result, all []result) (values []float64) {
		for _, r := range all {
			if value, ok := r.figures[m]; ok && match(r.bot) {
				values = append(values, value)
			}
		}
		return values
	}
}

func fixed(value float64) func(metric, result, []result) []float64 {
	return func(metric, result, []result) []float64 { return []float64{value} }
}

func own(other metric) func(metric, result, []result) []float64 {
	return func(_ metric, ours result, _ []result) []float64 { return []float64{ours.figures[other]} }
}

func (t target) judge(ours result, all []result) string {
	value, measured := ours.figures[t.metric]
	references := t.against(t.metric, ours, all)
	if !measured || len(references) == 0 {
		return unmeasured
	}
	ratio := value / slices.Min(references)
	met := ratio <= t.bound
	if t.atLeast {
		ratio = value / slices.Max(references)
		met = ratio >= t.bound
	}
	if met {
		return fmt.Sprintf("%.3f× met", ratio)
	}
	return fmt.Sprintf("%.3f× **missed**", ratio)
}

const unmeasured = "–"

func printComparison(w io.Writer, results []result) {
	measurements := table{{""}}
	for _, r := range results {
		measurements[0] = append(measurements[0], r.name)
	}
	for m, label := range labels {
		measurements.addIfMeasured([]string{label}, results, func(r result) string {
			if value, ok := r.figures[metric(m)]; ok {
				return figure(value)
			}
			return unmeasured
		})
		if m := metric(m); m == latencyP50 || m == turnsPerSecond {
			measurements.addIfMeasured([]string{"in each run"}, results, func(r result) string { return r.eachRun(m) })
		}
	}
	measurements.print(w)

	ours := slices.DeleteFunc(slices.Clone(results), result.isPeer)
	verdicts := table{{"Ratio", "Target"}}
	for _, r := range ours {
		verdicts[0] = append(verdicts[0], r.name)
	}
	for _, t := range targets {
		sign := "≤"
		if t.atLeast {
			sign = "≥"
		}
		verdicts.addIfMeasured([]string{t.name, fmt.Sprintf("%s %.3g×", sign, t.bound)}, ours, func(r result) string { return t.judge(r, results) })
	}
	verdicts.print(w)
	fmt.Fprintf(w, "%d cores, shared with Postgres (fsync on) and the fake servers. The fakes lift the platforms' rate limits,\n"+
		"so these figures measure the bots, not what one workspace may post. A token is estimated as %d bytes.\n", runtime.NumCPU(), bytesPerToken)
}

// goal is a bound on a figure itself, where a target bounds a ratio.
type goal struct {
	text string
	met  func(float64) bool
}

var (
	underASecond = goal{"< 1,000", func(ms float64) bool { return ms < 1000 }}
	everyone     = goal{"100", func(percent float64) bool { return percent == 100 }}

	goals = map[metric]goal{
		afterTalk:         underASecond,
		afterTalkInThread: underASecond,
		stirredInOne:      everyone,
		stirredInMany:     everyone,
		medianInMany:      {"≤ 11", func(seconds float64) bool { return seconds <= 11 }},
		besideSchedules:   underASecond,
	}
)

func (g goal) judge(value float64) string {
	switch {
	case g.met == nil:
		return figure(value)
	case g.met(value):
		return figure(value) + " met"
	}
	return figure(value) + " **missed**"
}

func printUnderLimits(w io.Writer, all []*installation) {
	var results []result
	rows, completeness := table{{"Workload", "Target"}}, []string{"**exactly one whole answer** to every question", "always"}
	for _, in := range all {
		verdict := "met"
		if len(in.failed) > 0 {
			verdict = "**failed** " + strings.Join(in.failed, ", ")
		}
		results, rows[0], completeness = append(results, in.result), append(rows[0], in.name), append(completeness, verdict)
	}
	for m, label := range labels {
		g := goals[metric(m)]
		rows.addIfMeasured([]string{label, g.text}, results, func(r result) string {
			if value, ok := r.figures[metric(m)]; ok {
				return g.judge(value)
			}
			return unmeasured
		})
	}
	append(rows, completeness).print(w)
	fmt.Fprintf(w, "%d cores, shared with Postgres (fsync on) and the fake servers. The fakes enforce the platforms' rate limits.\n"+
		"×2 is two replicas on one database. The model takes %.0f s for the 100 who ask, and otherwise answers at once.\n", runtime.NumCPU(), slowModel.Seconds())
}

func figure(value float64) string {
	if value >= 100 || value == float64(int(value)) {
		return fmt.Sprintf("%.0f", value)
	}
	return fmt.Sprintf("%.3g", value)
}

// table is rows of cells, with the headings first.
type table [][]string

func (t *table) addIfMeasured(row []string, results []result, cell func(result) string) {
	measured := false
	for _, r := range results {
		row = append(row, cell(r))
		measured = measured || row[len(row)-1] != unmeasured
	}
	if measured {
		*t = append(*t, row)
	}
}

// print writes Markdown, or nothing if there are only headings.
func (t table) print(w io.Writer) {
	if len(t) == 1 {
		return
	}
	for i, row := range t {
		fmt.Fprintf(w, "| %s |\n", strings.Join(row, " | "))
		if i == 0 {
			fmt.Fprintln(w, strings.Repeat("|---", len(row))+"|")
		}
	}
	fmt.Fprintln(w)
}
