package hadoop

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"nuthatch/internal/proptest"
	"nuthatch/mapreduce"
	"nuthatch/storage"
	"nuthatch/storage/remote"
)

// The test binary is also the program that runs tasks, and a driver to be killed.
func TestMain(m *testing.M) {
	ctx := context.Background()
	var err error
	switch {
	case len(os.Args) == 4 && os.Args[1] == "task":
		err = RunTask(ctx, os.Args[2], os.Args[3], build, os.Stdin, os.Stdout, os.Stderr)
	case len(os.Args) == 3 && os.Args[1] == "drive":
		_, err = (&Engine{Tag: os.Args[2]}).Run(ctx, trial{MapOnly: true, Fault: "hang", Dir: os.Args[2]}.job())
	default:
		proptest.RunSeeded(m)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// trial is the settings of a job whose products show all that an engine must keep:
// the partition, order and grouping of awkward keys.
type trial struct {
	MapOnly, Combine bool
	Fault            string // "fail", "die" or "hang"; or "none", to write to Dir once
	Dir              string // where a hanging task shows that it is alive
}

func build(_ context.Context, spec mapreduce.Spec) (mapreduce.Runnable, error) {
	var tr trial
	err := json.Unmarshal(spec.Settings, &tr)
	return tr.job(), err
}

func keys(splits ...string) mapreduce.Input[string] {
	pieces := []string{"\x00", "\t", "\n", "\r", " ", "!", "\"", "a", "}", "~", "\x7f", "é", "\xff", `\N`}
	return mapreduce.Input[string]{
		Splits: func(context.Context) ([]string, error) { return splits, nil },
		Read: func(_ *mapreduce.Task, split string, yield func(string) error) error {
			random := rand.New(rand.NewPCG(uint64(len(split)), 0))
			err := errors.Join(yield(split), yield(strings.Repeat("long", 20_000)))
			for i := 0; i < 300 && err == nil; i++ {
				key := ""
				for range random.IntN(4) {
					key += pieces[random.IntN(len(pieces))]
				}
				err = yield(key)
			}
			return err
		},
	}
}

func (tr trial) job() mapreduce.Runnable {
	settings, _ := json.Marshal(tr)
	spec := mapreduce.Spec{Name: "trial", Settings: settings}
	out := mapreduce.Collect(mapreduce.String, new([]string))
	if tr.MapOnly {
		return mapreduce.MapJob[string, string]{
			Spec: spec, Inputs: []mapreduce.Input[string]{keys("only")}, Output: out,
			Map: func(t *mapreduce.Task, emit func(string)) (func(string) error, error) {
				return func(key string) error { emit(key); return nil }, tr.misbehave(t)
			},
		}
	}
	head := func(key string) byte { return (key + "\x00")[0] }
	job := mapreduce.Job[string, string, string, string]{
		Spec: spec, Inputs: []mapreduce.Input[string]{keys("", "a\tb\r\n\xff"), keys("third")}, Output: out,
		Map: func(t *mapreduce.Task, emit func(string, string)) (func(string) error, error) {
			t.Cleanup(func() error { return tr.misbehave(t) })
			for i := range 150 { // more than Hadoop allows
				t.Counter(fmt.Sprintf("host, %d\n", i)).Add(1)
			}
			return func(key string) error {
				t.Counter("keys").Add(1)
				emit(key, strings.Repeat("\n", len(key)%3))
				return nil
			}, mapreduce.Produce(t, "mapper", "<é>")
		},
		Key: mapreduce.String, Value: mapreduce.String, Reducers: 12,
		Partition: func(key string) int { return int(head(key)) % 12 },
		SameGroup: func(a, b string) bool { return head(a) == head(b) },
		Reduce: func(t *mapreduce.Task, emit func(string)) (func(string, iter.Seq[string]) error, error) {
			t.Cleanup(func() error { return tr.misbehave(t) })
			return func(key string, values iter.Seq[string]) error {
				var all strings.Builder
				for v := range values {
					all.WriteString(v)
				}
				t.Counter("groups").Add(1)
				emit(key + all.String())
				return nil
			}, nil
		},
	}
	if tr.Combine {
		job.Combine = func(a, b string) string { return a + b }
	}
	return job
}

func (tr trial) misbehave(t *mapreduce.Task) error {
	switch {
	case tr.Fault == "fail" && t.Number == 9:
		return errors.New("the disk is on fire")
	case tr.Fault == "die" && t.Number == 1 && strings.HasSuffix(os.Getenv(attemptVariable), "_0"):
		self, _ := os.FindProcess(os.Getpid())
		return self.Kill()
	case tr.Fault == "none":
		fs, err := remote.Open(t.Context(), tr.Dir)
		if err != nil {
			return err
		}
		defer fs.Close()
		return storage.WriteFile(t.Context(), fs, "token", []byte(os.Getenv("HADOOP_TOKEN_FILE_LOCATION")))
	case tr.Fault == "hang":
		fs, err := remote.Open(t.Context(), tr.Dir)
		for ; err == nil; time.Sleep(200 * time.Millisecond) {
			err = storage.WriteFile(t.Context(), fs, "alive", []byte(time.Now().String()))
		}
		return err
	}
	return nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantSameAsLocal(t *testing.T, tr trial, got mapreduce.Result) {
	t.Helper()
	want, err := mapreduce.Local{}.Run(t.Context(), tr.job())
	must(t, err)
	if len(want.Products) == 0 || !reflect.DeepEqual(got, want) {
		t.Errorf("%+v: got\n%.2000s\nwant\n%.2000s", tr, fmt.Sprint(got), fmt.Sprint(want))
	}
}
