package audit

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/errandbot/errand/internal/store"
)

const maxProblems = 20

// Report is what Verify found.
type Report struct {
	// Problems are the first few, in the chain's order; ProblemCount counts them all.
	Problems     []string
	ProblemCount int
	// Sealed counts the seals that were checked, and Erased the calls among them that have no content.
	Sealed, Erased int64
	// Unsealed counts the rows that are unfinished or wait for the sealer.
	Unsealed int64
	// Floor is the last seal that retention removed.
	Floor, Head store.ChainMark
}

// FormatHead writes a place in the chain as it is logged.
func FormatHead(head store.ChainMark) string {
	return fmt.Sprintf("%d:%x", head.Position, head.Hash)
}

// ParseHead reads what FormatHead wrote.
func ParseHead(text string) (store.ChainMark, error) {
	number, digits, _ := strings.Cut(text, ":")
	position, badNumber := strconv.ParseInt(number, 10, 64)
	hash, badHash := hex.DecodeString(digits)
	if badNumber != nil || badHash != nil || position < 1 || len(hash) != sha256.Size {
		return store.ChainMark{}, fmt.Errorf(`%q is not a head: copy one from a log line "audit chain" (a number, a colon and 64 hex digits)`, text)
	}
	return store.ChainMark{Position: position, Hash: hash}, nil
}

// Verify checks every row against the chain, and that the chain passes through
// heads that were logged earlier. Tampering is in the report, not the error.
func (l *Log) Verify(ctx context.Context, logged ...store.ChainMark) (report Report, err error) {
	err = l.store.InSnapshot(ctx, func(tx *store.Store) error {
		chain, err := readChain(ctx, tx)
		if err != nil {
			return err
		}
		report, err = verify(ctx, tx, l.key, chain, logged)
		return err
	})
	return report, err
}

type verifier struct {
	store  *store.Store
	key    key
	chain  store.Chain
	logged []store.ChainMark
	// last is the seal that was checked last.
	last store.ChainMark
	Report
}

func verify(ctx context.Context, st *store.Store, k key, chain store.Chain, logged []store.ChainMark) (Report, error) {
	v := verifier{store: st, key: k, chain: chain, logged: logged, Report: Report{Floor: chain.Floor, Head: chain.Head}}
	v.reach(chain.Floor)
	for {
		seals, err := st.Seals(ctx, v.last.Position, batchSize)
		if err != nil {
			return v.Report, err
		}
		if len(seals) == 0 {
			break
		}
		if err := v.checkSeals(ctx, seals); err != nil {
			return v.Report, err
		}
	}
	v.checkEnds()
	err := v.checkUnsealed(ctx)
	return v.Report, err
}

func (v *verifier) problem(format string, args ...any) {
	if v.ProblemCount++; v.ProblemCount <= maxProblems {
		v.Problems = append(v.Problems, fmt.Sprintf(format, args...))
	}
}

func (v *verifier) reach(mark store.ChainMark) {
	v.last = mark
	for _, head := range v.logged {
		if head.Position == mark.Position && !bytes.Equal(head.Hash, mark.Hash) {
			v.problem("seal %d is not the one that was logged: the chain was rewritten at or before it", mark.Position)
		}
	}
}

// subjects are the rows that a batch of seals stands for.
type subjects struct {
	calls  map[int64]store.Call
	events map[int64]store.AuditEvent
}

func (v *verifier) readSubjects(ctx context.Context, seals []store.Seal) (subjects, error) {
	ids := map[store.SealKind][]int64{}
	for _, seal := range seals {
		ids[seal.Kind] = append(ids[seal.Kind], seal.Subject)
	}
	rows := subjects{calls: make(map[int64]store.Call, len(seals)), events: map[int64]store.AuditEvent{}}
	calls, err := v.store.Calls(ctx, ids[store.SealOfCall]...)
	if err != nil {
		return rows, err
	}
	for _, call := range calls {
		rows.calls[call.ID] = call
	}
	events, err := v.store.Events(ctx, ids[store.SealOfEvent]...)
	for _, event := range events {
		rows.events[event.ID] = event
	}
	return rows, err
}

func (v *verifier) checkSeals(ctx context.Context, seals []store.Seal) error {
	rows, err := v.readSubjects(ctx, seals)
	if err != nil {
		return err
	}
	for _, seal := range seals {
		if seal.Position != v.last.Position+1 {
			// Without the hash before it, this seal cannot be checked either.
			v.problem("%s, sealed just before %s %d, was removed", sealRange(v.last.Position+1, seal.Position-1), seal.Kind, seal.Subject)
		} else if fault := v.fault(seal, rows); fault != "" {
			v.problem("%s %d %s (seal %d)", seal.Kind, seal.Subject, fault, seal.Position)
		}
		v.Sealed++
		v.reach(store.ChainMark{Position: seal.Position, Hash: seal.Hash})
	}
	return nil
}

func sealRange(first, last int64) string {
	if first == last {
		return fmt.Sprintf("the row of seal %d", first)
	}
	return fmt.Sprintf("every row from seal %d to seal %d", first, last)
}

const (
	changed  = "was changed"
	removed  = "was removed"
	inserted = "was inserted by something other than Errand"
)

// fault says what is wrong with a seal's row, or nothing.
func (v *verifier) fault(seal store.Seal, rows subjects) string {
	switch {
	case !v.key.signedSeal(seal):
		return "was changed or inserted along with its seal, which the key did not sign"
	case seal.Forged:
		return inserted
	case seal.Kind == store.SealOfEvent:
		event, found := rows.events[seal.Subject]
		if !found {
			return removed
		}
		if !bytes.Equal(seal.Hash, eventHash(v.last.Hash, seal, event)) {
			return changed
		}
		return ""
	}
	call, found := rows.calls[seal.Subject]
	if !found {
		return removed
	}
	switch {
	case !bytes.Equal(seal.Hash, callHash(v.last.Hash, seal, call)):
		return changed
	case call.Erasure == nil:
		if !bytes.Equal(seal.Content, contentHash(call, seal)) {
			return changed + ", in its content"
		}
	case !v.key.signedErasure(call.Turn, call.Erasure):
		return changed + ": the key did not sign its erasure"
	case call.HasContent():
		return changed + " after its erasure"
	default:
		v.Erased++
	}
	return ""
}

func (v *verifier) checkEnds() {
	switch head := v.chain.Head; {
	case !v.key.signedChain(v.chain):
		v.problem("the chain's ends were changed: rows up to seal %d or after seal %d may have been removed", v.Floor.Position, v.last.Position)
	case v.last.Position < head.Position:
		v.problem("%s, at the end of the chain, was removed", sealRange(v.last.Position+1, head.Position))
	case v.last.Position > head.Position || !bytes.Equal(v.last.Hash, head.Hash):
		v.problem("the seals do not end at the chain's signed head, seal %d", head.Position)
	}
	for _, head := range v.logged {
		if head.Position > v.last.Position {
			v.problem("%s, the logged head, was removed", sealRange(v.last.Position+1, head.Position))
		} else if head.Position < v.Floor.Position {
			v.problem("the logged head %d cannot be checked, since retention removed the seals up to %d: give a later one", head.Position, v.Floor.Position)
		}
	}
}

func (v *verifier) checkUnsealed(ctx context.Context) error {
	strays, err := v.store.Strays(ctx, v.Floor.Position)
	if err != nil {
		return err
	}
	for _, stray := range strays {
		if stray.Gone {
			v.problem("%s %d %s before it was sealed", stray.Kind, stray.ID, removed)
		} else {
			v.problem("%s %d was inserted, or its seal removed: it has none and awaits none", stray.Kind, stray.ID)
		}
	}
	err = eachUnsealedCall(ctx, v.store, func(call store.Call) bool {
		v.Unsealed++
		if v.key.forgedCall(v.chain, call) {
			v.problem("call %d %s", call.ID, inserted)
		}
		return true
	})
	if err != nil {
		return err
	}
	events, err := v.store.UnsealedEvents(ctx, math.MaxInt32)
	for _, event := range events {
		v.Unsealed++
		if v.key.forgedEvent(v.chain, event) {
			v.problem("event %d %s", event.ID, inserted)
		}
	}
	return err
}
