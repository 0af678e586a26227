package follow

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"
	"github.com/go-git/go-git/v5/storage/filesystem"

	"github.com/errandbot/errand/internal/httpx"
	"github.com/errandbot/errand/internal/redact"
	"github.com/errandbot/errand/internal/textutil"
)

const (
	maxPackBytes = 1 << 30
	// Each new commit adds a pack to the copy. Past this many it is fetched afresh,
	// which also drops the files that have been deleted since.
	maxPacks     = 50
	listTimeout  = time.Minute
	fetchTimeout = 15 * time.Minute
)

// fetchBranch brings the newest commit of a branch, without its history, into a folder.
func fetchBranch(ctx context.Context, spec Spec, folder string) (*plumbing.Reference, error) {
	client := httpx.Client()
	defer client.CloseIdleConnections()
	r := remote{folder: folder}
	branch, err := r.findBranch(ctx, spec, client)
	if err == nil {
		err = r.update(ctx, branch.Hash())
	}
	if err != nil {
		return nil, explainFetch(err, spec.Token)
	}
	return branch, nil
}

// remote is a repository on a server, and the folder of its copy.
type remote struct {
	folder  string
	session transport.UploadPackSession
	offers  *capability.List
}

func (r *remote) findBranch(ctx context.Context, spec Spec, client *http.Client) (*plumbing.Reference, error) {
	endpoint, err := transport.NewEndpoint(strings.TrimRight(spec.Git, "/"))
	if err != nil {
		return nil, err
	}
	var auth transport.AuthMethod // which go-git keeps from any other host that it is redirected to
	if spec.Token != "" {
		user, password := credentials(spec.Token, endpoint.Host)
		auth = &githttp.BasicAuth{Username: user, Password: password}
	}
	if r.session, err = githttp.NewClient(client).NewUploadPackSession(endpoint, auth); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	advertised, err := r.session.AdvertisedReferencesContext(ctx)
	if err != nil {
		return nil, err
	}
	r.offers = advertised.Capabilities
	references, err := advertised.AllReferences()
	if err != nil {
		return nil, err
	}
	return chooseBranch(references, references[plumbing.HEAD], spec.Branch)
}

// credentials supplies the user name that hosts want with a token. Most take any.
func credentials(token, host string) (user, password string) {
	token = strings.TrimSpace(token)
	if user, password, ok := strings.Cut(token, ":"); ok {
		return user, password
	}
	if host == "bitbucket.org" {
		return "x-token-auth", token
	}
	return "x-access-token", token
}

// update fetches only what the copy lacks, or else everything.
func (r *remote) update(ctx context.Context, tip plumbing.Hash) error {
	repository := openRepository(r.folder)
	defer repository.Close()
	if repository.HasEncodedObject(tip) == nil {
		return nil
	}
	if last := lastCommit(repository); last != nil {
		if err := r.fetch(ctx, tip, last); err == nil || ctx.Err() != nil {
			return err
		}
	}
	if err := errors.Join(os.RemoveAll(r.folder), os.MkdirAll(r.folder, 0o700)); err != nil {
		return err
	}
	return r.fetch(ctx, tip, nil)
}

// lastCommit returns what the copy can build on, or nil if it is missing, damaged or due to be replaced.
func lastCommit(repository *filesystem.Storage) *object.Commit {
	fetched, _ := repository.Shallow()
	packs, _ := repository.ObjectPacks()
	if len(fetched) == 0 || len(packs) >= maxPacks {
		return nil
	}
	commit, _ := object.GetCommit(repository, fetched[0])
	return commit
}

func (r *remote) fetch(ctx context.Context, tip plumbing.Hash, last *object.Commit) error {
	request := packp.NewUploadPackRequestFromCapabilities(r.offers)
	request.Wants = []plumbing.Hash{tip}
	if r.offers.Supports(capability.Shallow) {
		request.Depth = packp.DepthCommits(1)
		_ = request.Capabilities.Set(capability.Shallow) // fails only for wrong arguments
		if last != nil {
			// Told only of the commit, git sends its files again, unless it may
			// send a thin pack, which go-git cannot store.
			request.Shallows, request.Haves = []plumbing.Hash{last.Hash}, []plumbing.Hash{last.Hash, last.TreeHash}
		}
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	response, err := r.session.UploadPack(ctx, request)
	if err != nil {
		return err
	}
	defer response.Close()
	pack := &io.LimitedReader{R: response, N: maxPackBytes}
	if request.Capabilities.Supports(capability.Sideband64k) {
		pack.R = sideband.NewDemuxer(sideband.Sideband64k, response)
	} else if request.Capabilities.Supports(capability.Sideband) {
		pack.R = sideband.NewDemuxer(sideband.Sideband, response)
	}
	repository := openRepository(r.folder)
	defer repository.Close()
	if err := packfile.UpdateObjectStorage(repository, pack); pack.N == 0 {
		return fmt.Errorf("its newest commit is over the limit of %d GB; follow a checkout as a folder instead", maxPackBytes>>30)
	} else if err != nil {
		return err
	}
	commit, err := commitAt(repository, tip)
	if err != nil {
		return err
	}
	return repository.SetShallow([]plumbing.Hash{commit.Hash})
}

// explainFetch keeps only the words of an error, with no token among them: a server's answer is quoted there.
func explainFetch(err error, token string) error {
	switch {
	case errors.Is(err, transport.ErrAuthenticationRequired), errors.Is(err, transport.ErrAuthorizationFailed):
		if token == "" {
			return errors.New("the repository is private or does not exist; correct git, or add a token that may read it")
		}
		return errors.New("the server refused the token; check that it has not expired and may read this repository")
	case errors.Is(err, transport.ErrRepositoryNotFound):
		return errors.New("the server has no such repository, or hides it; correct git, or add a token that may read it")
	}
	user, password := credentials(token, "")
	secrets := redact.New(password, base64.StdEncoding.EncodeToString([]byte(user+":"+password)))
	return fmt.Errorf("cannot fetch the repository: %s", textutil.Excerpt(secrets.String(err.Error()), 300))
}
