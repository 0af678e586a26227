package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/policy"
	"github.com/errandbot/errand/internal/store"
)

const (
	channelsPath    = "/admin/channels"
	maxInstructions = 4000
)

// roomAt reads a channel as bot.yaml names it. Its error is for the visitor.
func roomAt(at policy.Place) (chat.Room, error) {
	platform, channel, one := strings.Cut(string(at), ":")
	if !one || at.Validate() != nil {
		return chat.Room{}, fmt.Errorf("%q is not a channel's ID. Write slack:C0123ABCD or discord:1234567890, as at the end of the channel's link", at)
	}
	return chat.Room{Platform: chat.Platform(platform), Channel: channel}, nil
}

// channelRow is a channel with what holds for it.
type channelRow struct {
	store.KnownChannel
	policy.Settings
	// Locked says that bot.yaml sets some of that.
	Locked bool
}

type channelsView struct {
	Name     string
	Channels []channelRow
	// More counts those that only a name finds.
	More int
}

// allChannels are those that the bot has been asked in, and those that have settings anywhere.
func (c *Console) allChannels(ctx context.Context) (rows []channelRow, err error) {
	known, knownErr := c.store.KnownChannels(ctx)
	versions, err := c.store.CurrentSettings(ctx, 0)
	set := map[policy.Place]policy.Settings{}
	for _, version := range versions {
		set[version.Place] = version.Settings
	}
	for _, at := range slices.Concat(slices.Sorted(maps.Keys(set)), slices.Sorted(maps.Keys(c.options.Policy.Channels))) {
		if !slices.ContainsFunc(known, func(k store.KnownChannel) bool { return k.Place == at }) {
			known = append(known, store.KnownChannel{Place: at})
		}
	}
	for _, channel := range known {
		if room, err := roomAt(channel.Place); err == nil {
			locks := c.options.Policy.LocksOn(room)
			rows = append(rows, channelRow{channel, holding(set[channel.Place], locks), locks != policy.Locks{}})
		}
	}
	return rows, cmp.Or(knownErr, err)
}

// holding lets bot.yaml win.
func holding(set policy.Settings, locks policy.Locks) policy.Settings {
	if set.Instructions, set.Model = cmp.Or(locks.Instructions, set.Instructions), cmp.Or(locks.Model, set.Model); locks.HelpLocked {
		set.Help = locks.Help
	}
	return set
}

func (c *Console) channels(v *visit) error {
	const listed = 200
	page := channelsView{Name: v.name()}
	if _, err := roomAt(policy.Place(page.Name)); err == nil {
		return v.redirect(channelsPath + "/" + page.Name)
	}
	rows, err := c.allChannels(v.Context())
	if err != nil {
		return err
	}
	rows = slices.DeleteFunc(rows, func(row channelRow) bool {
		return !strings.Contains(strings.ToLower(row.Name+" "+string(row.Place)), strings.ToLower(page.Name))
	})
	page.Channels, page.More = rows[:min(len(rows), listed)], max(len(rows)-listed, 0)
	return c.render(v, http.StatusOK, "channels", "Channels", page)
}

type channelView struct {
	store.KnownChannel
	Locks policy.Locks
	// Form is what its fields hold, and Version the one that saving it would replace.
	Form    policy.Settings
	Version int64
	// History is newest first, and ends with no settings if it reaches back to the start.
	History []store.ChannelSettings
	Models  []string
	Default string
	Problem string
}

// Modes are the choices of help mode.
func (p channelView) Modes() (modes []option) {
	for _, mode := range []policy.HelpMode{policy.HelpOff, policy.HelpShadow, policy.HelpOn} {
		modes = append(modes, option{helpName(mode), string(mode), mode == holding(p.Form, p.Locks).Help})
	}
	return modes
}

func helpName(mode policy.HelpMode) string {
	return map[policy.HelpMode]string{policy.HelpOff: "Only mentions", policy.HelpShadow: "Questions, in shadow", policy.HelpOn: "Questions too"}[mode]
}

func (c *Console) channelView(v *visit) (page channelView, err error) {
	const versions = 10
	page.Place = policy.Place(v.PathValue("place"))
	room, err := roomAt(page.Place)
	if err != nil {
		return page, refusal{http.StatusNotFound, err.Error() + "."}
	}
	page.Locks, page.Default, page.Models = c.options.Policy.LocksOn(room), c.options.Model, c.options.Policy.Models()
	names, err := c.store.NamesOf(v.Context(), []store.Spender{{Per: store.ByChannel, Platform: string(room.Platform), Key: room.Channel}})
	if err != nil {
		return page, err
	}
	if page.History, err = c.store.SettingsHistory(v.Context(), page.Place, versions); len(page.History) < versions {
		page.History = append(page.History, store.ChannelSettings{})
	}
	page.Name, page.Form, page.Version = names[0].Channel, page.History[0].Settings, page.History[0].Version
	return page, err
}

func (c *Console) channel(v *visit) error {
	page, err := c.channelView(v)
	if err != nil {
		return err
	}
	return c.render(v, http.StatusOK, "channel", "Channel settings", page)
}

// wanted reads the form, or the earlier version that it names. What is locked stays as it was.
func (p channelView) wanted(form url.Values, field func(string) string) (policy.Settings, error) {
	if form.Has("restore") {
		i := slices.IndexFunc(p.History, func(old store.ChannelSettings) bool { return strconv.FormatInt(old.Version, 10) == field("restore") })
		if i < 0 {
			return policy.Settings{}, errChanged
		}
		return p.History[i].Settings, nil
	}
	wanted := p.Form
	if p.Locks.Instructions == "" {
		wanted.Instructions = strings.ReplaceAll(field("instructions"), "\r\n", "\n")
	}
	if p.Locks.Model == "" {
		wanted.Model = field("model")
	}
	if !p.Locks.HelpLocked {
		wanted.Help = policy.HelpMode(field("help"))
	}
	return wanted, nil
}

func (c *Console) checkSettings(wanted policy.Settings, locks policy.Locks) error {
	switch length := utf8.RuneCountInString(wanted.Instructions); {
	case length > maxInstructions:
		return fmt.Errorf("the instructions have %d characters, and the limit is %d", length, maxInstructions)
	case c.options.Redactor.String(wanted.Instructions+wanted.Model) != wanted.Instructions+wanted.Model:
		return errors.New("the settings hold one of the bot's secrets")
	case helpName(wanted.Help) == "":
		return errors.New("choose what the bot answers")
	}
	if err := c.options.CheckModel(wanted.Model); err != nil && locks.Model == "" {
		return fmt.Errorf("the model cannot be used: %w", err)
	}
	return nil
}

// describeSettings names those of some settings that differ from others.
func describeSettings(s, others policy.Settings) string {
	var parts []string
	if s.Model != others.Model {
		parts = append(parts, "model "+cmp.Or(s.Model, "default"))
	}
	if s.Help != others.Help {
		parts = append(parts, "help "+cmp.Or(string(s.Help), "off"))
	}
	if s.Instructions != others.Instructions {
		parts = append(parts, fmt.Sprintf("instructions %q", s.Instructions))
	}
	return strings.Join(parts, ", ")
}

func (c *Console) saveChannel(v *visit) error {
	page, err := c.channelView(v)
	if err != nil {
		return err
	}
	wanted, err := page.wanted(v.PostForm, v.field)
	if err != nil {
		return err
	}
	seen, _ := strconv.ParseInt(v.field("version"), 10, 64) // a malformed one is that of no settings
	again := func(status int, problem string) error {
		page.Form, page.Problem = wanted, problem
		return c.render(v, status, "channel", "Channel settings", page)
	}
	if err := c.checkSettings(wanted, page.Locks); err != nil {
		page.Version = seen
		return again(http.StatusBadRequest, "Nothing was saved: "+err.Error()+".")
	}
	if wanted == page.Form {
		return c.done(v, nil, "Nothing was changed.")
	}
	err = c.apply(v, func(tx *store.Store) (change, error) {
		lockErr := tx.Do(v.Context(), store.LockSettings())
		latest, err := tx.SettingsHistory(v.Context(), page.Place, 1)
		if latest = append(latest, store.ChannelSettings{}); err == nil && latest[0].Version != seen {
			err = store.ErrNotFound
		}
		if err := cmp.Or(lockErr, err); err != nil {
			return change{}, err
		}
		was := latest[0].Settings
		return change{action: "channel changed", subject: string(page.Place), before: describeSettings(was, wanted), after: describeSettings(wanted, was)},
			tx.Do(v.Context(), store.AddSettings(page.Place, wanted))
	})
	if errors.Is(err, errChanged) {
		if page, err = c.channelView(v); err != nil {
			return err
		}
		return again(http.StatusConflict, "Nothing was saved: another admin has changed these settings meanwhile. Theirs are first under Versions. Save again to replace them with yours.")
	}
	return c.done(v, err, "Saved. Every replica follows within a few seconds.")
}
