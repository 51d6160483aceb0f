//go:build tools

package main

// Keeps franz-go in go.mod, so that its own tests can be built from here.
import _ "github.com/twmb/franz-go/pkg/kgo"
