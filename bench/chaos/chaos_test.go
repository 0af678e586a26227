package main

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/errandbot/errand/testkit/rig"
)

func TestAShortRunIsClean(t *testing.T) {
	// Go caches a result until a file that the test looked at changes, and cannot see what the build reads.
	if err := filepath.WalkDir("../..", func(_ string, entry os.DirEntry, err error) error {
		if err == nil && entry.Name() == ".git" && entry.IsDir() {
			return filepath.SkipDir
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
	binary, err := rig.Build(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	// Real rate limits count by the minute, so only the full run has them.
	for _, seed := range []uint64{1, 2} {
		t.Run(conditionsOf(seed).String(), func(t *testing.T) {
			t.Parallel()
			const messages = 150
			v, err := run(t.Context(), binary, newPlan(seed, conditionsOf(seed), messages), t.Output())
			if err != nil {
				t.Fatal(err)
			}
			if v.done[answered] < messages*3/4 || v.done[unasked] < messages/messagesPerCue/2 {
				t.Errorf("only %d messages and %d cues got a real answer", v.done[answered], v.done[unasked])
			}
			for _, f := range feats {
				if v.done[f] == 0 {
					t.Errorf("there were no %s", f)
				}
			}
		})
	}
}

func TestTheFirstSeedsHaveEveryCombination(t *testing.T) {
	seen := map[conditions]bool{}
	for seed := range uint64(4) {
		seen[conditionsOf(seed+1)] = true
	}
	if len(seen) != 4 {
		t.Errorf("they have only %v", seen)
	}
}

func TestEveryPlanHasEveryFaultAndFollowsItsSeed(t *testing.T) {
	for seed := range uint64(20) {
		p := newPlan(seed, conditionsOf(seed), 50)
		for _, kind := range faultKinds {
			if !slices.ContainsFunc(p.faults, func(f fault) bool { return f.name == kind.name }) {
				t.Errorf("seed %d has no %s", seed, kind.name)
			}
		}
		again, other := newPlan(seed, conditionsOf(seed), 50), newPlan(seed+1, conditionsOf(seed), 50)
		if len(p.questions) != 50 || !reflect.DeepEqual(p.questions, again.questions) || reflect.DeepEqual(p.questions, other.questions) {
			t.Errorf("seed %d does not decide its 50 questions", seed)
		}
		if !slices.EqualFunc(p.faults, again.faults, func(a, b fault) bool { return a.name == b.name && a.at == b.at && a.occupies() == b.occupies() }) {
			t.Errorf("seed %d does not decide its faults", seed)
		}
	}
}
