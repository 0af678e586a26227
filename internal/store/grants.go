package store

import (
	"context"
	"time"

	"github.com/errandbot/errand/chat"
)

// Account names a sign-in at a server. A shared one has no platform and no user.
type Account struct {
	Server   string
	Platform chat.Platform
	User     chat.UserID
}

func (a Account) args(more args) args {
	more["server"], more["platform"], more["user"] = a.Server, string(a.Platform), string(a.User)
	return more
}

// Grant is a completed sign-in. Sealed differs after every write, so the statements that change a grant do so only if it is still the same.
type Grant struct {
	Account
	Sealed       []byte
	ConnectedAt  time.Time
	WantedScopes []string
}

// ClaimSecretKey records a key's fingerprint if there is none, and returns the one on record.
func (s *Store) ClaimSecretKey(ctx context.Context, fingerprint string) (string, error) {
	return one[string](ctx, s, "claim the secret key", `
		INSERT INTO secret_key AS k (fingerprint) VALUES (@fingerprint)
		ON CONFLICT (only_row) DO UPDATE SET fingerprint = k.fingerprint RETURNING fingerprint`, args{"fingerprint": fingerprint})
}

// DropSecretKey deletes the key's fingerprint, and all that was sealed with it.
func DropSecretKey() Statement {
	return statement("drop the secret key", `
		WITH g AS (DELETE FROM grants), s AS (DELETE FROM sign_ins), c AS (DELETE FROM oauth_clients) DELETE FROM secret_key`, nil)
}

// Grant returns an account's grant, or ErrNotFound.
func (s *Store) Grant(ctx context.Context, account Account) (Grant, error) {
	return one[Grant](ctx, s, "find a grant", `
		SELECT server, platform, user_id, sealed, connected_at, wanted_scopes FROM grants
		WHERE (server, platform, user_id) = (@server, @platform, @user)`, account.args(args{}))
}

// GrantsOf returns the grants of a scope's user.
func (s *Store) GrantsOf(ctx context.Context, scope Scope) ([]Grant, error) {
	return all[Grant](ctx, s, "list a person's grants", `
		SELECT server, platform, user_id, sealed, connected_at, wanted_scopes FROM grants
		WHERE user_id = @user AND platform = coalesce(@platform, platform)`, args{"platform": orNull(scope.Platform), "user": orNull(scope.User)})
}

// ConnectedAccounts returns those of a server that have a grant.
func (s *Store) ConnectedAccounts(ctx context.Context, server string) ([]Account, error) {
	return all[Account](ctx, s, "list a server's accounts", `SELECT server, platform, user_id FROM grants WHERE server = @server`, args{"server": server})
}

// LeaseGrant gives one caller a while to refresh a grant. The others get ErrNotFound.
func (s *Store) LeaseGrant(ctx context.Context, grant Grant, while time.Duration) error {
	_, err := one[bool](ctx, s, "lease a grant", `
		UPDATE grants SET busy_until = clock_timestamp() + @while
		WHERE (server, platform, user_id, sealed) = (@server, @platform, @user, @sealed) AND busy_until < clock_timestamp() RETURNING true`,
		grant.args(args{"sealed": grant.Sealed, "while": while}))
	return err
}

// ReleaseGrant stores a leased grant's next tokens, and is harmless to repeat. It returns ErrNotFound if the grant was deleted or replaced.
func (s *Store) ReleaseGrant(ctx context.Context, grant Grant, next []byte) error {
	_, err := one[bool](ctx, s, "release a grant", `
		UPDATE grants SET sealed = @next, busy_until = 'epoch'
		WHERE (server, platform, user_id) = (@server, @platform, @user) AND sealed IN (@sealed, @next) RETURNING true`,
		grant.args(args{"sealed": grant.Sealed, "next": next}))
	return err
}

// DropGrant deletes a grant that has proved unusable.
func DropGrant(grant Grant) Statement {
	return statement("drop a grant", `DELETE FROM grants WHERE (server, platform, user_id, sealed) = (@server, @platform, @user, @sealed)`,
		grant.args(args{"sealed": grant.Sealed}))
}

// WantScopes adds to what an account's next sign-in asks for.
func WantScopes(account Account, scopes []string) Statement {
	return statement("want scopes", `
		UPDATE grants SET wanted_scopes = ARRAY(SELECT DISTINCT unnest(wanted_scopes || @scopes::text[]))
		WHERE (server, platform, user_id) = (@server, @platform, @user)`, account.args(args{"scopes": scopes}))
}

// TakeGrant deletes an account's links, and its grant, which it returns. If there is none, the error is ErrNotFound.
func (s *Store) TakeGrant(ctx context.Context, account Account) (Grant, error) {
	return one[Grant](ctx, s, "take a grant", `
		WITH links AS (DELETE FROM sign_ins WHERE (server, platform, user_id) = (@server, @platform, @user))
		DELETE FROM grants WHERE (server, platform, user_id) = (@server, @platform, @user)
		RETURNING server, platform, user_id, sealed, connected_at, wanted_scopes`, account.args(args{}))
}

// ToolList is a server's tools, as its client encodes them.
type ToolList struct {
	Listing  []byte
	ListedAt time.Time
}

// ToolList returns a server's list if it was saved after a time, and otherwise ErrNotFound.
func (s *Store) ToolList(ctx context.Context, server string, after time.Time) (ToolList, error) {
	return one[ToolList](ctx, s, "find a tool list", `SELECT listing, listed_at FROM tool_lists WHERE server = @server AND listed_at > @after`,
		args{"server": server, "after": after})
}

// SaveToolList replaces a server's list.
func SaveToolList(server string, listing []byte) Statement {
	return statement("save a tool list", `
		INSERT INTO tool_lists (server, listing) VALUES (@server, @listing)
		ON CONFLICT (server) DO UPDATE SET listing = @listing, listed_at = clock_timestamp()`, args{"server": server, "listing": listing})
}

// OwnToolList is what a server has listed to one account.
type OwnToolList struct {
	Account
	Digest  string
	Listing []byte
}

// OwnToolLists returns those of a server's accounts. Each Listing comes with only one of them, and with none if its digest is known.
func (s *Store) OwnToolLists(ctx context.Context, server string, known []string) ([]OwnToolList, error) {
	return all[OwnToolList](ctx, s, "list the accounts' tool lists", `
		SELECT server, platform, user_id, listing_digest,
		       CASE WHEN (listing_digest = ANY(@known)) IS NOT true AND row_number() OVER (PARTITION BY listing_digest) = 1 THEN listing END
		FROM grants WHERE server = @server AND listing_digest IS NOT NULL`, args{"server": server, "known": known})
}

// SaveOwnToolList replaces an account's list. It does nothing if the account has been disconnected.
func SaveOwnToolList(account Account, listing []byte) Statement {
	return statement("save an account's tool list", `
		UPDATE grants SET listing = @listing
		WHERE (server, platform, user_id) = (@server, @platform, @user) AND listing IS DISTINCT FROM @listing`, account.args(args{"listing": listing}))
}
