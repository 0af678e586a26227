package slack

import "context"

// Workspaces lists the ID of the one workspace that a bot token belongs to.
func (a *Adapter) Workspaces(ctx context.Context) ([]string, error) {
	team, err := a.Identity(ctx)
	return []string{team}, err
}
