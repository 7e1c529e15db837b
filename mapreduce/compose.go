package mapreduce

import (
	"context"
	"strconv"
)

// Into feeds a job's records to next's mapper, in the same task, and commits
// through next's Output. next.Inputs is ignored.
func Into[In, Out any](next MapJob[In, Out]) Output[In] {
	return Output[In]{Open: next.open, Commit: next.Output.Commit}
}

// Numbers is the input that gives a task to each number from first up to end.
func Numbers(first, end int) Input[int] {
	return Input[int]{
		Splits: func(context.Context) (splits []string, _ error) {
			for n := first; n < end; n++ {
				splits = append(splits, strconv.Itoa(n))
			}
			return splits, nil
		},
		Read: func(_ *Task, split string, yield func(int) error) error {
			n, err := strconv.Atoi(split)
			if err != nil {
				return err
			}
			return yield(n)
		},
	}
}

// Convert passes each record of an input through f.
func Convert[A, B any](in Input[A], f func(A) B) Input[B] {
	return Input[B]{
		Splits: in.Splits,
		Read: func(t *Task, split string, yield func(B) error) error {
			return in.Read(t, split, func(a A) error { return yield(f(a)) })
		},
	}
}

// Collect sets *into to a job's records, in task order, when the job commits.
// They travel as products, so it suits only results that fit in memory.
func Collect[T any](codec Codec[T], into *[]T) Output[T] {
	const kind = "records"
	return Output[T]{
		Open: func(t *Task) (func(T) error, error) {
			var encoded [][]byte
			t.Cleanup(func() error {
				if len(encoded) == 0 {
					return nil
				}
				return Produce(t, kind, encoded)
			})
			return func(record T) error {
				encoded = append(encoded, codec.Append(nil, record))
				return nil
			}, nil
		},
		Commit: func(_ context.Context, products []Product) error {
			tasks, err := Products[[][]byte](products, kind)
			if err != nil {
				return err
			}
			var records []T
			for _, encoded := range tasks {
				for _, data := range encoded {
					record, err := codec.Decode(data)
					if err != nil {
						return err
					}
					records = append(records, record)
				}
			}
			*into = records
			return nil
		},
	}
}
