package config

import (
	"path/filepath"
	"slices"

	"github.com/errandbot/errand/internal/embed"
	"github.com/errandbot/errand/models"
	"github.com/errandbot/errand/tools/docs"
)

// Knowledge holds the settings for the team's documents.
type Knowledge struct {
	// EmbeddingModel is "provider/model", EmbeddingOff, or empty for the built-in model, which has Local.
	EmbeddingModel string
	Local          embed.Options
	Sources        []docs.Source
	// BaseDir is where the relative paths of Sources start.
	BaseDir string
	// Private are the bot's settings and data, which are never documents.
	Private []string
}

// EmbeddingOff turns search by meaning off.
const EmbeddingOff = "off"

// readKnowledge needs the providers and bot.yaml to have been read.
func (c *Config) readKnowledge(env *environment) {
	k := &c.Knowledge
	k.BaseDir = filepath.Dir(c.File)
	k.Private = slices.DeleteFunc([]string{c.File, filepath.Join(env.workDir, ".env"), c.DataDir}, func(path string) bool { return path == "" })
	k.EmbeddingModel = env.text("BOT_EMBEDDING_MODEL", "")
	k.Local = embed.Options{Folder: env.path("BOT_EMBEDDING_DIR"), Cache: filepath.Join(c.DataDir, "models"), Hub: env.url("HF_ENDPOINT")}
	if k.EmbeddingModel != "" && k.EmbeddingModel != EmbeddingOff {
		if _, err := models.NewEmbedder(k.EmbeddingModel, c.Models); err != nil {
			env.refuse("BOT_EMBEDDING_MODEL", "cannot be used: %v", err)
		}
	}
	for _, source := range k.Sources {
		env.keepSecret(source.Token)
	}
	if err := docs.CheckSources(k.Sources); err != nil {
		env.problems = append(env.problems, env.text("BOT_CONFIG", "bot.yaml")+": "+err.Error())
	}
}
