package audit

import (
	"fmt"
	"testing"
	"time"

	"github.com/errandbot/errand/internal/store"
)

// Existing databases hold these hashes. If this fails, their chains will too.
func TestStoredFormatsStay(t *testing.T) {
	at := time.Unix(1e9, 0)
	call := store.Call{ID: 1, Turn: 2, Started: at, Finished: &at, User: "U1", UserName: "Ana", Tool: "t", Arguments: "a b", Status: store.CallOK}
	seal := store.Seal{Position: 1, Kind: store.SealOfCall, Subject: 1, Time: at}
	seal.Salt, seal.Terms = []byte{1}, []int64{328677119376, 328677120250, 328677120556, 104587671920, 33098588098, 104721705754, 1080712122786, 328677120556, 412710461491, 412710461491, 33102080309, 33102082041}
	seal.Content = contentHash(call, seal)
	seal.Hash = eventHash(callHash(nil, seal, call), seal, store.AuditEvent{Event: store.Event{Time: at, Actor: "Ana"}})
	k := key("key")
	all := fieldsOf(k.fingerprint()).bytes(k.signSeal(seal)).bytes(k.signChain(store.Chain{})).bytes(k.signErasure(2)).bytes(k.voucher(2, "k"))
	if got := fmt.Sprintf("%x", all.hash()[:8]); got != "718263351bbdc378" {
		t.Errorf("got %s", got)
	}
}
