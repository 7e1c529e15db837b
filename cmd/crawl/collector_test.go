package main

import (
	"math"
	"runtime/debug"
	"testing"
)

func TestBallastLeavesTheMemoryLimitToTheCrawl(t *testing.T) {
	t.Setenv("GOGC", "")
	defer debug.SetGCPercent(debug.SetGCPercent(100))
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(-1))
	const someLimit, noLimit = 8 << 30, math.MaxInt64
	for given, want := range map[int64]int64{someLimit: someLimit + ballastSize, noLimit: noLimit} {
		debug.SetMemoryLimit(given)
		tuneCollector()
		if got := debug.SetMemoryLimit(-1); got != want {
			t.Errorf("a limit of %d became %d; want %d", given, got, want)
		}
	}
}
