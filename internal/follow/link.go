package follow

import (
	"io/fs"
	"os"
)

// Resolve follows a link within a folder as a followed folder's are, and returns where in the folder it leads.
// The folder must have been opened by a path without links.
func Resolve(folder *os.Root, link string) (target string, kind fs.FileMode, err error) {
	return (&folderWalk{root: folder}).resolve(link)
}
