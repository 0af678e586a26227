package store

// CallStatus is how far a tool call came; the schema explains each value.
type CallStatus string

// The statuses of a tool call. The first three are unfinished.
const (
	CallWaiting     CallStatus = "waiting"
	CallApproved    CallStatus = "approved"
	CallRunning     CallStatus = "running"
	CallOK          CallStatus = "ok"
	CallError       CallStatus = "error"
	CallInvalid     CallStatus = "invalid"
	CallRefused     CallStatus = "refused"
	CallDenied      CallStatus = "denied"
	CallExpired     CallStatus = "expired"
	CallInterrupted CallStatus = "interrupted"
	CallUnknown     CallStatus = "unknown"
)

// Outcome is how a turn ended.
type Outcome string

// The outcomes of a turn.
const (
	Answered    Outcome = "answered"
	Failed      Outcome = "failed"
	Stopped     Outcome = "stopped"
	Limited     Outcome = "limited"
	Undelivered Outcome = "undelivered"
)
