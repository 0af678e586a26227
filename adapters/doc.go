// Package adapters holds one sub-package for each place where the bot answers,
// and the tests of what the chat services must have in common.
package adapters
