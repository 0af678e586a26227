package follow_test

import (
	"encoding/base64"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/errandbot/errand/internal/follow"
)

const token = "ghp_0123456789secret"

// repository is a checkout that the git program writes, and serves over HTTP.
type repository struct {
	t       *testing.T
	folder  string
	url     string
	fetches atomic.Int32
	// instead answers requests in place of git.
	instead atomic.Pointer[http.HandlerFunc]
}

func newRepository(t *testing.T) *repository {
	t.Parallel()
	program, err := exec.LookPath("git")
	if err != nil {
		t.Skip("git is not installed")
	}
	base := t.TempDir()
	r := &repository{t: t, folder: filepath.Join(base, "team", "handbook.git")}
	check(t, os.MkdirAll(r.folder, 0o755))
	r.git("init", "--initial-branch=trunk")
	backend := &cgi.Handler{Path: program, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + base, "GIT_HTTP_EXPORT_ALL=1"}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Method == http.MethodPost {
			r.fetches.Add(1)
		}
		if _, password, _ := request.BasicAuth(); password != token {
			w.WriteHeader(http.StatusUnauthorized)
		} else if instead := r.instead.Load(); instead != nil {
			(*instead)(w, request)
		} else {
			backend.ServeHTTP(w, request)
		}
	}))
	t.Cleanup(server.Close)
	r.url = server.URL + "/team/handbook.git"
	return r
}

func (r *repository) git(args ...string) {
	r.t.Helper()
	command := exec.CommandContext(r.t.Context(), "git", append([]string{"-c", "user.name=A", "-c", "user.email=a@x.example"}, args...)...)
	command.Dir, command.Env = r.folder, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	if output, err := command.CombinedOutput(); err != nil {
		r.t.Fatalf("git %v: %v: %s", args, err, output)
	}
}

func (r *repository) commit(pairs ...string) {
	r.t.Helper()
	write(r.t, r.folder, pairs...)
	r.git("add", "--all")
	r.git("commit", "--message=change")
}

// noise does not compress.
func noise(seed byte) string {
	data := make([]byte, 100_000)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return string(data)
}

func filesIn(t *testing.T, folder string) (paths []string, size int) {
	check(t, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); err == nil && !entry.IsDir() {
			paths, size = append(paths, path), size+len(data)
			if strings.Contains(string(data), token) {
				t.Errorf("%s holds the token", path)
			}
		}
		return err
	}))
	return paths, size
}

func TestARepositoryYieldsOnlyItsChanges(t *testing.T) {
	r := newRepository(t)
	r.commit("history.bin", noise(1))
	r.git("rm", "history.bin")
	r.commit("code.bin", noise(2), "docs/a.md", "one", "docs/hr/pay day.md", "two", "docs/.hidden", "x", "docs/logo.png", "x", "docs/link.md", "-> ../code.bin")
	remote := newFollower(t, follow.Spec{Git: r.url, Path: "/docs/", Token: token})
	local := newFollower(t, follow.Spec{Git: r.folder, Path: "docs"})
	both := func(want string) {
		t.Helper()
		remote.expect(want)
		local.expect(want)
	}
	both("+a.md +hr/pay day.md")
	remote.expectDocument("hr/pay day.md", "two", strings.TrimSuffix(r.url, ".git")+"/blob/trunk/docs/hr/pay%20day.md")
	local.expectDocument("a.md", "one", "")
	write(t, r.folder, "docs/a.md", "not committed")
	both("")

	r.git("mv", "docs/hr/pay day.md", "docs/pay.md")
	r.commit("docs/a.md", "new")
	both("+a.md +pay.md -hr/pay day.md")
	r.git("reset", "--hard", "HEAD~")
	r.commit("docs/b.md", "after a forced push")
	r.git("gc", "--quiet")
	both("+a.md +b.md +hr/pay day.md -pay.md")
	if _, size := filesIn(t, remote.options.Cache); size > 150_000 || r.fetches.Load() != 3 {
		t.Errorf("%d fetches brought %d bytes; history, or the same files again", r.fetches.Load(), size)
	}
}

func TestBranchesTagsAndPaths(t *testing.T) {
	r := newRepository(t)
	r.commit("docs/a.md", "released")
	r.git("tag", "--annotate", "--message=v1", "v1")
	r.git("branch", "team/stable")
	worktree := filepath.Join(t.TempDir(), "worktree")
	r.git("worktree", "add", worktree, "team/stable")
	r.commit("docs/a.md", "draft", "big.pdf", "version https://git-lfs.github.com/spec/v1\noid sha256:0")
	newFollower(t, follow.Spec{Git: "file://" + worktree}).expect("+docs/a.md")
	newFollower(t, follow.Spec{Git: filepath.Join(r.folder, ".git")}).expect("!big.pdf +docs/a.md")
	newFollower(t, follow.Spec{Git: filepath.Join(r.folder, "docs")}).expectFailure("not a git repository")
	for _, place := range []string{r.url, r.folder} {
		for _, branch := range []string{"v1", "team/stable"} {
			f := newFollower(t, follow.Spec{Git: place, Token: "me:" + token, Branch: branch, Path: "docs/a.md", Link: "https://x.example"})
			f.expect("+a.md")
			f.expectDocument("a.md", "released", "https://x.example/docs/a.md")
			f.spec.Path = "doc"
			f.expectFailure(`has no "doc"`)
			f.spec.Branch = "main"
			f.expectFailure(`no branch or tag "main"`)
		}
	}
}

func TestARepositoryThatFailsRemovesNothingAndShowsNoToken(t *testing.T) {
	r := newRepository(t)
	r.commit("a.md", "one")
	f := newFollower(t, follow.Spec{Git: r.url})
	f.expectFailure("add a token")
	f.spec.Token = "expired"
	f.expectFailure("refused the token")
	f.spec.Token = token
	f.expect("+a.md")

	r.instead.Store(new(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		http.Error(w, token+request.Header.Get("Authorization"), http.StatusBadGateway)
	})))
	said := f.expectFailure("cannot fetch")
	if strings.Contains(said, token) || strings.Contains(said, base64.StdEncoding.EncodeToString([]byte("x-access-token:"+token))) {
		t.Errorf("the error shows the token: %s", said)
	}

	elsewhere := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Header.Get("Authorization") != "" {
			t.Error("the token followed a redirect to another server")
		}
		http.NotFound(w, request)
	}))
	defer elsewhere.Close()
	r.instead.Store(new(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		http.Redirect(w, request, elsewhere.URL+request.RequestURI, http.StatusFound)
	})))
	f.expectFailure("no such repository")

	r.instead.Store(nil)
	paths, _ := filesIn(t, f.options.Cache)
	for _, path := range paths {
		if strings.HasSuffix(path, ".pack") {
			check(t, os.Remove(path))
			check(t, os.WriteFile(path, []byte("damaged"), 0o600))
		}
	}
	if events, _ := f.read(); events != "" {
		t.Errorf("a damaged copy gave %q", events)
	}
	r.commit("b.md", "two")
	f.expect("+b.md")
}
