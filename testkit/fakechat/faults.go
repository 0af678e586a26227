package fakechat

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"time"
)

// Op is a kind of API call.
type Op string

// The kinds that a fault can aim at.
const (
	OpPost   Op = "post" // creates a message or starts a stream
	OpEdit   Op = "edit" // edits a message, or appends to or stops a stream
	OpDelete Op = "delete"
	OpRead   Op = "read"  // reads history
	OpFetch  Op = "fetch" // downloads a file
	OpOther  Op = "other"
)

// Call is an API call that is about to be served.
type Call struct {
	Op Op
	// Method is the platform's own name for it.
	Method string
	// Text is the text being posted, if any.
	Text string
}

// Fault is how one call goes wrong. The zero value serves it normally.
type Fault struct {
	// Status is sent in place of the real response: 429 or a 5xx.
	Status     int
	RetryAfter time.Duration
	// Code is an error of the platform's own to send instead, such as "is_archived" or "50013".
	Code string
	// Late lets the call take effect first, so that only its response is lost.
	Late bool
	// Served, if set, is called once a late call has taken effect.
	Served func()
	// Hold keeps the call waiting until the channel is closed or the caller is gone.
	Hold <-chan struct{}
}

// Faults decides which calls fail. The zero value fails none.
type Faults struct {
	decide atomic.Pointer[func(Call) Fault]
}

// Set installs decide, which sees every call and may be called concurrently.
func (f *Faults) Set(decide func(Call) Fault) { f.decide.Store(&decide) }

// Clear ends all faults.
func (f *Faults) Clear() { f.decide.Store(nil) }

// Files puts a handler of downloads behind the faults.
func (f *Faults) Files(serve http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		f.Serve(w, r, Call{Op: OpFetch}, func(w http.ResponseWriter) { serve(w, r) }, func(w http.ResponseWriter, fault Fault) {
			http.Error(w, http.StatusText(fault.Status), fault.Status)
		})
	}
}

// Serve answers one call through serve, or through fail, which writes a
// failure in the platform's own form.
func (f *Faults) Serve(w http.ResponseWriter, r *http.Request, call Call, serve func(http.ResponseWriter), fail func(http.ResponseWriter, Fault)) {
	var fault Fault
	if decide := f.decide.Load(); decide != nil {
		fault = (*decide)(call)
	}
	var served *httptest.ResponseRecorder
	if fault.Late {
		served = httptest.NewRecorder()
		if serve(served); fault.Served != nil {
			fault.Served()
		}
	}
	if fault.Hold != nil {
		select {
		case <-fault.Hold:
		case <-r.Context().Done():
			return
		}
	}
	switch {
	case fault.Status != 0, fault.Code != "":
		fail(w, fault)
	case served != nil:
		maps.Copy(w.Header(), served.Header())
		w.WriteHeader(served.Code)
		_, _ = served.Body.WriteTo(w)
	default:
		serve(w)
	}
}
