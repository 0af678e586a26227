package fakeslack

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// maxPage is lower than what callers may ask for: Slack is free to return less,
// and a client has to follow the cursor.
const maxPage = 200

func (s *Server) authTest(*call) (object, failure) {
	return object{
		"url": "https://home.slack.example/", "team": "Home", "team_id": s.team,
		"user": "errand", "user_id": BotUser, "bot_id": botID,
	}, ""
}

func (s *Server) userInfo(c *call) (object, failure) {
	person := s.users[c.Get("user")]
	if person == nil {
		return nil, "user_not_found"
	}
	return object{"user": person.wire(c.Get("user"))}, ""
}

func (s *Server) listUsers(c *call) (object, failure) {
	ids, result := page(c, slices.Sorted(maps.Keys(s.users)), func(id string) string { return id }, 1)
	members := []object{}
	for _, id := range ids {
		if !s.users[id].Stranger {
			members = append(members, s.users[id].wire(id))
		}
	}
	result["members"] = members
	return result, ""
}

func (s *Server) listGroups(c *call) (object, failure) {
	groups := append([]group{}, s.groups...)
	if !c.is("include_users") {
		for i := range groups {
			groups[i].Users = nil
		}
	}
	return object{"usergroups": groups}, ""
}

func (s *Server) channelInfo(c *call) (object, failure) {
	channel := s.channels[c.Get("channel")]
	if channel == nil || channel.hidden {
		return nil, "channel_not_found"
	}
	return object{"channel": channel.wire()}, ""
}

func (s *Server) openDM(c *call) (object, failure) {
	if s.users[c.Get("users")] == nil {
		return nil, "user_not_found"
	}
	return object{"channel": s.dm(c.Get("users")).wire()}, ""
}

func (s *Server) members(c *call) (object, failure) {
	channel := s.channels[c.Get("channel")]
	if channel == nil || channel.hidden {
		return nil, "channel_not_found"
	}
	ids := slices.DeleteFunc(slices.Sorted(maps.Keys(s.users)), func(id string) bool {
		return slices.Contains(channel.left, id) || channel.peer != "" && id != channel.peer && id != BotUser
	})
	ids, result := page(c, ids, func(id string) string { return id }, 1)
	result["members"] = ids
	return result, ""
}

func (s *Server) conversations(c *call) (object, failure) {
	types := strings.Split(cmp.Or(c.Get("types"), "public_channel"), ",")
	scopes := map[string]string{"public_channel": "channels:read", "private_channel": "groups:read", "im": "im:read", "mpim": "mpim:read"}
	if slices.ContainsFunc(types, func(kind string) bool { return !s.quirks.granted(scopes[kind]) }) {
		return nil, "missing_scope"
	}
	ids := slices.DeleteFunc(slices.Sorted(maps.Keys(s.channels)), func(id string) bool {
		if s.channels[id].hidden {
			return true
		}
		if s.channels[id].peer != "" {
			return !slices.Contains(types, "im")
		}
		return !slices.Contains(types, "public_channel") || s.channels[id].archived && c.is("exclude_archived")
	})
	ids, result := page(c, ids, func(id string) string { return id }, 1)
	channels := []object{}
	for _, id := range ids {
		channels = append(channels, s.channels[id].wire())
	}
	result["channels"] = channels
	return result, ""
}

// history is newest first, and leaves out replies in threads.
func (s *Server) history(c *call) (object, failure) {
	channel := s.channels[c.Get("channel")]
	if channel == nil || channel.hidden {
		return nil, "channel_not_found"
	}
	found, failed := between(c, channel.top)
	if failed != "" {
		return nil, failed
	}
	slices.Reverse(found)
	found, result := page(c, found, func(m *message) string { return m.TS }, -1)
	result["messages"] = wire(c, found)
	return result, ""
}

// replies is oldest first, and every page starts with the root.
func (s *Server) replies(c *call) (object, failure) {
	channel := s.channels[c.Get("channel")]
	if channel == nil || channel.hidden {
		return nil, "channel_not_found"
	}
	root := channel.byStamp[c.Get("ts")]
	if root == nil {
		return nil, "thread_not_found"
	}
	found, failed := between(c, root.replies)
	if failed != "" {
		return nil, failed
	}
	found, result := page(c, found, func(m *message) string { return m.TS }, 1)
	result["messages"] = wire(c, append([]*message{root}, found...))
	return result, ""
}

var stampForm = regexp.MustCompile(`^(0|\d{10}(\.\d{1,6})?)?$`)

func between(c *call, messages []*message) ([]*message, failure) {
	oldest, latest, inclusive := c.Get("oldest"), c.Get("latest"), c.is("inclusive")
	if !stampForm.MatchString(oldest) || !stampForm.MatchString(latest) {
		return nil, errArguments
	}
	return slices.DeleteFunc(slices.Clone(messages), func(m *message) bool {
		if m.TS == oldest || m.TS == latest {
			return !inclusive
		}
		return m.TS < oldest || latest != "" && m.TS > latest
	}), ""
}

func wire(c *call, messages []*message) []message {
	copies := make([]message, len(messages))
	for i, m := range messages {
		copies[i] = *m
		if m.Metadata != nil && !c.is("include_all_metadata") {
			copies[i].Metadata = &metadata{EventType: m.Metadata.EventType}
		}
	}
	return copies
}

// page cuts one page from items, which are sorted by key in the given direction.
func page[T any](c *call, items []T, key func(T) string, direction int) ([]T, object) {
	if from, ok := strings.CutPrefix(c.Get("cursor"), "next:"); ok {
		start, _ := slices.BinarySearchFunc(items, from, func(item T, from string) int { return direction * cmp.Compare(key(item), from) })
		items = items[start:]
	}
	limit, _ := strconv.Atoi(c.Get("limit"))
	if limit <= 0 {
		limit = 100
	}
	limit = min(limit, maxPage)
	next := ""
	if len(items) > limit {
		items, next = items[:limit], "next:"+key(items[limit])
	}
	return items, object{"has_more": next != "", "response_metadata": object{"next_cursor": next}}
}
