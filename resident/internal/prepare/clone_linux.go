package prepare

import "errors"

// clone fails, since Linux clones only single files. See copyFile.
func clone(_, _ string) error { return errors.ErrUnsupported }
