package fakemodel

import (
	"encoding/json"
	"hash/crc32"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// EmbeddingModel is the model that Embeddings.Env selects. Its provider is not
// Model's, so that each can have a server of its own.
const EmbeddingModel = "gemini/fake-embedding"

const (
	embeddingDimensions = 256
	maxEmbeddingInputs  = 100 // Gemini's limit, the lowest of the providers'
)

// Embeddings is a stand-in for the embeddings API. Its vectors count a text's
// words, so texts are alike when they share words or synonyms.
type Embeddings struct {
	http     *httptest.Server
	meanings map[string]string

	mu       sync.Mutex
	script   func(EmbeddingRequest) Response
	requests []EmbeddingRequest
}

// EmbeddingRequest is one request for vectors.
type EmbeddingRequest struct {
	Model string   `json:"model"`
	Input []string `json:"input"`
	Key   string   `json:"-"`
}

// NewEmbeddings starts a server on loopback. Each argument lists lower-case
// words of one meaning, such as "holidays vacation leave".
func NewEmbeddings(synonyms ...string) *Embeddings {
	e := &Embeddings{meanings: map[string]string{}}
	for _, group := range synonyms {
		for word := range strings.FieldsSeq(group) {
			e.meanings[word] = group
		}
	}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/embeddings", e.serve)
	mux.HandleFunc("POST /openai/v1/embeddings", e.serve) // Azure
	e.http = httptest.NewServer(mux)
	return e
}

// URL is the server's origin.
func (e *Embeddings) URL() string { return e.http.URL }

// Env points the bot at this server.
func (e *Embeddings) Env() []string {
	return []string{"BOT_EMBEDDING_MODEL=" + EmbeddingModel, "GEMINI_BASE_URL=" + e.URL() + "/v1"}
}

// SetScript has each request put to a script, which may block. A response with
// a Body or a Status is sent in place of the vectors.
func (e *Embeddings) SetScript(script func(EmbeddingRequest) Response) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.script = script
}

// Requests returns the requests that were well formed.
func (e *Embeddings) Requests() []EmbeddingRequest {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.requests)
}

// Close stops the server.
func (e *Embeddings) Close() { e.http.Close() }

func (e *Embeddings) serve(w http.ResponseWriter, r *http.Request) {
	request := EmbeddingRequest{Key: strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")}
	err := json.NewDecoder(r.Body).Decode(&request)
	if err != nil || request.Model == "" || len(request.Input) == 0 || len(request.Input) > maxEmbeddingInputs || slices.Contains(request.Input, "") {
		writeError(w, chatFormat{}, Response{Status: http.StatusBadRequest, ErrorMessage: "a request needs a model and 1 to 100 inputs, none of them empty"})
		return
	}
	e.mu.Lock()
	e.requests = append(e.requests, request)
	script := e.script
	e.mu.Unlock()
	var response Response
	if script != nil {
		response = script(request)
	}
	switch {
	case response.Body != "":
		writeBody(w, response)
	case response.Status != 0:
		writeError(w, chatFormat{}, response)
	default:
		e.writeVectors(w, request.Input)
	}
}

func (e *Embeddings) writeVectors(w http.ResponseWriter, texts []string) {
	type item struct {
		Index     int       `json:"index"`
		Embedding []float32 `json:"embedding"`
	}
	var body struct {
		Data  []item `json:"data"`
		Usage struct {
			Tokens int `json:"prompt_tokens"`
		} `json:"usage"`
	}
	for i, text := range slices.Backward(texts) { // only the index says which is which
		vector := make([]float32, embeddingDimensions)
		vector[0] = 0.01 // a text with no words has a direction too
		for word := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
			if meaning, ok := e.meanings[word]; ok {
				word = meaning
			}
			vector[crc32.ChecksumIEEE([]byte(word))%embeddingDimensions]++
			body.Usage.Tokens++
		}
		body.Data = append(body.Data, item{i, vector})
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(body) // the client hung up
}
