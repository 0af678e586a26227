package fakediscord

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

const identifiesPerDay = 1000

func (s *Server) getGateway(*request) *response {
	type startLimit struct {
		Total          int `json:"total"`
		Remaining      int `json:"remaining"`
		ResetAfter     int `json:"reset_after"`
		MaxConcurrency int `json:"max_concurrency"`
	}
	return ok(struct {
		URL    string     `json:"url"`
		Shards int        `json:"shards"`
		Limit  startLimit `json:"session_start_limit"`
	}{"ws://" + s.address + "/gateway", 1, startLimit{identifiesPerDay, identifiesPerDay - s.identifies, 86_400_000, 1}})
}

type application struct {
	ID     id     `json:"id"`
	Name   string `json:"name"`
	Public bool   `json:"bot_public"`
	Flags  int    `json:"flags"`
}

func (s *Server) application() application {
	const messageContentLimited = 1 << 19
	app := application{ID: s.bot.ID, Name: s.bot.Username, Public: s.public}
	if !s.contentOff {
		app.Flags = messageContentLimited
	}
	return app
}

func (s *Server) listGuilds(r *request) *response {
	const pageSize = 200
	type partial struct {
		ID   id     `json:"id"`
		Name string `json:"name"`
	}
	page, after := []partial{}, parseID(r.URL.Query().Get("after"))
	for _, g := range s.guilds {
		if g.ID > after && len(page) < pageSize {
			page = append(page, partial{g.ID, g.Name})
		}
	}
	return ok(page)
}

func (s *Server) inGuild(handle func(*request, *guild) *response) func(*request) *response {
	return func(r *request) *response {
		i := slices.IndexFunc(s.guilds, func(g *guild) bool { return g.ID == r.id("guild") })
		if i < 0 {
			return failure(http.StatusNotFound, 10004, "Unknown Guild")
		}
		return handle(r, s.guilds[i])
	}
}

func (s *Server) listChannels(_ *request, g *guild) *response {
	visible := []*channel{}
	for _, c := range g.channels {
		if c.parent == nil && c.allows(s.bot.ID, ViewChannel) {
			visible = append(visible, c)
		}
	}
	return ok(visible)
}

func getMember(r *request, g *guild) *response {
	if m := g.members[r.id("user")]; m != nil {
		return ok(m)
	}
	return unknownMember
}

func (s *Server) createDM(r *request) *response {
	var body struct {
		Recipient id `json:"recipient_id"`
	}
	if problem := r.decode(&body); problem != nil {
		return problem
	}
	if s.users[body.Recipient] == nil {
		return failure(http.StatusBadRequest, 50033, "Invalid Recipient(s)")
	}
	return ok(s.dm(s.users[body.Recipient]))
}

func (s *Server) inChannel(handle func(*request, *channel) *response) func(*request) *response {
	return func(r *request) *response {
		switch c := s.channels[r.id("channel")]; {
		case r.id("channel") == 0:
			return invalid("channel_id is not a snowflake")
		case c == nil:
			return failure(http.StatusNotFound, 10003, "Unknown Channel")
		case !c.allows(s.bot.ID, ViewChannel):
			return missingAccess
		default:
			return handle(r, c)
		}
	}
}

func getThreadMember(r *request, c *channel) *response {
	if !slices.Contains(c.invited, r.id("user")) {
		return unknownMember
	}
	return ok(struct {
		ID     id `json:"id"`
		UserID id `json:"user_id"`
	}{c.ID, r.id("user")})
}

func (s *Server) editThread(r *request, c *channel) *response {
	var body struct {
		Archived *bool `json:"archived"`
	}
	if problem := r.decode(&body); problem != nil {
		return problem
	}
	if c.parent == nil || body.Archived == nil { // all else takes Manage Channels
		return missingPermissions
	}
	s.setArchived(c, *body.Archived)
	return ok(c)
}

func (s *Server) createThread(r *request, root *message) *response {
	var body struct {
		Name string `json:"name"`
	}
	switch problem := r.decode(&body); {
	case problem != nil:
		return problem
	case !within(strings.TrimSpace(body.Name), 100):
		return invalid("a thread's name must be between 1 and 100 in length")
	case root.channel.Type != textChannel:
		return wrongChannelType
	case !root.channel.allows(s.bot.ID, CreatePublicThreads):
		return missingPermissions
	case s.channels[root.ID] != nil:
		return failure(http.StatusBadRequest, 160004, "A thread has already been created for this message")
	}
	return &response{status: http.StatusCreated, body: encode(s.startThread(root, body.Name, s.bot))}
}

func within(text string, limit int) bool { return text != "" && utf8.RuneCountInString(text) <= limit }

// command is a slash command, or one of its options.
type command struct {
	ID          id        `json:"id,omitempty"`
	AppID       id        `json:"application_id,omitempty"`
	Type        int       `json:"type"`
	Name        string    `json:"name"`
	Description string    `json:"description"`
	Required    bool      `json:"required,omitempty"`
	Options     []command `json:"options,omitempty"`
}

var commandName = regexp.MustCompile(`^[-_\p{Ll}\p{Lo}\p{N}]{1,32}$`)

func (c command) invalid() bool {
	if c.Type == messageCommand && c.Description == "" {
		return !within(c.Name, 32) || len(c.Options) > 0
	}
	return !commandName.MatchString(c.Name) || !within(c.Description, 100) || slices.ContainsFunc(c.Options, command.invalid)
}

func (s *Server) createCommand(r *request) *response {
	var c command
	if problem := r.decode(&c); problem != nil {
		return problem
	}
	others := slices.DeleteFunc(slices.Clone(s.commands), func(old command) bool { return old.Name == c.Name })
	if problem := s.register(r, append(others, c)); problem != nil {
		return problem
	}
	return ok(s.commands[len(others)])
}

func (s *Server) replaceCommands(r *request) *response {
	var commands []command
	if problem := r.decode(&commands); problem != nil {
		return problem
	}
	if problem := s.register(r, commands); problem != nil {
		return problem
	}
	return ok(s.commands)
}

func (s *Server) register(r *request, commands []command) *response {
	if r.id("app") != s.bot.ID {
		return missingAccess
	}
	if slices.ContainsFunc(commands, command.invalid) {
		return invalid("a command or option has a bad name or description")
	}
	for i := range commands {
		commands[i].ID, commands[i].AppID, commands[i].Type = s.nextID(), s.bot.ID, cmp.Or(commands[i].Type, 1)
	}
	s.commands = commands
	s.board.Touch()
	return nil
}
