// Package helm holds the Helm chart, and the test that renders it.
package helm
