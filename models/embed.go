package models

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/errandbot/errand/internal/clock"
	"github.com/errandbot/errand/internal/embed"
	"github.com/errandbot/errand/internal/redact"
)

const (
	// OpenAI and Azure take 2,048 texts and 300,000 tokens in a request, Gemini 100
	// texts, and Hugging Face's text-embeddings-inference 32.
	embeddingBatch = 32
	// OpenAI takes 8,192 tokens in a text, and a token is at least a byte.
	maxEmbeddedBytes = 8000
)

// Embedder is a provider's embedding model, reached through OpenAI's embeddings
// API. Azure, Gemini and Ollama have it too.
type Embedder struct {
	at        address
	url       string
	price     *Price
	transport *transport
	redactor  redact.Redactor
	meter     Meter
}

var _ embed.Model = (*Embedder)(nil)

// NewEmbedder connects to "provider/model". Its errors, and those of its methods, are for an admin.
func NewEmbedder(name string, options Options) (*Embedder, error) {
	if strings.HasPrefix(name, "anthropic/") {
		return nil, errors.New("anthropic has no embedding models; use openai, azure, gemini or ollama, or leave it unset for the built-in model")
	}
	at, err := options.resolve(name)
	if err != nil {
		return nil, err
	}
	base := at.BaseURL
	if at.api == apiOllama {
		base = trimPath(base, "/v1") + "/v1"
	}
	return &Embedder{
		at: at, url: base + "/embeddings", price: options.Settings.PriceOf(name),
		transport: newTransport(at, options.Settings), redactor: redact.New(options.Secrets()...),
	}, nil
}

// Metered returns the same model, with each request allowed and recorded by a meter.
func (e *Embedder) Metered(meter Meter) *Embedder {
	metered := *e
	metered.meter = meter
	return &metered
}

// Name is "provider/model". Except with Ollama, a server that is not the provider's
// own may run anything under a model's name, so then a digest of its address follows.
func (e *Embedder) Name() string {
	if e.at.firstParty || e.at.api == apiOllama {
		return e.at.name
	}
	digest := sha256.Sum256([]byte(e.url))
	return fmt.Sprintf("%s@%x", e.at.name, digest[:4])
}

// EmbedQuery retries only while ctx leaves time for it.
func (e *Embedder) EmbedQuery(ctx context.Context, text string) ([]float32, error) {
	query, _ := e.prefixes()
	vectors, err := e.embedBatch(ctx, query, []string{text})
	if err != nil {
		return nil, err
	}
	return vectors[0], nil
}

// EmbedDocuments sends the texts in as many requests as providers' limits call for.
func (e *Embedder) EmbedDocuments(ctx context.Context, texts []string) ([][]float32, error) {
	_, document := e.prefixes()
	var vectors [][]float32
	for batch := range slices.Chunk(texts, embeddingBatch) {
		more, err := e.embedBatch(ctx, document, batch)
		if err != nil {
			return nil, err
		}
		vectors = append(vectors, more...)
	}
	return vectors, nil
}

// prefixes are what some open models were trained to find before a query and a
// document. Their servers leave it to the client.
func (e *Embedder) prefixes() (query, document string) {
	switch {
	case e.at.named("nomic-embed-text"):
		return "search_query: ", "search_document: "
	case e.at.named("embeddinggemma"):
		return "task: search result | query: ", "title: none | text: "
	case e.at.named("e5-small", "e5-base", "e5-large") && !e.at.named("instruct"):
		return "query: ", "passage: "
	case e.at.named("mxbai-embed-large"):
		return "Represent this sentence for searching relevant passages: ", ""
	}
	return "", ""
}

func (e *Embedder) embedBatch(ctx context.Context, prefix string, texts []string) ([][]float32, error) {
	inputs := make([]string, len(texts))
	for i, text := range texts {
		// An empty text would have the whole request refused.
		inputs[i] = cmp.Or(prefix+strings.ToValidUTF8(text[:min(len(text), maxEmbeddedBytes)], ""), " ")
	}
	vectors, err := e.sendPatiently(ctx, inputs)
	failed, ok := errors.AsType[*failure](err)
	if !ok || !tooLongToEmbed(failed) {
		return vectors, err
	}
	// Many open models take only 512 tokens, and one long passage must not hold up the others for good.
	if half := len(texts) / 2; half > 0 {
		first, err := e.embedBatch(ctx, prefix, texts[:half])
		if err != nil {
			return nil, err
		}
		rest, err := e.embedBatch(ctx, prefix, texts[half:])
		return append(first, rest...), err
	}
	const shortest = 200
	if length := min(len(texts[0]), maxEmbeddedBytes); length > shortest {
		return e.embedBatch(ctx, prefix, []string{texts[0][:length*2/3]})
	}
	return nil, err
}

func tooLongToEmbed(failed *failure) bool {
	return failed.kind == overflow || containsAny(failed.detail, "too large to process", "maximum input length", "must have less than")
}

func (e *Embedder) sendPatiently(ctx context.Context, inputs []string) ([][]float32, error) {
	for attempt := 1; ; attempt++ {
		vectors, err := e.sendMetered(ctx, inputs)
		failed, ok := errors.AsType[*failure](err)
		if !ok {
			return vectors, err
		}
		wait, again := backoff(ctx, failed, attempt, false)
		if !again || tooLongToEmbed(failed) || clock.Sleep(ctx, wait) != nil {
			return nil, cmp.Or(ctx.Err(), fmt.Errorf("cannot embed: %w%s", err, e.advice(failed)))
		}
	}
}

func (e *Embedder) advice(failed *failure) string {
	switch failed.kind {
	case badKey, forbidden:
		return "; check " + e.at.keyVariable
	case notFound, notAnAPI, rejected, unreachable:
		return "; check BOT_EMBEDDING_MODEL and " + e.at.urlVariable
	}
	return ""
}

func (e *Embedder) sendMetered(ctx context.Context, inputs []string) ([][]float32, error) {
	if e.meter != nil {
		if err := e.meter.Allow(ctx, e.at.name); err != nil {
			return nil, err
		}
	}
	request := Request{Model: e.at.name, Start: time.Now()}
	vectors, tokens, err := e.send(ctx, inputs)
	if failed, ok := errors.AsType[*failure](err); ok {
		failed.at, failed.detail = e.at, shorten(e.redactor.String(failed.detail))
	}
	if err == nil && tokens == 0 { // Gemini reports none
		tokens, request.Estimated = len(strings.Join(inputs, ""))/bytesPerToken+1, true
	}
	request.Duration, request.Usage, request.Err = time.Since(request.Start), Usage{Input: tokens}, err
	if e.price != nil {
		request.Cost = new(e.price.of(request.Usage))
	}
	if e.meter != nil {
		e.meter.Record(request)
	}
	return vectors, err
}

type embeddingRequest struct {
	Model string   `json:"model"`
	Input []string `json:"input"`
}

type embeddingResponse struct {
	Data  []embedding `json:"data"`
	Usage struct {
		Tokens int `json:"prompt_tokens"`
	} `json:"usage"`
}

type embedding struct {
	Index  int       `json:"index"`
	Vector []float32 `json:"embedding"`
}

func (e *Embedder) send(ctx context.Context, inputs []string) (vectors [][]float32, tokens int, err error) {
	body, err := e.transport.post(ctx, e.url, embeddingRequest{e.at.model, inputs})
	if err != nil {
		return nil, 0, err
	}
	defer body.Close()
	data, err := io.ReadAll(body)
	if err != nil {
		return nil, 0, err
	}
	var response embeddingResponse
	if json.Unmarshal(data, &response) != nil || len(response.Data) != len(inputs) {
		return nil, 0, &failure{kind: notAnAPI, detail: "the response does not have a vector for each text"}
	}
	// The sort is stable because a server may leave the indexes out.
	slices.SortStableFunc(response.Data, func(a, b embedding) int { return a.Index - b.Index })
	for _, item := range response.Data {
		if len(item.Vector) != len(response.Data[0].Vector) || !embed.Normalize(item.Vector) {
			return nil, 0, &failure{kind: notAnAPI, detail: "the response has an empty vector, or vectors of different lengths"}
		}
		vectors = append(vectors, item.Vector)
	}
	return vectors, response.Usage.Tokens, nil
}
