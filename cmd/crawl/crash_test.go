//go:build unix

package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"nuthatch/internal/testsite"
	"nuthatch/segment/warc"
)

var (
	killCount = flag.Int("kills", 12, "how often TestKillAtAnyMoment kills a crawl")
	killPages = flag.Int("kill-pages", 300, "the pages of each of its three sites")
)

// tangle serves three sites of interlinked pages, redirects and dead links, and returns a file of their seeds.
func tangle(t *testing.T, pages int, latency time.Duration) (seeds string, sites []*testsite.Site) {
	var homes []string
	for i := range 3 {
		sites = append(sites, testsite.At(t, fmt.Sprintf("127.0.0.%d:0", i+1)))
		homes = append(homes, sites[i].URL+"/0")
	}
	for i, site := range sites {
		site.Handle("*", func(w http.ResponseWriter, r *http.Request) {
			n, _ := strconv.Atoi(r.URL.Path[1:])
			switch time.Sleep(latency); {
			case n%17 == 16:
				http.NotFound(w, r)
			case n%13 == 12:
				http.Redirect(w, r, strconv.Itoa(n/2), http.StatusFound)
			default:
				random := rand.New(rand.NewPCG(uint64(i), uint64(n)))
				links := []string{fmt.Sprint(sites[random.IntN(3)].URL, "/", random.IntN(pages)), "/logo.png"}
				for child := 5*n + 1; child <= 5*n+5 && child < pages; child++ {
					links = append(links, strconv.Itoa(child))
				}
				fmt.Fprint(w, testsite.HTML(fmt.Sprint("page ", i, " ", n), links...))
			}
		})
	}
	seeds = filepath.Join(t.TempDir(), "seeds.txt")
	if err := os.WriteFile(seeds, []byte(strings.Join(homes, "\n")), 0o666); err != nil {
		t.Fatal(err)
	}
	return seeds, sites
}

// process returns a command that runs the program as a process of its own.
func process(t *testing.T, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Env, cmd.Dir, cmd.Stderr = append(os.Environ(), "GORACE=atexit_sleep_ms=0"), t.TempDir(), new(bytes.Buffer)
	return cmd
}

func crawlProcess(t *testing.T, seeds, dir string, more ...string) *exec.Cmd {
	return process(t, "crawl", append([]string{seeds, "-depth", "6", "-delay", "0", "-host-conns", "4", "-dir", dir}, more...)...)
}

func mustRun(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	if err := cmd.Run(); err != nil {
		t.Fatalf("%v: %v\n%s", cmd.Args, err, cmd.Stderr)
	}
}

// harvest returns a crawl's records, pages and edges, less what may differ between equal crawls.
func harvest(t *testing.T, dir string) string {
	t.Helper()
	var all strings.Builder
	for _, command := range [][]string{{"dump"}, {"export", "pages"}, {"export", "graph"}} {
		var out, errs bytes.Buffer
		if status := run(t.Context(), append([]string{"crawl", "-dir", dir}, command...), nil, &out, &errs); status != 0 {
			t.Fatalf("%v: %s", command, &errs)
		}
		for line := range strings.Lines(out.String()) {
			var kept struct {
				URL, Status, Title, Text string
				Depth                    int
				HTTPStatus               int `json:"http_status"`
			}
			if json.Unmarshal([]byte(line), &kept) == nil {
				line = fmt.Sprintf("%#v\n", kept)
			}
			all.WriteString(line)
		}
	}
	return all.String()
}

func wantHarvest(t *testing.T, dir, want string) {
	t.Helper()
	got := harvest(t, dir)
	for line := range strings.Lines(want) {
		if got != want && !strings.Contains(got, line) {
			t.Fatalf("the crawl lacks %s", line)
		}
	}
	if got != want {
		t.Fatalf("the crawl has %d bytes of records, pages and edges; want %d", len(got), len(want))
	}
}

// wantValidWARC checks the files that have their final name, which is all of them after a run has ended.
func wantValidWARC(t *testing.T, dir string) {
	t.Helper()
	names, _ := filepath.Glob(filepath.Join(dir, "warc", "*.warc.gz"))
	for _, name := range names {
		data, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		reader, err := warc.NewReader(bytes.NewReader(data))
		for err == nil {
			var record warc.Record
			if record, err = reader.Next(); err == nil {
				err = record.Verify()
			}
		}
		if !errors.Is(err, io.EOF) {
			t.Fatalf("%s: %v", name, err)
		}
	}
}

func TestKillAtAnyMoment(t *testing.T) {
	t.Parallel()
	seeds, _ := tangle(t, *killPages, 2*time.Millisecond)
	whole, began := t.TempDir(), time.Now()
	mustRun(t, crawlProcess(t, seeds, whole))
	span, want := time.Since(began)/2, harvest(t, whole)
	random := rand.New(rand.NewPCG(1, 2))
	for kills, crawls := 0, 1; kills < *killCount; crawls++ {
		dir := t.TempDir()
		for done := false; !done; {
			cmd := crawlProcess(t, seeds, dir)
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			timer := time.AfterFunc(time.Duration(random.Float64()*float64(span)), func() { _ = cmd.Process.Kill() })
			if kills >= *killCount {
				timer.Stop()
			}
			err := cmd.Wait()
			if done = err == nil; cmd.ProcessState.ExitCode() == -1 {
				kills++
			} else if err != nil {
				t.Fatalf("after %d kills: %v\n%s", kills, err, cmd.Stderr)
			}
			timer.Stop()
			wantValidWARC(t, dir)
		}
		wantHarvest(t, dir, want)
		if open, _ := filepath.Glob(filepath.Join(dir, "*", "*.open")); len(open) > 0 {
			t.Fatalf("left open: %v", open)
		}
		t.Logf("crawl %d is whole, after %d kills in all", crawls, kills)
	}
}

// A limit on the size of files makes writes fail part way, as a full disk does.
func TestFailedWritesAndFewDescriptorsLoseNothing(t *testing.T) {
	t.Parallel()
	seeds, _ := tangle(t, 200, 0)
	whole, dir := t.TempDir(), t.TempDir()
	mustRun(t, crawlProcess(t, seeds, whole))
	limited := func(limit string) *exec.Cmd {
		return process(t, "sh", append([]string{"-c", "ulimit " + limit + ` && exec "$@"`, "sh"}, crawlProcess(t, seeds, dir, "-host-conns", "64").Args...)...)
	}
	for _, blocks := range []string{"1", "100", "300", "400"} {
		cmd := limited("-f " + blocks)
		if _ = cmd.Run(); cmd.ProcessState.ExitCode() != exitFailed || !strings.Contains(fmt.Sprint(cmd.Stderr), "too large") {
			t.Fatalf("with files of %s blocks: %v\n%s", blocks, cmd.ProcessState, cmd.Stderr)
		}
		wantValidWARC(t, dir)
	}
	mustRun(t, limited("-n 64"))
	wantHarvest(t, dir, harvest(t, whole))
}

// signalOnRequest starts a crawl of a site whose page /hang, when first asked for, runs act and never answers.
func signalOnRequest(t *testing.T, act func(*os.Process), flags ...string) (cmd *exec.Cmd, site *testsite.Site, dir string) {
	site, dir = testsite.New(t), t.TempDir()
	site.Page("/", "/hang")
	cmd = crawlProcess(t, site.URL, dir, flags...)
	started := make(chan *os.Process, 1)
	site.Handle("/hang", func(_ http.ResponseWriter, r *http.Request) {
		site.Page("/hang")
		act(<-started)
		<-r.Context().Done()
	})
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	started <- cmd.Process
	return cmd, site, dir
}

func TestSignalsStopCleanly(t *testing.T) {
	t.Parallel()
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		cmd, site, dir := signalOnRequest(t, func(p *os.Process) {
			for range 200 { // as timeout(1) does it twice
				_ = p.Signal(signal)
			}
		})
		if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != exitInterrupted || !strings.Contains(fmt.Sprint(cmd.Stderr), "fetched 1 page") {
			t.Errorf("%v gave %v\n%s", signal, cmd.ProcessState, cmd.Stderr)
		}
		if mustRun(t, crawlProcess(t, site.URL, dir)); site.Hits("/") != 1 || site.Hits("/hang") != 2 {
			t.Errorf("asked for %v", site.Paths(0))
		}
	}
}

func TestSleepIsNotBlamedOnTheSite(t *testing.T) {
	t.Parallel()
	cmd, _, dir := signalOnRequest(t, func(p *os.Process) {
		_ = p.Signal(syscall.SIGSTOP)
		time.Sleep(2500 * time.Millisecond)
		_ = p.Signal(syscall.SIGCONT)
	}, "-timeout", "2s", "-D", "tries=1")
	if err := cmd.Wait(); err != nil || strings.Count(harvest(t, dir), `Status:"fetched"`) != 2 {
		t.Errorf("%v\n%s", err, cmd.Stderr)
	}
}
