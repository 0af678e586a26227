package follow

import (
	"context"
	"errors"
)

func readFolder(context.Context, Spec, Options, *tally) error     { return errors.ErrUnsupported }
func readRepository(context.Context, Spec, Options, *tally) error { return errors.ErrUnsupported }
func readWebsite(context.Context, Spec, Options, *tally) error    { return errors.ErrUnsupported }
