package audit

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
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
func (l *Log) Verify(ctx context.Context, logged ...store.ChainMark) (Report, error) {
	return l.verifyThrough(ctx, func(store.Chain) []store.ChainMark { return logged })
}

// VerifyAfter is Verify with the head of an earlier report, which may be zero, or have been removed by retention since.
func (l *Log) VerifyAfter(ctx context.Context, earlier store.ChainMark) (Report, error) {
	return l.verifyThrough(ctx, func(chain store.Chain) []store.ChainMark {
		if earlier.Position <= chain.Floor.Position {
			return nil
		}
		return []store.ChainMark{earlier}
	})
}

func (l *Log) verifyThrough(ctx context.Context, heads func(store.Chain) []store.ChainMark) (report Report, err error) {
	err = l.store.InSnapshot(ctx, func(tx *store.Store) error {
		chain, err := readChain(ctx, tx)
		if err != nil {
			return err
		}
		report, err = verify(ctx, tx, l.key, chain, heads(chain))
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
	if err := store.EachPage(ctx, st.Seals, v.last.Position, sealPosition, func(seals []store.Seal) error { return v.checkSeals(ctx, seals) }); err != nil {
		return v.Report, err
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

func byID[Row any](rows []Row, id func(Row) int64) map[int64]Row {
	index := make(map[int64]Row, len(rows))
	for _, row := range rows {
		index[id(row)] = row
	}
	return index
}

func (v *verifier) checkSeals(ctx context.Context, seals []store.Seal) error {
	ids := map[store.SealKind][]int64{}
	for _, seal := range seals {
		ids[seal.Kind] = append(ids[seal.Kind], seal.Subject)
	}
	calls, callsErr := v.store.Calls(ctx, ids[store.SealOfCall]...)
	events, eventsErr := v.store.Events(ctx, ids[store.SealOfEvent]...)
	if err := cmp.Or(callsErr, eventsErr); err != nil {
		return err
	}
	rows := subjects{byID(calls, callID), byID(events, eventID)}
	for _, seal := range seals {
		if seal.Position != v.last.Position+1 {
			// Without the hash before it, this seal cannot be checked either.
			v.problem("%s, sealed just before %s %d, was removed", sealRange(v.last.Position+1, seal.Position-1), seal.Kind, seal.Subject)
		} else if fault := v.fault(seal, rows); fault != "" {
			v.problem("%s %d %s (seal %d)", seal.Kind, seal.Subject, fault, seal.Position)
		}
		v.Sealed++
		v.reach(seal.Mark())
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
	call, isCall := rows.calls[seal.Subject]
	event, isEvent := rows.events[seal.Subject]
	switch ofEvent := seal.Kind == store.SealOfEvent; {
	case !v.key.signedSeal(seal):
		return "was changed or inserted along with its seal, which the key did not sign"
	case seal.Forged:
		return inserted
	case ofEvent && !isEvent, !ofEvent && !isCall:
		return removed
	case ofEvent:
		if !bytes.Equal(seal.Hash, eventHash(v.last.Hash, seal, event)) {
			return changed
		}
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
	check := func(kind store.SealKind, id int64, forged bool) {
		if v.Unsealed++; forged {
			v.problem("%s %d %s", kind, id, inserted)
		}
	}
	return cmp.Or(store.EachPage(ctx, v.store.UnsealedCalls, 0, callID, func(calls []store.Call) error {
		for _, call := range calls {
			check(store.SealOfCall, call.ID, v.key.forgedCall(v.chain, call))
		}
		return nil
	}), store.EachPage(ctx, v.store.UnsealedEvents, 0, eventID, func(events []store.AuditEvent) error {
		for _, event := range events {
			check(store.SealOfEvent, event.ID, v.key.forgedEvent(v.chain, event))
		}
		return nil
	}))
}
