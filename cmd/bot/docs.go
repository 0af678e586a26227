package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/policy"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/textutil"
	"github.com/errandbot/errand/tools/docs"
)

type docsCmd struct {
	Add      docsAddCmd      `cmd:"" help:"Add files and folders, or update them."`
	List     docsListCmd     `cmd:"" help:"List the collections and their documents."`
	Audience docsAudienceCmd `cmd:"" help:"Say who may search a collection."`
	Sync     docsSyncCmd     `cmd:"" help:"Read the sources of bot.yaml now."`
	Remove   docsRemoveCmd   `cmd:"" help:"Remove documents, or a whole collection."`
}

// audienceFlags have the fields of a policy.Audience.
type audienceFlags struct {
	Platforms []string `name:"platform" placeholder:"NAME" help:"Open the collection to all members on these platforms: slack, discord, terminal or api."`
	Servers   []string `name:"server" placeholder:"ID" help:"Open it to the members of these Slack workspaces or Discord servers."`
	Groups    []string `name:"group" placeholder:"ID" help:"Open it to these Slack user groups or Discord roles."`
	Channels  []string `name:"channel" placeholder:"ID" help:"Open it to everyone in these channels."`
}

type docsAddCmd struct {
	Paths      []string `arg:"" name:"path" help:"Files and folders."`
	Collection string   `default:"default" help:"The collection to add them to."`
	audienceFlags
	ReplaceChannels bool `help:"Change an existing collection's audience to the one given, or to the default if none is."`
	NoEmbed         bool `help:"Leave embedding to 'bot serve'."`
}

func (c docsAddCmd) Run(env *environment) error {
	library, err := env.openLibrary()
	if err != nil {
		return err
	}
	summary, err := library.Add(env.ctx, docs.AddOptions{
		Collection: c.Collection, Audience: policy.Audience(c.audienceFlags), ReplaceAudience: c.ReplaceChannels, Paths: c.Paths,
		Progress: func(p docs.Progress) {
			line := fmt.Sprintf("[%d/%d] %s %s", p.Done, p.Total, p.Change, p.Path)
			if p.Problem != "" {
				line += ": " + p.Problem
			}
			fmt.Fprintln(env.stderr, textutil.Printable(line))
		},
	})
	if err != nil {
		return err
	}
	count := summary.Files
	fmt.Fprintf(env.stdout, "%s. %s\n", describeChanges(count), describeAudience(summary.Collection))
	if count[docs.Skipped] > 0 && count[docs.Added]+count[docs.Updated]+count[docs.Unchanged] == 0 {
		return errReported
	}
	if c.NoEmbed {
		return nil
	}
	return env.embed(library)
}

func describeChanges(count map[docs.Change]int) string {
	return fmt.Sprintf("%d added, %d updated, %d unchanged, %d dropped, %d skipped",
		count[docs.Added], count[docs.Updated], count[docs.Unchanged], count[docs.Dropped], count[docs.Skipped])
}

func describeAudience(c store.Collection) string {
	text := fmt.Sprintf("Collection %q is open to %s.", c.Name, docs.OpenTo(c))
	if docs.ReachesNoChat(c) {
		text += "\nNobody can search it in chat. " + chooseAudience(c)
	}
	return text
}

func chooseAudience(c store.Collection) string {
	return fmt.Sprintf("Say who may, as in `bot docs audience --collection %s --platform slack`, or with --server, --group or --channel.", c.Name)
}

// embed shows its progress. A model that cannot be had fails no command, since words still find the documents.
func (e *environment) embed(library *docs.Library) error {
	download, passages := newProgressBar(e.stderr, "Downloading the embedding model", "MB"), newProgressBar(e.stderr, "Embedding", "passages")
	err := library.Embed(e.ctx, docs.EmbedProgress{
		Download: func(done, total int64) { download.show(int(done/1e6), int(total/1e6)) },
		Passages: passages.show,
	})
	download.end()
	passages.end()
	if err != nil {
		fmt.Fprintf(e.stderr, "Only word search answers for now: %s\n`bot serve` tries again in the background.\n", textutil.Printable(e.redactor.String(err.Error())))
	}
	return e.ctx.Err()
}

type docsAudienceCmd struct {
	Collection string `default:"default" help:"The collection."`
	audienceFlags
}

func (c docsAudienceCmd) Run(env *environment) error {
	audience := policy.Audience(c.audienceFlags)
	if audience.IsZero() {
		return errors.New("give the whole audience with --platform, --server, --group or --channel; `bot docs list` shows the present one")
	}
	library, err := env.openLibrary()
	if err != nil {
		return err
	}
	collection, err := library.SetAudience(env.ctx, c.Collection, audience)
	if err == nil {
		fmt.Fprintln(env.stdout, describeAudience(collection))
	}
	return err
}

type docsSyncCmd struct {
	Names []string `arg:"" optional:"" name:"source" help:"Their names; without any, all of them."`
}

func (c docsSyncCmd) Run(env *environment) error {
	if len(c.Names) == 0 {
		for _, source := range env.config.Knowledge.Sources {
			c.Names = append(c.Names, source.Name)
		}
	}
	if len(c.Names) == 0 {
		return errors.New("bot.yaml has no sources; see docs/following.md")
	}
	library, err := env.openLibrary()
	if err != nil {
		return err
	}
	if err := library.ApplySources(env.ctx); err != nil {
		return err
	}
	var failures []error
	for _, name := range c.Names {
		changes, err := library.Sync(env.ctx, name)
		if failures = append(failures, err); err == nil {
			fmt.Fprintf(env.stdout, "%s: %s.\n", name, describeChanges(changes))
		}
	}
	return errors.Join(append(failures, env.embed(library))...)
}

type docsListCmd struct{}

func (docsListCmd) Run(env *environment) error {
	library, err := env.openLibrary()
	if err != nil {
		return err
	}
	collections, err := library.List(env.ctx)
	if err != nil {
		return err
	}
	if len(collections)+len(env.config.Knowledge.Sources) == 0 {
		fmt.Fprintln(env.stderr, "There are no documents. Add some with `bot docs add PATH`.")
		return nil
	}
	table := tabwriter.NewWriter(env.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "COLLECTION\tOPEN TO\tPASSAGES\tDOCUMENT")
	for _, c := range collections {
		for _, d := range c.Documents {
			name := textutil.Excerpt(d.Name, 200)
			if d.StaleSince != nil {
				name += fmt.Sprintf(" (stale since %s) %s", d.StaleSince.In(env.config.TimeZone).Format(time.DateOnly), textutil.Excerpt(d.Problem, 200))
			}
			fmt.Fprintf(table, "%s\t%s\t%d\t%s\n", c.Name, docs.OpenTo(c.Collection), d.Passages, strings.TrimSpace(name))
		}
	}
	if err := table.Flush(); err != nil {
		return err
	}
	fmt.Fprintln(env.stdout)
	(&doctor{environment: env}).report(env.checkDocuments(library, collections)...)
	return nil
}

// checkDocuments says what keeps documents from being found, or from being up to date.
func (e *environment) checkDocuments(library *docs.Library, collections []docs.Collection) (checks []chat.Check) {
	note := func(name, detail, fix string) {
		checks = append(checks, chat.Check{Name: name, Detail: detail, Fix: fix, Optional: true})
	}
	wordsOnly, err := library.WordsOnly(e.ctx, collections)
	sources, sourcesErr := library.Sources(e.ctx)
	passages := 0
	for _, c := range collections {
		if passages += c.Passages; docs.ReachesNoChat(c.Collection) && (e.config.Slack != nil || e.config.Discord != nil) {
			note("collection "+c.Name, "nobody can search it in chat", chooseAudience(c.Collection))
		}
		if stale := c.Unreadable(); stale > 0 {
			note("collection "+c.Name, fmt.Sprintf("%d stale, since a later version could not be read", stale), "`bot docs list` names each such document, with the cause.")
		}
	}
	switch err = errors.Join(err, sourcesErr); {
	case err != nil:
		note("documents", err.Error(), "Check the database.")
	case wordsOnly != "":
		note("documents", "only word search answers: "+wordsOnly, "`bot serve` embeds in the background, unless BOT_EMBEDDING_MODEL is off; see docs/embedding.md.")
	case passages > 0:
		note("documents", fmt.Sprintf("%d passages, searched by words and meaning", passages), "")
	}
	for _, source := range sources {
		name, state, read := "source "+source.Name, source.Followed, "never read"
		if state.SyncedAt != nil {
			read = "last read " + state.SyncedAt.In(e.config.TimeZone).Format("2006-01-02 15:04 MST")
		}
		switch {
		case source.Refusal != nil:
			checks = append(checks, chat.Check{Name: name, Detail: source.Refusal.Error(), Fix: "`bot serve` does not start until then."})
		case state.Problem != "":
			note(name, "stale, "+read+": "+state.Problem, "Fix what that names, and try it with `bot docs sync "+source.Name+"`.")
		case state.SyncedAt == nil:
			note(name, read, "`bot serve` reads it, and so does `bot docs sync`.")
		case time.Since(*state.SyncedAt) > 2*source.Interval()+time.Hour:
			note(name, "stale, "+read, "Sources are followed only while `bot serve` runs.")
		default:
			note(name, read+describeUnreadable(state.Unreadable), "")
		}
	}
	return checks
}

func describeUnreadable(files map[string]store.Unreadable) string {
	if len(files) == 0 {
		return ""
	}
	name := slices.Min(slices.Collect(maps.Keys(files)))
	return fmt.Sprintf("; %d skipped, such as %s: %s", len(files), name, files[name].Problem)
}

type docsRemoveCmd struct {
	Paths      []string `arg:"" optional:"" name:"path" help:"Files and folders, or names from 'bot docs list'."`
	Collection string   `default:"default" help:"The collection to remove them from."`
	All        bool     `help:"Remove the whole collection."`
}

func (c docsRemoveCmd) Run(env *environment) error {
	if c.All == (len(c.Paths) > 0) {
		return fmt.Errorf("name what to remove, or pass --all for the whole of collection %q", c.Collection)
	}
	library, err := env.openLibrary()
	if err != nil {
		return err
	}
	removed, err := library.Remove(env.ctx, c.Collection, c.Paths)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(env.stdout, "%d removed.\n", removed)
	return err
}
