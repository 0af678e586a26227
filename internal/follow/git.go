package follow

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/storer"
	"github.com/go-git/go-git/v5/storage/filesystem"

	"github.com/errandbot/errand/internal/document"
)

// Only go-git's lower layers are used. Its main package would bring SSH and
// checkouts into the program, and runs the git program for local repositories.

var (
	errDamagedRepository = errors.New("cannot read the repository's files")
	errLargeFileStorage  = errors.New("it is kept in Git LFS, which is not read; commit the file itself, or follow a checkout as a folder")
)

func readRepository(ctx context.Context, spec Spec, options Options, t *tally) error {
	if local := spec.localRepository(); local != "" {
		return readLocalRepository(ctx, spec, options.resolve(local), t)
	}
	folder := options.cacheFor(spec)
	branch, err := fetchBranch(ctx, spec, folder)
	if err != nil {
		return err
	}
	repository := openRepository(folder)
	defer repository.Close()
	err = readCommit(ctx, repository, branch.Hash(), spec.repositoryPath(), cmp.Or(spec.Link, fileAddress(spec.Git, branch.Name().Short())), t)
	if errors.Is(err, errDamagedRepository) {
		err = errors.Join(err, os.RemoveAll(folder)) // the next Read starts afresh
	}
	return err
}

func openRepository(folder string) *filesystem.Storage {
	return filesystem.NewStorageWithOptions(osfs.New(folder), cache.NewObjectLRU(16*cache.MiByte),
		filesystem.Options{KeepDescriptors: true, LargeObjectThreshold: document.MaxBytes, AlternatesFS: osfs.New("/")})
}

// readLocalRepository reads what is committed, and writes nothing.
func readLocalRepository(ctx context.Context, spec Spec, folder string, t *tally) error {
	own, shared := gitFolders(folder)
	head, err := openRepository(own).Reference(plumbing.HEAD)
	if err != nil {
		return fmt.Errorf("%s is not a git repository that this user can read; give the folder that holds .git, and any folder within it as path", folder)
	}
	repository := openRepository(shared)
	defer repository.Close()
	branch, err := chooseBranch(repository, head, spec.Branch)
	if err != nil {
		return err
	}
	return readCommit(ctx, repository, branch.Hash(), spec.repositoryPath(), spec.Link, t)
}

// gitFolders finds where a checkout or a bare repository keeps its HEAD, and all
// the rest. They differ for a linked worktree.
func gitFolders(folder string) (own, shared string) {
	follow := func(from, file string) string {
		text, err := os.ReadFile(filepath.Join(from, file))
		if err != nil {
			return from
		}
		return Options{BaseDir: from}.resolve(strings.TrimSpace(strings.TrimPrefix(string(text), "gitdir:")))
	}
	own = filepath.Join(folder, ".git")
	if info, err := os.Stat(own); err != nil || !info.IsDir() {
		own = follow(folder, ".git")
	}
	return own, follow(own, "commondir")
}

// chooseBranch returns the branch or tag that is named, or else what head points at.
func chooseBranch(references storer.ReferenceStorer, head *plumbing.Reference, name string) (*plumbing.Reference, error) {
	names := []plumbing.ReferenceName{plumbing.NewBranchReferenceName(name), plumbing.NewTagReferenceName(name)}
	switch {
	case name != "":
	case head == nil:
		return nil, errors.New("the repository has no default branch; name one as branch")
	case head.Type() == plumbing.HashReference:
		return head, nil
	default:
		names, name = []plumbing.ReferenceName{head.Target()}, head.Target().Short()
	}
	for _, name := range names {
		if found, err := storer.ResolveReference(references, name); err == nil {
			return found, nil
		}
	}
	return nil, fmt.Errorf("the repository has no branch or tag %q; correct branch", name)
}

// fileAddress is where a repository's host shows the files of a branch.
func fileAddress(repository, branch string) string {
	address, _ := webAddress(repository) // Validate has checked it
	// GitHub's way, which GitLab takes too under any name.
	view := "/blob/"
	switch host := address.Hostname(); {
	case strings.Contains(host, "gitlab"):
		view = "/-/blob/"
	case host == "bitbucket.org", host == "codeberg.org", strings.Contains(host, "gitea"), strings.Contains(host, "forgejo"):
		view = "/src/"
	}
	return strings.TrimSuffix(strings.TrimRight(repository, "/"), ".git") + view + escapePath(branch)
}

// commitWalk is one pass over a commit's files.
type commitWalk struct {
	*tally
	repository *filesystem.Storage
	// top is the followed folder, with a slash, or empty for the whole repository.
	top, linkBase string
}

func readCommit(ctx context.Context, repository *filesystem.Storage, tip plumbing.Hash, within, linkBase string, t *tally) error {
	commit, err := commitAt(repository, tip)
	if err != nil {
		return fmt.Errorf("%w: %w", errDamagedRepository, err)
	}
	w := commitWalk{tally: t, repository: repository, linkBase: linkBase}
	if within == "." {
		return w.walk(ctx, "", commit.TreeHash)
	}
	tree, err := commit.Tree()
	if err != nil {
		return fmt.Errorf("%w: %w", errDamagedRepository, err)
	}
	entry, err := tree.FindEntry(within)
	switch {
	case err != nil:
		return fmt.Errorf("the branch has no %q (%w); correct path", within, err)
	case entry.Mode == filemode.Dir:
		w.top = within + "/"
		return w.walk(ctx, within, entry.Hash)
	case !isOrdinary(entry.Mode):
		return fmt.Errorf("%q is a link or a submodule; follow what it leads to", within)
	}
	w.top, _ = path.Split(within)
	return w.readFile(within, entry.Hash)
}

func commitAt(repository *filesystem.Storage, tip plumbing.Hash) (*object.Commit, error) {
	if tag, err := object.GetTag(repository, tip); err == nil {
		return tag.Commit()
	}
	return object.GetCommit(repository, tip)
}

func isOrdinary(mode filemode.FileMode) bool { return mode.IsFile() && mode != filemode.Symlink }

func (w commitWalk) walk(ctx context.Context, folder string, hash plumbing.Hash) error {
	tree, err := object.GetTree(w.repository, hash)
	if err != nil {
		return fmt.Errorf("%w: %w", errDamagedRepository, err)
	}
	for _, entry := range tree.Entries {
		switch name := path.Join(folder, entry.Name); {
		case len(w.exists) > maxFiles:
			err = errTooManyFiles
		case isHidden(entry.Name):
		case entry.Mode == filemode.Dir:
			err = w.walk(ctx, name, entry.Hash)
		case isOrdinary(entry.Mode) && !isAsset(name):
			err = w.readFile(name, entry.Hash)
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

func (w commitWalk) readFile(name string, hash plumbing.Hash) error {
	file := newFile(name, w.linkBase)
	file.Name, file.Version = strings.TrimPrefix(file.Name, w.top), versionOf(file, hash.String())
	if file.Problem != nil || w.has(file.Name, file.Version) {
		return w.offer(file)
	}
	var err error
	switch file.Data, err = w.content(hash); {
	case errors.Is(err, errTooLarge):
		file.Problem = err
	case err != nil:
		return fmt.Errorf("%w: %s: %w", errDamagedRepository, file.Name, err)
	case bytes.HasPrefix(file.Data, []byte("version https://git-lfs.github.com/spec/")):
		file.Problem = errLargeFileStorage
	}
	return w.offer(file)
}

func (w commitWalk) content(hash plumbing.Hash) ([]byte, error) {
	blob, err := object.GetBlob(w.repository, hash)
	if err != nil {
		return nil, err
	}
	if blob.Size > document.MaxBytes {
		return nil, errTooLarge
	}
	content, err := blob.Reader()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return readAtMost(content, document.MaxBytes, errTooLarge)
}
