package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/config"
	"github.com/errandbot/errand/internal/embed"
	"github.com/errandbot/errand/internal/follow"
	"github.com/errandbot/errand/internal/node"
	"github.com/errandbot/errand/internal/turn"
	"github.com/errandbot/errand/models"
	"github.com/errandbot/errand/tools/docs"
)

// library returns the team's documents. They can be used only if the store was opened before the first call.
func (e *environment) library() (*docs.Library, error) {
	if e.documents != nil {
		return e.documents, nil
	}
	cfg := e.config.Knowledge
	options := docs.Options{
		Sources: cfg.Sources, Servers: e.chatServers, Redactor: e.redactor, Logger: e.logger,
		Follow: follow.Options{
			Cache: filepath.Join(e.cacheDir(), "sources"), BaseDir: cfg.BaseDir, Allow: e.config.Fetch.Allow,
			Private: cfg.Private, Apart: e.config.Policy.AllSkillFolders(),
		},
		Lead: func(ctx context.Context, name string, lead func(context.Context) error) error {
			if err := e.join(); err != nil {
				return err
			}
			return e.node.Lead(ctx, name, lead)
		},
	}
	switch cfg.EmbeddingModel {
	case config.EmbeddingOff:
	case "":
		options.Model = embed.NewLocal(cfg.Local)
	default:
		model, err := models.NewEmbedder(cfg.EmbeddingModel, e.config.Models)
		if err != nil {
			return nil, err
		}
		// The talk of a channel with its own model goes to no other provider.
		provider, _, _ := strings.Cut(cfg.EmbeddingModel, "/")
		options.Model, options.MayEmbed = model, func(q chat.Question) bool {
			own := e.config.Policy.Channel(q.Message).Model
			return own == "" || strings.HasPrefix(own, provider+"/")
		}
	}
	e.documents = docs.New(e.store, options)
	return e.documents, nil
}

func (e *environment) openLibrary() (*docs.Library, error) {
	if _, err := e.openStore(); err != nil {
		return nil, err
	}
	return e.library()
}

// join registers this process, unless it has done so.
func (e *environment) join() (err error) {
	if e.node != nil {
		return nil
	}
	if e.node, err = node.Join(e.ctx, e.store, e.logger); err != nil {
		return fmt.Errorf("registering this process: %w", err)
	}
	e.atExit(e.node.Leave)
	return nil
}

// chatServers lists the workspace and the servers that get answers.
func (e *environment) chatServers(ctx context.Context) (servers []string, err error) {
	if e.config.Slack == nil && e.config.Discord == nil {
		return nil, nil
	}
	if err := e.join(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	for _, service := range e.services(e.node) {
		ids, err := service.Workspaces(ctx)
		if err != nil {
			return nil, fmt.Errorf("asking %s which servers the bot is in: %w", service.Platform(), err)
		}
		for _, id := range ids {
			servers = append(servers, string(service.Platform())+":"+id)
		}
	}
	return servers, nil
}

// knowledgeChores keep the documents up to date. The audiences of bot.yaml hold from its return.
func (e *environment) knowledgeChores() ([]turn.Chore, error) {
	library, err := e.library()
	if err != nil {
		return nil, err
	}
	if err := library.ApplySources(e.ctx); err != nil {
		return nil, err
	}
	e.inBackground(library.KeepReady)
	chores := []turn.Chore{{Name: "documents", Every: time.Minute, Run: library.CatchUp}}
	for _, source := range e.config.Knowledge.Sources {
		chores = append(chores, turn.Chore{Name: "source " + source.Name, Every: source.Interval(), Run: func(ctx context.Context) error {
			_, err := library.Sync(ctx, source.Name)
			return errors.Join(err, catchUpBriefly(ctx, library))
		}})
	}
	return chores, nil
}

// catchUpBriefly embeds a small change at once. A large one is left to its own chore, so that the next sync is not held up.
func catchUpBriefly(ctx context.Context, library *docs.Library) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	if err := library.CatchUp(ctx); ctx.Err() == nil {
		return err
	}
	return nil
}
