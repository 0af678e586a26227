package audit

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/errandbot/errand/internal/store"
)

// Expire is one round of Retain, at a chosen time.
func (l *Log) Expire(ctx context.Context, keep Retention, now time.Time) error {
	return l.expire(ctx, keep, now)
}

// Existing databases hold these hashes. If this fails, their chains and indexes will too.
func TestStoredFormatsStay(t *testing.T) {
	at := time.Unix(1e9, 0)
	call := store.AuditCall{ID: 1, Turn: 2, Started: at, Finished: &at, User: "U1", UserName: "Ana", Tool: "t", Arguments: "a b", Status: store.CallOK}
	seal := store.Seal{Position: 1, Kind: store.SealOfCall, Subject: 1, Time: at}
	seal.Content = contentHash(call, store.AuditEntry{Salt: []byte{1}, Terms: allTerms(call)})
	seal.Hash = eventHash(callHash(nil, seal, call), seal, store.AuditEvent{Event: store.Event{Time: at, Actor: "Ana"}})
	k := key("key")
	all := fieldsOf(k.fingerprint()).bytes(k.signSeal(seal)).bytes(k.signChain(store.Chain{})).bytes(k.signErasure(2)).bytes(k.voucher(2, "k"))
	if got := fmt.Sprintf("%x", all.hash()[:8]); got != "718263351bbdc378" {
		t.Errorf("got %s", got)
	}
}

func FuzzText(f *testing.F) {
	for _, seed := range []string{"", "Tromsø, 12°C", `{"a":"one\ntwo \u00e9"}`, "東京の天気", "\x1b]0;x\a\u009b\u202e\U000e0041\r\n", "\xff e\u0301"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		terms := allTerms(store.AuditCall{Result: text})
		for word := range words(unescaped(text)) {
			if asked := appendWordTerms(nil, word); len(asked) != 1 || !slices.Contains(terms, asked[0]) {
				t.Errorf("%q does not find %q", word, text)
			}
		}
	})
}
