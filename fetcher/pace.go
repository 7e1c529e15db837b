package fetcher

import (
	"time"

	"nuthatch/conf"
)

const (
	longestGap = 30 * time.Second
	// strainFactor is how much gap each unit of time adds that a server takes beyond its usual.
	strainFactor = 4
	// A server that usually takes longer than slowestUsual counts as strained by the difference.
	slowestUsual = 100 * time.Millisecond
	// A refusal makes the gap at least refusedGap.
	refusedGap = 500 * time.Millisecond
)

// pace finds a server's gap for -delay auto: as long as an answer takes, and more if that is longer than usual, as it is when
// requests queue up there. Bad news counts at once, and good news by degrees. A nil pace gives no gap.
type pace struct {
	recent time.Duration // follows the time of an answer up at once, and down by halves
	mean   time.Duration
	usual  time.Duration // the lowest that the mean has been
	// floor is raised by a refusal, and sinks slowly: a rate limit shows no strain until it is met again.
	floor   time.Duration
	answers int
}

func (p *pace) answered(took time.Duration) {
	const meanOver, floorLasts = 16, 32 // answers
	if p == nil {
		return
	}
	p.answers++
	p.recent = max(took, (p.recent+took)/2)
	p.mean += (took - p.mean) / time.Duration(min(p.answers, meanOver))
	if p.answers <= meanOver/2 || p.mean < p.usual {
		p.usual = p.mean
	}
	p.floor -= p.floor / floorLasts
}

func (p *pace) refused() {
	if p != nil {
		p.floor = max(2*p.gap(), refusedGap)
	}
}

func (p *pace) gap() time.Duration {
	if p == nil {
		return 0
	}
	strain := max(p.recent-min(p.usual, slowestUsual), 0)
	gap := max(p.recent, conf.DelayAuto.Least()) + strainFactor*strain
	return min(max(gap, p.floor), longestGap)
}
