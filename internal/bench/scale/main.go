//go:build linux

// Command scale measures how a crawl binary's costs grow with its database, its crawl and its rules.
//
//	../shared/offline go run ./internal/bench/scale ./crawl [small] [check] [database] [long]
package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

type bench struct {
	binary, dir string
	sizes       string
	sites       int
	scatter     bool
	keep        string
}

func main() {
	var b bench
	flag.StringVar(&b.sizes, "sizes", "50000,5000000,10000000,50000000", "URLs in the databases that a round is timed in")
	flag.IntVar(&b.sites, "sites", 10_000, "sites, of 200 pages each, in the long crawl")
	flag.BoolVar(&b.scatter, "scatter", false, "grow the round's own sites, and not the number of others, so that its links fall all over the database")
	flag.StringVar(&b.keep, "keep", "", "where to leave the long crawl's directory")
	flag.Parse()
	if err := b.run(flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func (b *bench) run(args []string) (err error) {
	if len(args) == 0 {
		return errors.New("name the crawl binary")
	}
	if b.binary, err = filepath.Abs(args[0]); err != nil {
		return err
	}
	for _, part := range []struct {
		name string
		run  func() error
	}{{"small", b.small}, {"check", b.check}, {"database", b.database}, {"long", b.long}} {
		if len(args) > 1 && !slices.Contains(args[1:], part.name) {
			continue
		}
		if b.dir, err = os.MkdirTemp("", "scale-"); err != nil {
			return err
		}
		if err := errors.Join(part.run(), os.RemoveAll(b.dir)); err != nil {
			return fmt.Errorf("%s: %w", part.name, err)
		}
	}
	return nil
}

// cost is what one run of the binary took.
type cost struct {
	wall, cpu time.Duration
	heaps     []int // MB at the end of each collection's marking, garbage included
}

func (c cost) String() string {
	return fmt.Sprintf("%v, %v of CPU, heap up to %d MB", c.wall.Round(time.Millisecond), c.cpu.Round(time.Millisecond), slices.Max(append(c.heaps, 0)))
}

var heapSizes = regexp.MustCompile(`\d+->(\d+)->\d+ MB`)

func (b *bench) measure(stdin string, during func(), args ...string) (cost, error) {
	cmd, stderr := exec.Command(b.binary, args...), new(bytes.Buffer)
	cmd.Dir, cmd.Stderr, cmd.Env = b.dir, stderr, append(os.Environ(), "GODEBUG=gctrace=1")
	if stdin != "" {
		file, err := os.Open(filepath.Join(b.dir, stdin))
		if err != nil {
			return cost{}, err
		}
		defer file.Close()
		cmd.Stdin = file
	}
	began := time.Now()
	if err := cmd.Start(); err != nil {
		return cost{}, err
	}
	if during != nil {
		go during()
	}
	if err := cmd.Wait(); err != nil {
		return cost{}, fmt.Errorf("%v: %w\n%s", args, err, stderr.Bytes()[max(0, stderr.Len()-2000):])
	}
	c := cost{wall: time.Since(began), cpu: cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()}
	for _, match := range heapSizes.FindAllSubmatch(stderr.Bytes(), -1) {
		size, _ := strconv.Atoi(string(match[1]))
		c.heaps = append(c.heaps, size)
	}
	return c, nil
}

// median runs a command several times, with "{}" standing for the run's number, and returns the middle one by a measure.
func (b *bench) median(runs int, by func(cost) time.Duration, args ...string) (cost, error) {
	costs := make([]cost, runs)
	for i := range costs {
		var err error
		if costs[i], err = b.measure("", nil, strings.Split(strings.ReplaceAll(strings.Join(args, "\x00"), "{}", strconv.Itoa(i)), "\x00")...); err != nil {
			return cost{}, err
		}
	}
	slices.SortFunc(costs, func(a, b cost) int { return int(by(a) - by(b)) })
	return costs[runs/2], nil
}

func wall(c cost) time.Duration { return c.wall }
func cpu(c cost) time.Duration  { return c.cpu }

func (b *bench) small() error {
	_, stop, err := serve(shape{sites: 1, pages: 1})
	if err != nil {
		return err
	}
	defer stop()
	c, err := b.median(9, wall, pageURL(0, 0), "-delay", "0", "-dir", "{}")
	fmt.Println("a crawl of one page:", c)
	return err
}

func (b *bench) check() error {
	const sites, pages, rules = 1000, 1000, 1000
	var filter strings.Builder
	for i := range rules - 1 {
		fmt.Fprintf(&filter, []string{"-/section%d/\n", "-^https?://([a-z0-9-]+\\.)*site%d\\.example/\n", "-[?&]param%d=\n", "-(?i)/articles/%d\\.html?$\n"}[i%4], i)
	}
	if err := errors.Join(os.WriteFile(filepath.Join(b.dir, "regex-urlfilter.txt"), []byte(filter.String()+"+.\n"), 0o666),
		writeURLs(filepath.Join(b.dir, "urls"), shape{sites: sites, pages: pages})); err != nil {
		return err
	}
	c, err := b.measure("urls", nil, "check")
	fmt.Printf("check with %d rules: %.0f URLs a second (%v)\n", rules, sites*pages/c.wall.Seconds(), c)
	return err
}

// database times the same round, ten pages on each of a thousand sites, in databases of which all is due.
func (b *bench) database() error {
	const sites, leastPages = 1000, 50
	var smallest cost
	if err := writeURLs(filepath.Join(b.dir, "one"), shape{sites: 1, pages: 1}); err != nil {
		return err
	}
	for size := range strings.SplitSeq(b.sizes, ",") {
		urls, err := strconv.Atoi(size)
		known := shape{sites: sites, pages: leastPages, others: (urls - sites*leastPages) / otherPages}
		if b.scatter {
			known = shape{sites: sites, pages: urls / sites}
		}
		if err == nil {
			err = errors.Join(writeURLs(filepath.Join(b.dir, "urls"), known), os.RemoveAll(filepath.Join(b.dir, "crawl-data")))
		}
		if err != nil {
			return err
		}
		inject, err := b.measure("", nil, "inject", "urls", "-depth", "1")
		if err != nil {
			return err
		}
		_, stop, err := serve(known)
		if err != nil {
			return err
		}
		round, err1 := b.median(3, cpu, "one", "-depth", "1", "-delay", "0", "-topN", "10000", "-D", "max_per_host=10")
		stop()
		stats, err2 := b.median(5, wall, "stats")
		why, err3 := b.median(5, wall, "why", pageURL(7, 7))
		if err := errors.Join(err1, err2, err3); err != nil {
			return err
		}
		if smallest.cpu == 0 {
			smallest = round
		}
		fmt.Printf("%d URLs\n  inject: %.0f a second (%v)\n  round: %.2f times the CPU of the first (%v)\n  stats: %v\n  why: %v\n",
			urls, float64(urls)/inject.wall.Seconds(), inject, float64(round.cpu)/float64(smallest.cpu), round, stats.wall, why.wall)
	}
	return nil
}
