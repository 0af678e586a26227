// Package e2e holds the tests that drive the built program, against real
// Postgres and local stand-ins for Slack, Discord, models, weather and search.
package e2e
