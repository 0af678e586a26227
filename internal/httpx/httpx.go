// Package httpx holds the HTTP client settings that every outbound call shares.
package httpx

import "net/http"

// UserAgent names Errand to the services it calls.
const UserAgent = "Errand (self-hosted chat assistant)"

// Transport keeps enough connections alive for many turns at once; Go's default
// of two for each host would mean a handshake on most requests.
func Transport() *http.Transport {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns = 512
	transport.MaxIdleConnsPerHost = 256
	return transport
}

// Client has no timeout of its own: give each request a context with a deadline.
func Client() *http.Client { return &http.Client{Transport: Transport()} }
