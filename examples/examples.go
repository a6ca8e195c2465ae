// Package examples holds the example projects, so that the demo can run one. It imports nothing else from pinhop.
package examples

import "embed"

// Files has a folder for each project.
//
//go:embed rolling-update
var Files embed.FS
