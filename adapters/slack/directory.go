package slack

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	slackgo "github.com/slack-go/slack"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/clock"
)

// How old an answer from the directory may be. Slack reports a change to one
// replica only, so cached bounds how long the others go without it.
const (
	cached = 5 * time.Minute
	fresh  = 0
)

// directory says who and what Slack's IDs stand for. Its look-ups fail rather
// than guess, and do not wait out rate limits.
type directory struct {
	api      *api
	self     cache[identity]
	people   cache[chat.Person]
	channels cache[channel]
	groups   cache[groups]
}

type channel struct {
	chat.Channel
	private bool
	// hidden marks a channel that the bot cannot see into.
	hidden   bool
	archived bool
	peer     chat.UserID // the person in a DM
}

type groups struct {
	handles  map[string]string
	byMember map[string][]string
}

func (d *directory) identity(ctx context.Context) (identity, error) {
	return d.self.get(ctx, "", math.MaxInt64, func(ctx context.Context) (self identity, err error) {
		err = d.api.call(ctx, "auth.test", never, func(ctx context.Context) error {
			auth, err := d.api.AuthTestContext(ctx)
			if err != nil {
				return err
			}
			self = identity{
				team: auth.TeamID, teamName: auth.Team, enterprise: auth.EnterpriseID,
				user: auth.UserID, userName: auth.User, bot: auth.BotID, url: auth.URL,
			}
			if granted := auth.Header.Get("X-OAuth-Scopes"); granted != "" {
				self.scopes = strings.Split(strings.ReplaceAll(granted, " ", ""), ",")
			}
			return nil
		})
		return self, err
	})
}

// profile is a person without their groups.
func (d *directory) profile(ctx context.Context, id string, maxAge time.Duration) (chat.Person, error) {
	return d.people.get(ctx, id, maxAge, func(ctx context.Context) (chat.Person, error) {
		self, err := d.identity(ctx)
		if err != nil {
			return unknown(id), err
		}
		var user *slackgo.User
		err = d.api.call(ctx, "users.info", never, func(ctx context.Context) (err error) {
			user, err = d.api.GetUserInfoContext(ctx, id)
			return err
		})
		if hasCode(err, "user_not_found", "user_not_visible") {
			return unknown(id), nil
		} else if err != nil {
			return unknown(id), err
		}
		ours := user.TeamID == self.team || self.enterprise != "" && user.Enterprise.EnterpriseID == self.enterprise
		return chat.Person{
			ID:       chat.UserID(id),
			Name:     cmp.Or(user.Profile.DisplayName, user.Profile.RealName, user.RealName, user.Name, id),
			TimeZone: user.TZ,
			Guest:    user.IsRestricted || user.IsUltraRestricted,
			Stranger: !ours || user.IsStranger || user.Deleted,
			Bot:      user.IsBot || id == slackbot,
		}, nil
	})
}

// slackbot is Slack's own user, which is not marked as a bot.
const slackbot = "USLACKBOT"

// unknown is someone for whom Slack does not vouch.
func unknown(id string) chat.Person {
	return chat.Person{ID: chat.UserID(id), Name: id, Stranger: true}
}

// person is all that policies need to know of someone.
func (d *directory) person(ctx context.Context, id string, maxAge time.Duration) (chat.Person, error) {
	person, err := d.profile(ctx, id, maxAge)
	if err != nil || person.Stranger || person.Bot {
		return person, err
	}
	all, err := d.allGroups(ctx, maxAge)
	person.Groups = slices.Clone(all.byMember[id])
	return person, err
}

func (d *directory) allGroups(ctx context.Context, maxAge time.Duration) (groups, error) {
	return d.groups.get(ctx, "", maxAge, func(ctx context.Context) (groups, error) {
		all := groups{handles: map[string]string{}, byMember: map[string][]string{}}
		err := d.api.call(ctx, "usergroups.list", never, func(ctx context.Context) error {
			list, err := d.api.GetUserGroupsContext(ctx, slackgo.GetUserGroupsOptionIncludeUsers(true))
			for _, group := range list {
				all.handles[group.ID] = group.Handle
				for _, member := range group.Users {
					all.byMember[member] = append(all.byMember[member], group.ID)
				}
			}
			return err
		})
		if hasCode(err, "missing_scope", "plan_upgrade_required", "paid_teams_only") {
			return all, nil
		}
		return all, err
	})
}

func (d *directory) channel(ctx context.Context, id string, maxAge time.Duration) (channel, error) {
	return d.channels.get(ctx, id, maxAge, func(ctx context.Context) (channel, error) {
		var info *slackgo.Channel
		err := d.api.call(ctx, "conversations.info", never, func(ctx context.Context) (err error) {
			info, err = d.api.GetConversationInfoContext(ctx, &slackgo.GetConversationInfoInput{ChannelID: id})
			return err
		})
		if hasCode(err, "channel_not_found", "missing_scope") {
			// Nothing says that outsiders cannot read it, or that it is not a DM between people.
			return channel{Channel: chat.Channel{Shared: true, Personal: true}, private: true, hidden: true}, nil
		} else if err != nil {
			return channel{}, err
		}
		return channel{
			Channel:  chat.Channel{Name: info.Name, Direct: info.IsIM, Personal: info.IsMpIM, Shared: info.IsExtShared || info.IsPendingExtShared},
			private:  info.IsPrivate || info.IsIM || info.IsMpIM,
			archived: info.IsArchived,
			peer:     chat.UserID(info.User),
		}, nil
	})
}

// isMember asks Slack whether someone is in a channel now.
func (d *directory) isMember(ctx context.Context, id string, room channel, user chat.UserID) (bool, error) {
	if room.Direct || room.hidden {
		return room.Direct && room.peer == user, nil
	}
	query := slackgo.GetUsersInConversationParameters{ChannelID: id, Limit: 1000}
	for {
		var members []string
		var next string
		err := d.api.call(ctx, "conversations.members", always, func(ctx context.Context) (err error) {
			members, next, err = d.api.GetUsersInConversationContext(ctx, &query)
			return err
		})
		if found := slices.Contains(members, string(user)); found || err != nil || next == "" {
			return found, err
		}
		query.Cursor = next
	}
}

// name is what a mention of an ID should read as, or empty if that is not known.
// A private channel's name is not given away to whoever has its ID.
func (d *directory) name(ctx context.Context, id string) string {
	switch id[0] {
	case 'U', 'W':
		person, _ := d.profile(ctx, id, cached)
		return person.Name
	case 'S':
		all, _ := d.allGroups(ctx, cached)
		return all.handles[id]
	}
	if room, _ := d.channel(ctx, id, cached); !room.private {
		return room.Name
	}
	return ""
}

// patiently repeats a look-up while it is rate limited, and names a refusal as the core does.
func patiently(ctx context.Context, lookUp func() error) error {
	for pause := (clock.Backoff{Next: firstPause, Limit: 2 * time.Second}); ; {
		err := lookUp()
		if isRefusal(err) && !isBadToken(err) {
			return fmt.Errorf("%w: %w", chat.ErrOutOfSight, err)
		}
		if !isLimited(err) || pause.Wait(ctx) != nil {
			return err
		}
	}
}

// LookUp implements chat.Service.
func (a *Adapter) LookUp(ctx context.Context, _ chat.Room, user chat.UserID) (person chat.Person, err error) {
	err = patiently(ctx, func() (err error) {
		person, err = a.directory.person(ctx, string(user), fresh)
		return err
	})
	if err == nil && person.Stranger && person.Name == unknown(string(user)).Name {
		err = chat.ErrOutOfSight
	}
	return person, err
}

// Describe implements chat.Service.
func (a *Adapter) Describe(ctx context.Context, thread chat.ThreadID, user chat.UserID) (chat.Person, chat.Channel, error) {
	person, err := a.LookUp(ctx, thread.Room, user)
	if err != nil {
		return person, chat.Channel{}, err
	}
	var room channel
	var member bool
	err = patiently(ctx, func() (err error) {
		if room, err = a.directory.channel(ctx, thread.Channel, fresh); err != nil {
			return err
		}
		if room.hidden || room.archived {
			return chat.ErrOutOfSight
		}
		member, err = a.directory.isMember(ctx, thread.Channel, room, user)
		return err
	})
	person.Stranger = person.Stranger || !member
	return person, room.Channel, err
}
