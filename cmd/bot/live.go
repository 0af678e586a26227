package main

import (
	"log/slog"
	"strings"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/livecheck"
)

// checkLive tries the bot in a channel, which is named as in bot.yaml or by its bare ID.
func (d *doctor) checkLive(state chat.State, channel string) {
	platform, id, named := strings.Cut(strings.TrimSpace(channel), ":")
	if !named {
		if platform, id = string(chat.Slack), platform; strings.Trim(id, "0123456789") == "" {
			platform = string(chat.Discord)
		}
	}
	var warnings livecheck.Warnings
	d.logger = slog.New(&warnings)
	for _, service := range d.services(state) {
		if strings.EqualFold(string(service.Platform()), platform) && state != nil {
			livecheck.Run(d.ctx, service, &warnings, id, d.report)
			return
		}
	}
	d.report(chat.Check{Name: "live", Detail: "cannot check " + channel,
		Fix: "Connect the database and that platform first, and give a channel's ID, such as slack:C0123ABCD or discord:1234567890."})
}
