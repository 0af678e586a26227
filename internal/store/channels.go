package store

import (
	"context"
	"time"

	"github.com/errandbot/errand/internal/policy"
)

// ChannelSettings is one version of what admins have set for a channel.
type ChannelSettings struct {
	Version int64
	Place   policy.Place
	policy.Settings
	Saved time.Time
}

// CurrentSettings returns the last version of every channel's, if any is later than a version. Otherwise it returns none.
func (s *Store) CurrentSettings(ctx context.Context, known int64) ([]ChannelSettings, error) {
	return all[ChannelSettings](ctx, s, "list current channel settings", `
		SELECT DISTINCT ON (place) * FROM channel_settings WHERE (SELECT max(id) FROM channel_settings) > @known ORDER BY place, id DESC`, args{"known": known})
}

// SettingsHistory returns the last versions of one channel's, newest first.
func (s *Store) SettingsHistory(ctx context.Context, place policy.Place, limit int) ([]ChannelSettings, error) {
	return all[ChannelSettings](ctx, s, "list a channel's settings", `SELECT * FROM channel_settings WHERE place = @place ORDER BY id DESC LIMIT @limit`,
		args{"place": place, "limit": limit})
}

// PlacesOfModel lists the channels whose current settings name a model. It returns ErrNotFound if none ever has.
func (s *Store) PlacesOfModel(ctx context.Context, model string) (string, error) {
	return one[string](ctx, s, "find a model's channels", `
		SELECT coalesce(string_agg(place, ', ' ORDER BY place) FILTER (WHERE id = (SELECT max(id) FROM channel_settings WHERE place = s.place)), '')
		FROM channel_settings s WHERE model = @model HAVING count(*) > 0`, args{"model": model})
}

// LockSettings comes before each AddSettings, so that versions are committed in their order.
func LockSettings() Statement { return Lock("channel settings") }

// AddSettings adds a version.
func AddSettings(place policy.Place, settings policy.Settings) Statement {
	return statement("add channel settings", `INSERT INTO channel_settings (place, instructions, model, help) VALUES (@place, @instructions, @model, @help)`,
		args{"place": place, "instructions": settings.Instructions, "model": settings.Model, "help": settings.Help})
}

// KnownChannel is one in which the bot has been asked something.
type KnownChannel struct {
	Place policy.Place
	Name  string
}

// KnownChannels returns those that have a name, sorted by it.
func (s *Store) KnownChannels(ctx context.Context) ([]KnownChannel, error) {
	return all[KnownChannel](ctx, s, "list known channels", `
		SELECT l.platform || ':' || l.channel, channel_name FROM latest_turns l, LATERAL (SELECT channel_name FROM turns WHERE id = l.turn_id LIMIT 1) u
		WHERE channel_name <> '' ORDER BY 2, 1`, nil)
}
