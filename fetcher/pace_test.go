package fetcher

import (
	"testing"
	"time"
)

func TestPace(t *testing.T) {
	const ms, refusal = time.Millisecond, -1
	type answers struct {
		times int
		took  time.Duration
	}
	for _, tc := range []struct {
		name        string
		history     []answers
		least, most time.Duration
	}{
		{"a quick server gets the least gap", []answers{{20, 5 * ms}}, 100 * ms, 100 * ms},
		{"a steady one is not strained", []answers{{20, 90 * ms}}, 100 * ms, 100 * ms},
		{"a slow one gets more than it takes", []answers{{20, 500 * ms}}, time.Second, 3 * time.Second},
		{"one slow answer counts at once", []answers{{20, 20 * ms}, {1, 200 * ms}}, 900 * ms, time.Second},
		{"strain does not become the usual", []answers{{20, 10 * ms}, {500, 80 * ms}}, 300 * ms, 400 * ms},
		{"the gap comes down by degrees", []answers{{20, 20 * ms}, {1, 200 * ms}, {1, 20 * ms}}, 400 * ms, 500 * ms},
		{"and all the way", []answers{{20, 20 * ms}, {1, 200 * ms}, {10, 20 * ms}}, 100 * ms, 105 * ms},
		{"refusals double it", []answers{{20, 5 * ms}, {3, refusal}}, 2 * time.Second, 2 * time.Second},
		{"a refusal is long remembered", []answers{{1, refusal}, {10, 5 * ms}}, 300 * ms, 400 * ms},
		{"there is a longest gap", []answers{{99, refusal}}, longestGap, longestGap},
	} {
		p := new(pace)
		for _, a := range tc.history {
			for range a.times {
				if a.took == refusal {
					p.refused()
				} else {
					p.answered(a.took)
				}
			}
		}
		if gap := p.gap(); gap < tc.least || gap > tc.most {
			t.Errorf("%s: the gap is %v; want %v to %v", tc.name, gap, tc.least, tc.most)
		}
	}
}
