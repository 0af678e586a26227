package docs

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/policy"
	"github.com/errandbot/errand/internal/store"
)

var collectionName = regexp.MustCompile(`^[\w-]+$`)

// SetAudience says who may search a collection that exists. A zero audience gives it the default again.
func (l *Library) SetAudience(ctx context.Context, name string, audience policy.Audience) (store.Collection, error) {
	if _, err := l.collection(ctx, name); err != nil {
		return store.Collection{}, err
	}
	return l.openCollection(ctx, name, audience, true)
}

// openCollection creates a collection if need be. It refuses another audience for one that exists, unless told to replace that.
func (l *Library) openCollection(ctx context.Context, name string, audience policy.Audience, replace bool) (store.Collection, error) {
	if !collectionName.MatchString(name) {
		return store.Collection{}, fmt.Errorf("collection name %q must be letters, digits, dashes or underscores", name)
	}
	if err := audience.Validate(); err != nil {
		return store.Collection{}, err
	}
	if source, ok := l.followedInto(name, true); ok && replace && source.Audience.String() != audience.String() {
		return store.Collection{}, fmt.Errorf("bot.yaml gives collection %s its audience; change it there, under source %s", name, source.Name)
	}
	if audience.IsZero() {
		collection, err := l.db.EnsureCollection(ctx, name, nil, replace)
		if err != nil || collection.Audience != nil {
			return collection, err
		}
		if err := l.decideAudiences(ctx); err != nil {
			l.options.Logger.Warn("who may search the documents is not decided yet", "error", err)
		}
		return l.collection(ctx, name)
	}
	collection, err := l.db.EnsureCollection(ctx, name, &audience, replace)
	if err == nil && !hasAudience(collection, audience) {
		err = fmt.Errorf("collection %s is open to %s; name another collection, or change that for all its documents with `bot docs audience`", name, OpenTo(collection))
	}
	return collection, err
}

// decideAudiences gives the default to each collection whose audience nobody has named. That is the one chat
// server that the bot answers in or, if it has ever had several, none. A server that is connected later gets nothing.
func (l *Library) decideAudiences(ctx context.Context) error {
	if l.options.Servers == nil {
		return nil
	}
	servers, err := l.options.Servers(ctx)
	if err != nil || len(servers) == 0 {
		return err
	}
	// Another process on this database may answer elsewhere.
	seen, err := l.db.ServersSeen(ctx)
	if err != nil {
		return err
	}
	audience := defaultAudience()
	if servers = sortedSet(append(seen, servers...)); len(servers) == 1 {
		audience = defaultAudience(servers[0])
	} else {
		l.options.Logger.Warn("new documents reach no chat server, since there are several; choose with `bot docs audience --server ID`", "servers", servers)
	}
	return l.db.Do(ctx, store.DecideAudiences(audience))
}

func defaultAudience(servers ...string) policy.Audience {
	return policy.Audience{Platforms: []string{string(chat.API), string(chat.Terminal)}, Servers: servers}
}

func hasAudience(c store.Collection, audience policy.Audience) bool {
	return !isUndecided(c) && c.Audience.String() == audience.String()
}

// hasDefaultAudience reports whether a new collection would be open to no more people than this one.
func hasDefaultAudience(c store.Collection) bool {
	return isUndecided(c) || len(c.Audience.Servers) == 1 && hasAudience(c, defaultAudience(c.Audience.Servers[0]))
}

func isUndecided(c store.Collection) bool { return c.Audience == nil }

// OpenTo describes a collection's audience for an admin.
func OpenTo(c store.Collection) string {
	if isUndecided(c) {
		return "api, terminal, and the bot's chat server if it has only one"
	}
	return c.Audience.String()
}

// ReachesNoChat reports whether a collection has been left to the terminal and the API.
func ReachesNoChat(c store.Collection) bool {
	a := c.Audience
	return a != nil && len(a.Servers)+len(a.Groups)+len(a.Channels) == 0 &&
		!slices.Contains(a.Platforms, string(chat.Slack)) && !slices.Contains(a.Platforms, string(chat.Discord))
}
