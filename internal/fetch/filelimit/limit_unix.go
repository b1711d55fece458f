//go:build unix

package filelimit

import "syscall"

func openFiles() int {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return most
	}
	return int(min(limit.Cur, most))
}
