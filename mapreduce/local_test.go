package mapreduce_test

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"nuthatch/internal/proptest"
	"nuthatch/mapreduce"
)

func TestMain(m *testing.M) { proptest.RunSeeded(m) }

// slicesInput has one split for each slice.
func slicesInput[T any](splits ...[]T) mapreduce.Input[T] {
	return mapreduce.Input[T]{
		Splits: func(context.Context) (names []string, _ error) {
			for i := range splits {
				names = append(names, strconv.Itoa(i))
			}
			return names, nil
		},
		Read: func(_ *mapreduce.Task, split string, yield func(T) error) error {
			i, _ := strconv.Atoi(split)
			for _, record := range splits[i] {
				if err := yield(record); err != nil {
					return err
				}
			}
			return nil
		},
	}
}

type countJob = mapreduce.Job[string, string, uint64, string]

// wordCount emits "word=count".
func wordCount(out mapreduce.Output[string], splits ...[]string) countJob {
	return countJob{
		Spec:   mapreduce.Spec{Name: "count"},
		Inputs: []mapreduce.Input[string]{slicesInput(splits...)},
		Map: func(t *mapreduce.Task, emit func(string, uint64)) (func(string) error, error) {
			words := t.Counter("words")
			return func(word string) error { words.Add(1); emit(word, 1); return nil }, nil
		},
		Key: mapreduce.String, Value: mapreduce.Uint64,
		Reduce: func(_ *mapreduce.Task, emit func(string)) (func(string, iter.Seq[uint64]) error, error) {
			return func(word string, counts iter.Seq[uint64]) error {
				var sum uint64
				for n := range counts {
					sum += n
				}
				emit(fmt.Sprintf("%s=%d", word, sum))
				return nil
			}, nil
		},
		Output: out,
	}
}

func add(a, b uint64) uint64 { return a + b }

func TestSameAsNaive(t *testing.T) {
	// Pieces that make keys share long prefixes, end inside a word, and end in zeros.
	pieces := []string{"\x00", "a", "b", "\xff", "1234567", "\x00\x00\x00\x00\x00\x00\x00\x00", strings.Repeat("http://a.test/", 10)}
	key := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 4), func(p []string) string { return strings.Join(p, "") })
	split := rapid.OneOf(rapid.SliceOf(key), rapid.SliceOfN(key, 60, 200))
	head := func(key string) string { return key[:min(len(key), 2)] }
	temp := t.TempDir()

	rapid.Check(t, func(t *rapid.T) {
		inputs := rapid.SliceOfN(rapid.SliceOfN(split, 0, 3), 0, 3).Draw(t, "inputs")
		engine := mapreduce.Local{
			Workers:    rapid.IntRange(1, 4).Draw(t, "workers"),
			SortMemory: rapid.SampledFrom([]int64{1, 2000, 20000, 0}).Draw(t, "memory"),
			TempDir:    temp,
		}
		var got []string
		job := wordCount(mapreduce.Collect(mapreduce.String, &got))
		job.Inputs, job.Reducers = nil, rapid.SampledFrom([]int{1, 2, 5, 700}).Draw(t, "reducers")
		if rapid.Bool().Draw(t, "combine") {
			job.Combine = add
		}
		group := func(key string) string { return key }
		if rapid.Bool().Draw(t, "partition") {
			job.Partition = func(key string) int { return int((head(key) + "x")[0]) * 31 % job.Reducers }
			if rapid.Bool().Draw(t, "group") {
				group, job.SameGroup = head, func(a, b string) bool { return head(a) == head(b) }
			}
		}

		partitions, words := map[int][]string{}, 0
		for _, splits := range inputs {
			job.Inputs = append(job.Inputs, slicesInput(splits...))
			for _, word := range slices.Concat(splits...) {
				p := 0
				if job.Partition != nil {
					p = job.Partition(word)
				}
				partitions[p], words = append(partitions[p], word), words+1
			}
		}
		var want []string
		for _, p := range slices.Sorted(maps.Keys(partitions)) {
			for rest := slices.Sorted(slices.Values(partitions[p])); len(rest) > 0; {
				n := 1
				for n < len(rest) && group(rest[n]) == group(rest[0]) {
					n++
				}
				want, rest = append(want, fmt.Sprintf("%s=%d", rest[0], n)), rest[n:]
			}
		}

		result, err := engine.Run(context.Background(), job)
		if err != nil {
			t.Fatal(err)
		}
		if job.Partition == nil && job.Reducers > 1 { // The hash is the engine's own business.
			slices.Sort(got)
			slices.Sort(want)
		}
		if !slices.Equal(got, want) || result.Counters["words"] != int64(words) {
			t.Fatalf("got %q of %d words; want %q of %d", got, result.Counters["words"], want, words)
		}
		if left, _ := os.ReadDir(temp); len(left) > 0 {
			t.Fatalf("left behind: %v", left)
		}
	})
}
