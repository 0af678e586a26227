package main

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/errandbot/errand/internal/textutil"
	"github.com/errandbot/errand/tools/docs"
)

type docsCmd struct {
	Add    docsAddCmd    `cmd:"" help:"Add files and folders, or update them."`
	List   docsListCmd   `cmd:"" help:"List the collections and their documents."`
	Remove docsRemoveCmd `cmd:"" help:"Remove documents, or a whole collection."`
}

type docsAddCmd struct {
	Paths           []string `arg:"" name:"path" help:"Files and folders."`
	Collection      string   `default:"default" help:"The collection to add them to."`
	Channel         []string `placeholder:"ID" help:"Limit the collection to these channels."`
	ReplaceChannels bool     `help:"Change an existing collection's limit to the channels given, or lift it if none are."`
}

func (c docsAddCmd) Run(env *environment) error {
	db, err := env.openStore()
	if err != nil {
		return err
	}
	summary, err := docs.Add(env.ctx, db, docs.AddOptions{
		Collection: c.Collection, Channels: c.Channel, ReplaceChannels: c.ReplaceChannels, Paths: c.Paths,
		Redact: env.redactor.String,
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
	fmt.Fprintf(env.stdout, "%d added, %d updated, %d unchanged, %d dropped, %d skipped. Collection %q is open to %s.\n",
		count[docs.Added], count[docs.Updated], count[docs.Unchanged], count[docs.Dropped], count[docs.Skipped], c.Collection, audience(summary.Channels))
	if count[docs.Skipped] > 0 && count[docs.Added]+count[docs.Updated]+count[docs.Unchanged] == 0 {
		return errReported
	}
	return nil
}

func audience(channels []string) string {
	if len(channels) == 0 {
		return "all members"
	}
	return "channels " + strings.Join(channels, ", ")
}

type docsListCmd struct{}

func (docsListCmd) Run(env *environment) error {
	db, err := env.openStore()
	if err != nil {
		return err
	}
	collections, err := docs.List(env.ctx, db)
	if err != nil {
		return err
	}
	if len(collections) == 0 {
		fmt.Fprintln(env.stderr, "There are no documents. Add some with `bot docs add PATH`.")
		return nil
	}
	table := tabwriter.NewWriter(env.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "COLLECTION\tOPEN TO\tPASSAGES\tDOCUMENT")
	for _, collection := range collections {
		for _, document := range collection.Documents {
			fmt.Fprintf(table, "%s\t%s\t%d\t%s\n", collection.Name, audience(collection.Channels), document.Passages, textutil.Excerpt(document.Name, 200))
		}
	}
	return table.Flush()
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
	db, err := env.openStore()
	if err != nil {
		return err
	}
	removed, err := docs.Remove(env.ctx, db, c.Collection, c.Paths)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(env.stdout, "%d removed.\n", removed)
	return err
}
