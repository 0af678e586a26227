package slack

import (
	"cmp"
	"context"
	"log/slog"
	"math"
	"slices"
	"strings"
	"time"

	slackgo "github.com/slack-go/slack"

	"github.com/errandbot/errand/adapters/internal/cache"
	"github.com/errandbot/errand/adapters/internal/limit"
	"github.com/errandbot/errand/chat"
)

// maxAge bounds how long a replica goes without a change that Slack reported to another.
const maxAge = 5 * time.Minute

// directory says who and what Slack's IDs stand for. Its look-ups fail rather than guess.
type directory struct {
	api      *api
	log      *slog.Logger
	self     *cache.Cache[identity]
	people   *cache.Cache[chat.Person]
	channels *cache.Cache[channel]
	members  *cache.Cache[[]string]
	groups   *cache.Cache[groups]
	// listed says when all people, or all channels, were last read at once.
	listed *cache.Cache[struct{}]
}

func newDirectory(api *api, log *slog.Logger) *directory {
	return &directory{
		api: api, log: log, self: cache.New[identity](math.MaxInt64), people: cache.New[chat.Person](maxAge), channels: cache.New[channel](maxAge),
		members: cache.New[[]string](0), groups: cache.New[groups](maxAge), listed: cache.New[struct{}](maxAge),
	}
}

type channel struct {
	chat.Channel
	// hidden marks a channel that the bot cannot see into.
	private, hidden, archived bool
	// person is the other one in a DM, or a channel's creator.
	person chat.UserID
}

// hiddenChannel may be read by outsiders, or be a DM between people, for all that Slack says.
var hiddenChannel = channel{Channel: chat.Channel{Shared: true, Personal: true}, private: true, hidden: true}

type groups struct {
	handles  map[string]string
	byMember map[string][]string
	// refusal says why they are not known.
	refusal error
}

func (d *directory) identity(ctx context.Context) (identity, error) {
	return d.self.Get(ctx, "", func(ctx context.Context) (self identity, err error) {
		err = d.api.call(limit.Within(ctx, 0), "auth.test", func(ctx context.Context) error {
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

// lookUp returns one value by a method. When that is much in demand it also reads all values
// at once, which has a limit of its own. Only a look-up that yields waits a little for that.
func lookUp[V any](ctx context.Context, d *directory, values *cache.Cache[V], id, method string,
	list func(context.Context) error, load func(context.Context) (V, error),
) (V, error) {
	if _, known := values.Peek(ctx, id); !known && ctx.Err() == nil && d.api.limits.Busy(rateOf(method)) {
		listing, cancel := context.WithTimeout(limit.Background(context.WithoutCancel(ctx)), briefly)
		go func() {
			defer cancel()
			_, _ = d.listed.Get(listing, method, func(ctx context.Context) (struct{}, error) {
				if err := list(ctx); err != nil {
					d.log.Warn("cannot list the workspace; looking up one by one", "error", err)
				}
				return struct{}{}, nil
			})
		}()
		if limit.Yields(ctx) {
			select {
			case <-listing.Done():
			case <-ctx.Done():
			}
		}
	}
	return values.Get(ctx, id, func(ctx context.Context) (value V, err error) {
		err = d.api.call(ctx, method, func(ctx context.Context) (err error) {
			value, err = load(ctx)
			return err
		})
		return value, err
	})
}

// profile is a person without their groups.
func (d *directory) profile(ctx context.Context, id string) (chat.Person, error) {
	self, err := d.identity(ctx)
	if err != nil {
		return unknown(id), err
	}
	return lookUp(ctx, d, d.people, id, "users.info", d.listPeople, func(ctx context.Context) (chat.Person, error) {
		user, err := d.api.GetUserInfoContext(ctx, id)
		if hasCode(err, "user_not_found", "user_not_visible") {
			d.log.Warn("users.info does not vouch for someone, so they are not answered", "user", id, "error", err)
			return unknown(id), nil
		} else if err != nil {
			return unknown(id), err
		}
		return self.personOf(user), nil
	})
}

func (d *directory) listPeople(ctx context.Context) error {
	self, err := d.identity(ctx)
	pages := d.api.GetUsersPaginated(slackgo.GetUsersOptionLimit(500), slackgo.GetUsersOptionTeamID(self.team))
	for n := 0; err == nil && n < cache.Size && (n == 0 || pages.Cursor != ""); n += len(pages.Users) + 1 {
		asked := time.Now()
		err = d.api.call(ctx, "users.list", func(ctx context.Context) (err error) {
			if pages, err = pages.Next(ctx); err == nil {
				for i := range pages.Users {
					d.people.Put(pages.Users[i].ID, self.personOf(&pages.Users[i]), asked)
				}
			}
			return err
		})
	}
	return err
}

func (i identity) personOf(user *slackgo.User) chat.Person {
	const slackbot = "USLACKBOT" // Slack's own user, which is not marked as a bot
	ours := user.TeamID == i.team || i.enterprise != "" && user.Enterprise.EnterpriseID == i.enterprise
	return chat.Person{
		ID:       chat.UserID(user.ID),
		Name:     cmp.Or(user.Profile.DisplayName, user.Profile.RealName, user.RealName, user.Name, user.ID),
		TimeZone: user.TZ,
		Guest:    user.IsRestricted || user.IsUltraRestricted,
		Stranger: !ours || user.IsStranger || user.Deleted,
		Bot:      user.IsBot || user.ID == slackbot,
	}
}

// unknown is someone for whom Slack does not vouch.
func unknown(id string) chat.Person {
	return chat.Person{ID: chat.UserID(id), Name: id, Stranger: true}
}

// person is all that policies need to know of someone.
func (d *directory) person(ctx context.Context, id string) (chat.Person, error) {
	person, err := d.profile(ctx, id)
	if err != nil || person.Stranger || person.Bot {
		return person, err
	}
	all, err := d.allGroups(ctx)
	person.Groups, person.GroupsUnknown = slices.Clone(all.byMember[id]), all.refusal != nil
	return person, err
}

func (d *directory) allGroups(ctx context.Context) (groups, error) {
	return d.groups.Get(ctx, "", func(ctx context.Context) (groups, error) {
		all := groups{handles: map[string]string{}, byMember: map[string][]string{}}
		self, err := d.identity(ctx)
		if err != nil {
			return all, err
		}
		err = d.api.call(ctx, "usergroups.list", func(ctx context.Context) error {
			// A token for a whole organisation must name the workspace.
			list, err := d.api.GetUserGroupsContext(ctx, slackgo.GetUserGroupsOptionIncludeUsers(true), slackgo.GetUserGroupsOptionTeamID(self.team))
			for _, group := range list {
				all.handles[group.ID] = group.Handle
				for _, member := range group.Users {
					all.byMember[member] = append(all.byMember[member], group.ID)
				}
			}
			return err
		})
		if !chat.Refused(err) {
			return all, err
		}
		if !hasCode(err, "plan_upgrade_required", "paid_teams_only") { // such a workspace has no groups
			all.refusal = err
			d.log.Warn("cannot list user groups: "+withoutGroups, "error", err)
		}
		return all, nil
	})
}

const withoutGroups = "rules that admit a group admit nobody, and those that bar one bar everybody"

func (d *directory) channel(ctx context.Context, id string) (channel, error) {
	list := func(ctx context.Context) error { _, err := d.joined(ctx); return err }
	found, err := lookUp(ctx, d, d.channels, id, "conversations.info", list, func(ctx context.Context) (channel, error) {
		info, err := d.api.GetConversationInfoContext(ctx, &slackgo.GetConversationInfoInput{ChannelID: id})
		if hasCode(err, "missing_scope") {
			return hiddenChannel, nil
		} else if err != nil {
			return channel{}, err
		}
		return channelOf(info), nil
	})
	if hasCode(err, "channel_not_found") { // not kept, since an invitation may follow
		return hiddenChannel, nil
	}
	return found, err
}

func channelOf(info *slackgo.Channel) channel {
	if info.IsIM {
		return channel{Channel: chat.Channel{Direct: true, Shared: info.IsExtShared}, private: true, person: chat.UserID(info.User)}
	}
	return channel{
		Channel: chat.Channel{Name: info.Name, Personal: info.IsMpIM, ByInvitation: info.IsPrivate && !info.IsMpIM, Shared: info.IsExtShared || info.IsPendingExtShared},
		private: info.IsPrivate || info.IsMpIM, archived: info.IsArchived, person: chat.UserID(info.Creator),
	}
}

// joined lists the channels and DMs that the bot is in, of those kinds that it has the scope to list.
func (d *directory) joined(ctx context.Context) (ids []string, err error) {
	self, err := d.identity(ctx)
	query := slackgo.GetConversationsForUserParameters{Limit: 200, ExcludeArchived: true, TeamID: self.team}
	for kind, scope := range map[string]string{"public_channel": "channels:read", "private_channel": "groups:read", "mpim": "mpim:read", "im": "im:read"} {
		if len(self.lacks([]string{scope})) == 0 {
			query.Types = append(query.Types, kind)
		}
	}
	for more := len(query.Types) > 0; more && err == nil; more = query.Cursor != "" {
		err = d.api.call(ctx, "users.conversations", func(ctx context.Context) error {
			asked := time.Now()
			channels, next, err := d.api.GetConversationsForUserContext(ctx, &query)
			if err == nil {
				query.Cursor = next
			}
			for i := range channels {
				ids = append(ids, channels[i].ID)
				d.channels.Put(channels[i].ID, channelOf(&channels[i]), asked)
			}
			return err
		})
	}
	return ids, err
}

func (d *directory) isMember(ctx context.Context, id string, room channel, user chat.UserID) (bool, error) {
	if room.Direct || room.hidden {
		return room.Direct && room.person == user, nil
	}
	members, err := d.members.Get(ctx, id, func(ctx context.Context) (all []string, err error) {
		query := slackgo.GetUsersInConversationParameters{ChannelID: id, Limit: 1000}
		for more := true; more && err == nil; more = query.Cursor != "" {
			err = d.api.call(ctx, "conversations.members", func(ctx context.Context) error {
				members, next, err := d.api.GetUsersInConversationContext(ctx, &query)
				if err == nil {
					all, query.Cursor = append(all, members...), next
				}
				return err
			})
		}
		return all, err
	})
	return slices.Contains(members, string(user)), err
}

// name is what a mention of an ID should read as, or empty if that is not known.
// A private channel's name is not given away to whoever has its ID.
func (d *directory) name(ctx context.Context, id string) string {
	switch id[0] {
	case 'U', 'W':
		person, _ := d.profile(ctx, id)
		return person.Name
	case 'S':
		all, _ := d.allGroups(ctx)
		return all.handles[id]
	}
	if room, _ := d.channel(ctx, id); !room.private {
		return room.Name
	}
	return ""
}

// LookUp implements chat.Service.
func (a *Adapter) LookUp(ctx context.Context, _ chat.Room, user chat.UserID) (chat.Person, error) {
	return a.vouchedFor(cache.Fresh(ctx), user)
}

func (a *Adapter) vouchedFor(ctx context.Context, user chat.UserID) (chat.Person, error) {
	person, err := a.directory.person(ctx, string(user))
	if err == nil && person.Stranger && person.Name == unknown(string(user)).Name {
		err = chat.ErrOutOfSight
	}
	return person, chat.OrOutOfSight(err)
}

// Describe implements chat.Service.
func (a *Adapter) Describe(ctx context.Context, thread chat.ThreadID, user chat.UserID, since time.Time) (chat.Person, chat.Channel, error) {
	ctx = limit.Background(cache.Since(ctx, since))
	person, err := a.vouchedFor(ctx, user)
	if err != nil {
		return person, chat.Channel{}, err
	}
	room, err := a.directory.channel(ctx, thread.Channel)
	if err != nil || room.hidden || room.archived {
		return person, room.Channel, cmp.Or(chat.OrOutOfSight(err), chat.ErrOutOfSight)
	}
	member, err := a.directory.isMember(ctx, thread.Channel, room, user)
	person.Stranger = person.Stranger || !member
	return person, room.Channel, chat.OrOutOfSight(err)
}
