package models_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/errandbot/errand/models"
	"github.com/errandbot/errand/testkit/fakemodel"
)

const embeddingKey = "sk-embedding-secret"

func newEmbedder(t *testing.T, name string) (*models.Embedder, *fakemodel.Embeddings) {
	t.Helper()
	server := fakemodel.NewEmbeddings("holidays vacation")
	t.Cleanup(server.Close)
	versioned, origin := models.Endpoint{Key: embeddingKey, BaseURL: server.URL() + "/v1"}, models.Endpoint{Key: embeddingKey, BaseURL: server.URL()}
	embedder, err := models.NewEmbedder(name, models.Options{
		OpenAI: versioned, Gemini: versioned, Azure: origin, Ollama: origin,
		Settings: models.Settings{Prices: map[string]models.Price{"m": {Input: 1e6}}},
	})
	if err != nil {
		t.Fatal(err)
	}
	return embedder, server
}

func TestEachProviderEmbedsInOrder(t *testing.T) {
	texts := append(slices.Repeat([]string{"", "salary bands"}, 60), "vacation vacation", "parking")
	for _, provider := range []string{"openai", "azure", "gemini", "ollama"} {
		embedder, server := newEmbedder(t, provider+"/m")
		vectors, err := embedder.EmbedDocuments(t.Context(), texts)
		query, queryErr := embedder.EmbedQuery(t.Context(), "Holidays?")
		if err != nil || queryErr != nil || len(vectors) != len(texts) {
			t.Fatalf("%s: %d vectors, %v, %v", provider, len(vectors), err, queryErr)
		}
		for i, vector := range vectors {
			var cosine float32
			for j := range vector {
				cosine += vector[j] * query[j]
			}
			if same := cosine > 0.999 && cosine < 1.001; same != (i == 120) {
				t.Errorf("%s: text %d has cosine %g", provider, i, cosine)
			}
		}
		if first := server.Requests()[0]; first.Key != embeddingKey || first.Model != "m" {
			t.Errorf("%s: sent %+v", provider, first)
		}
	}
}

func TestEmbedderNames(t *testing.T) {
	here, _ := newEmbedder(t, "openai/m")
	there, _ := newEmbedder(t, "openai/m")
	hosted, err := models.NewEmbedder("openai/m", models.Options{OpenAI: models.Endpoint{Key: "k"}})
	if err != nil || hosted.Name() != "openai/m" || here.Name() == there.Name() {
		t.Errorf("got %v, %s and %s", err, here.Name(), there.Name())
	}
	for name, want := range map[string]string{"anthropic/m": "no embedding models", "m": "provider/model", "gemini/m": "GEMINI_API_KEY"} {
		if _, err := models.NewEmbedder(name, models.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
}

func TestOpenModelsGetTheirPrefixes(t *testing.T) {
	embedder, server := newEmbedder(t, "ollama/nomic-embed-text:v1.5")
	_, _ = embedder.EmbedQuery(t.Context(), "a")
	_, _ = embedder.EmbedDocuments(t.Context(), []string{"b"})
	if sent := server.Requests(); len(sent) != 2 || sent[0].Input[0] != "search_query: a" || sent[1].Input[0] != "search_document: b" {
		t.Errorf("sent %+v", sent)
	}
}

func TestEmbeddingFailuresNameTheFix(t *testing.T) {
	for want, response := range map[string]fakemodel.Response{
		"check OPENAI_API_KEY":      {Status: http.StatusUnauthorized, ErrorMessage: "wrong key " + embeddingKey},
		"check BOT_EMBEDDING_MODEL": {Status: http.StatusNotFound, ErrorMessage: "no model for " + embeddingKey},
		"status 429":                {Status: http.StatusTooManyRequests, RetryAfter: time.Hour},
		"a vector for each text":    {Body: `{"data":[{"embedding":[1]}]}`},
		"an empty vector":           {Body: `{"data":[{"embedding":[1]},{"embedding":[0]}]}`},
		"different lengths":         {Body: `{"data":[{"embedding":[1]},{"embedding":[1,2]}]}`},
	} {
		embedder, server := newEmbedder(t, "openai/m")
		server.SetScript(func(fakemodel.EmbeddingRequest) fakemodel.Response { return response })
		_, err := embedder.EmbedDocuments(t.Context(), []string{"a", "b"})
		if text := fmt.Sprint(err); !strings.Contains(text, want) || strings.Contains(text, embeddingKey) || len(server.Requests()) != 1 {
			t.Errorf("got %v after %d requests, want %q", err, len(server.Requests()), want)
		}
	}
}

func TestOnlyATextThatIsTooLongIsShortened(t *testing.T) {
	embedder, server := newEmbedder(t, "openai/m")
	server.SetScript(func(request fakemodel.EmbeddingRequest) fakemodel.Response {
		if slices.ContainsFunc(request.Input, func(text string) bool { return len(text) > 600 }) {
			return fakemodel.Response{Status: http.StatusInternalServerError, ErrorMessage: "input is too large to process. increase the physical batch size"}
		}
		return fakemodel.Response{}
	})
	fits := strings.Repeat("a ", 290) + "vacation"
	vectors, err := embedder.EmbedDocuments(t.Context(), []string{"first", strings.Repeat("語", 900), fits})
	want, _ := embedder.EmbedQuery(t.Context(), fits)
	if err != nil || len(vectors) != 3 || !slices.Equal(vectors[2], want) {
		t.Errorf("got %d vectors and %v", len(vectors), err)
	}
}

type embeddingMeter struct {
	refusal  error
	requests []models.Request
}

func (m *embeddingMeter) Allow(context.Context, string) error { return m.refusal }
func (m *embeddingMeter) Record(request models.Request)       { m.requests = append(m.requests, request) }

func TestEmbeddingIsRetriedAndMetered(t *testing.T) {
	t.Parallel()
	embedder, server := newEmbedder(t, "openai/m")
	server.SetScript(func(fakemodel.EmbeddingRequest) fakemodel.Response {
		if len(server.Requests()) == 1 {
			return fakemodel.Response{Status: http.StatusServiceUnavailable}
		}
		return fakemodel.Response{}
	})
	meter := &embeddingMeter{}
	_, err := embedder.Metered(meter).EmbedQuery(t.Context(), "three short words")
	if err != nil || len(meter.requests) != 2 || meter.requests[0].Err == nil || *meter.requests[1].Cost != 3 {
		t.Fatalf("got %v and %+v", err, meter.requests)
	}
	meter.refusal = errors.New("over budget")
	if _, err := embedder.Metered(meter).EmbedQuery(t.Context(), "a"); !errors.Is(err, meter.refusal) || len(server.Requests()) != 2 {
		t.Errorf("got %v", err)
	}
}
