package discord

import "context"

// Workspaces lists the IDs of the servers that get answers.
func (a *Adapter) Workspaces(ctx context.Context) (ids []string, err error) {
	joined, err := a.dir.joinedGuilds(ctx)
	if err != nil {
		return nil, err
	}
	for _, g := range joined {
		if served, err := a.dir.serves(ctx, g.ID); err != nil {
			return nil, err
		} else if served {
			ids = append(ids, g.ID)
		}
	}
	return ids, nil
}
