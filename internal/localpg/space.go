//go:build unix

package localpg

import "syscall"

// walSegment is the size of one file of the write-ahead log. PostgreSQL stops when it cannot make the next.
const walSegment = 16 << 20

// DiskFull reports whether the disk of a data folder has too little room for the server to go on.
func DiskFull(dir string) bool {
	var disk syscall.Statfs_t
	folder, err := folderIn(dir)
	if err != nil || syscall.Statfs(string(folder), &disk) != nil {
		return false
	}
	return disk.Blocks > 0 && disk.Bavail*uint64(disk.Bsize) < walSegment
}
