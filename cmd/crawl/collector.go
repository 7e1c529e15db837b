package main

import (
	"math"
	"os"
	"runtime/debug"
)

const ballastSize = 48 << 20

// tuneCollector spares a small heap constant collection, and keeps a large one nearer to what is live.
// The caller keeps the ballast alive. Nothing writes to it, so it takes no memory, and none of the user's GOMEMLIMIT.
// The user's own GOGC wins.
func tuneCollector() (ballast []byte) {
	if os.Getenv("GOGC") != "" {
		return nil
	}
	debug.SetGCPercent(60)
	limit := debug.SetMemoryLimit(-1)
	debug.SetMemoryLimit(min(limit, math.MaxInt64-ballastSize) + ballastSize)
	return make([]byte, ballastSize)
}
