// Package httpx holds what HTTP clients and listeners share.
package httpx

import (
	"errors"
	"net/http"
	"net/url"
)

// UserAgent names Errand to the services it calls.
const UserAgent = "Errand (self-hosted chat assistant)"

// Transport keeps enough connections alive for many turns at once; Go's default
// of two for each host would mean a handshake on most requests.
func Transport() *http.Transport {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns = 512
	transport.MaxIdleConnsPerHost = 256
	transport.WriteBufferSize = 8 << 10 // so that a usual prompt is one write, not two
	return transport
}

// Client has no timeout of its own: give each request a context with a deadline.
func Client() *http.Client { return &http.Client{Transport: Transport()} }

// WithoutURL drops the address that a client's error quotes, which may hold a
// key, a token or a signature.
func WithoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}
