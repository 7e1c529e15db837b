package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// echoTime is how long a repeated signal counts as the same one: timeout(1) signals its child, and then the child's group.
const echoTime = 200 * time.Millisecond

// untilSignal returns a context that the first signal cancels. A second ends the process at once.
func untilSignal() context.Context {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, func() { time.AfterFunc(echoTime, stop) })
	return ctx
}
