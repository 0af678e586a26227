package follow

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"net/url"
	"path"
	"regexp"
	"strings"
	"time"
)

// Spec is one entry of sources in bot.yaml. A struct that embeds it to add
// fields needs the tag `yaml:",inline"`, and must call its Validate.
type Spec struct {
	Name string `yaml:"name"`
	// Collection is where the documents go. Empty means Name.
	Collection string `yaml:"collection"`

	Folder string `yaml:"folder"`

	// Git is a repository's https:// address, or its path on this machine.
	Git string `yaml:"git"`
	// Branch may also name a tag. Empty means the repository's default branch.
	Branch string `yaml:"branch"`
	// Path is the folder or file to follow within the repository. Empty means all of it.
	Path string `yaml:"path"`
	// Token is a secret that can read a private repository, or "user:token".
	Token string `yaml:"token"`

	// Website is the page to start at, and the prefix of the pages to follow.
	// With Sitemap, it only chooses among the pages listed there.
	Website string `yaml:"website"`
	Sitemap string `yaml:"sitemap"`

	// Link is the address under which people can open the files of a folder or repository.
	Link string `yaml:"link"`
	// Every is the time between two reads. Zero means the default; see Interval.
	Every time.Duration `yaml:"every"`
}

// CollectionName is the collection that the documents go to.
func (s Spec) CollectionName() string { return cmp.Or(s.Collection, s.Name) }

// Interval is the time between two reads: by default a minute for a folder or a
// repository, where looking costs little, and six hours for a website.
func (s Spec) Interval() time.Duration {
	if s.isWebsite() {
		return cmp.Or(s.Every, 6*time.Hour)
	}
	return cmp.Or(s.Every, time.Minute)
}

// Place says what is followed. It holds no secret.
func (s Spec) Place() string { return cmp.Or(s.Folder, s.Git, s.Sitemap, s.Website) }

// Origin is the same for two sources that read the same documents.
func (s Spec) Origin() string {
	return strings.Join([]string{path.Clean(s.Folder), s.Git, s.Branch, s.repositoryPath(), s.Website, s.Sitemap}, " ")
}

func (s Spec) isWebsite() bool { return s.Website != "" || s.Sitemap != "" }

var (
	plainName = regexp.MustCompile(`^[\w-]{1,64}$`)
	// remoteRepository matches what git takes for an address: "scheme://…" and "host:path".
	remoteRepository = regexp.MustCompile(`^[^/]+:`)
)

// Validate finds the mistakes that show without reading the source.
func (s Spec) Validate() error {
	var problems []error
	refuse := func(wrong bool, format string, args ...any) {
		if wrong {
			problems = append(problems, fmt.Errorf(format, args...))
		}
	}
	const nameRule = "must be up to 64 letters, digits, dashes or underscores"
	refuse(!plainName.MatchString(s.Name), "name %q %s", s.Name, nameRule)
	refuse(s.Collection != "" && !plainName.MatchString(s.Collection), "collection %q %s", s.Collection, nameRule)
	refuse(s.Place() == "" || s.Folder != "" && s.Git != "" || s.Folder+s.Git != "" && s.isWebsite(), "give one of folder, git, website or sitemap")
	refuse(s.Git == "" && s.Branch+s.Path+s.Token != "", "branch, path and token go with git")
	refuse(s.isWebsite() && s.Link != "", "link goes with folder or git; a web page is its own link")
	refuse(!fs.ValidPath(s.repositoryPath()), "path %q must be inside the repository", s.Path)
	refuse(s.Every != 0 && s.Every < time.Second, "every must be at least 1s; leave it out for the default")
	return errors.Join(append(problems, s.checkGit(), checkAddress("website", s.Website), checkAddress("sitemap", s.Sitemap), checkAddress("link", s.Link))...)
}

func (s Spec) repositoryPath() string { return path.Clean(strings.TrimLeft(s.Path, "/")) }

// localRepository returns the path of a repository on this machine, or "".
func (s Spec) localRepository() string {
	if local := strings.TrimPrefix(s.Git, "file://"); !remoteRepository.MatchString(local) {
		return local
	}
	return ""
}

func (s Spec) checkGit() error {
	if s.Git == "" || s.localRepository() != "" {
		return nil
	}
	address, ok := webAddress(s.Git)
	switch {
	case !ok || address.RawQuery != "":
		return errors.New("git must be an https:// address or a path; in place of SSH, give the https:// address and a token")
	case address.User != nil:
		return errors.New("git cannot hold a user name or password; write token: ${VARIABLE} instead")
	case s.Token != "" && address.Scheme == "http" && !isLoopback(address.Hostname()):
		return errors.New("git must start with https:// to be sent a token")
	}
	return nil
}

func isLoopback(host string) bool {
	address, _ := netip.ParseAddr(host)
	return host == "localhost" || address.IsLoopback()
}

// checkAddress does not quote the address, which may hold a password.
func checkAddress(key, text string) error {
	switch address, ok := webAddress(text); {
	case text == "":
	case !ok:
		return fmt.Errorf("%s must be an address that starts with https:// or http://", key)
	case address.User != nil:
		return fmt.Errorf("%s cannot hold a user name or password, because citations would show it", key)
	}
	return nil
}

func webAddress(text string) (*url.URL, bool) {
	address, err := url.Parse(text)
	return address, err == nil && address.Hostname() != "" && (address.Scheme == "http" || address.Scheme == "https")
}
