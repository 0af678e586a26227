package policy

import "errors"

// ErrNotAdmin refuses someone what only the named admins may have.
var ErrNotAdmin = errors.New("not one of the admins")
