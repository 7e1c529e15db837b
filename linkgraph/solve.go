package linkgraph

import (
	"errors"
	"math"

	"nuthatch/crawldir"
	"nuthatch/mapreduce"
	"nuthatch/storage"
)

// With dead ends spread evenly, PageRank is in proportion to the scores that solve
//
//	score(n) = 1 + damping × Σ score(s) / outDegree(s), over the sources s that link to n.
//
// Dead ends appear on the left only. So sweeps visit just the sources, and one last pass scores the rest.
const (
	damping = 0.85
	// Sweeps end when one changes the scores by less than this part of their sum. That leaves an error of about 1e-6 (L1) at most.
	tolerance = 1e-7

	solveName    = "rank-solve"
	scoresFiles  = "scores"
	totalProduct = "total"
	countSweeps  = "sweeps"

	bytesPerSource, bytesPerEdge = 32, 4
)

// slabSize returns how many sources can be ranked in one task.
func slabSize(memory int64) int { return int(min(max(memory/bytesPerSource, 1), math.MaxInt32)) }

type solveParams struct {
	Folder  string
	Rows    []string // by shard
	Sources []int    // by shard
	Edges   int64
	Memory  int64
}

// solveJob ranks, in one task, a graph whose sources fit in memory. Its edges need not.
func solveJob(dir *crawldir.Dir, p solveParams) mapreduce.MapJob[int, struct{}] {
	return mapreduce.MapJob[int, struct{}]{
		Spec:   crawldir.Spec(dir, solveName, p),
		Inputs: []mapreduce.Input[int]{mapreduce.Numbers(0, 1)},
		Map: func(t *mapreduce.Task, _ func(struct{})) (func(int) error, error) {
			return func(int) error {
				s := &solver{solveParams: p, task: t, fs: dir.FS}
				err := s.load()
				for done := len(s.sources) == 0; err == nil && !done; t.Counter(countSweeps).Add(1) {
					done, err = s.sweep()
				}
				if err != nil {
					return err
				}
				return s.write()
			}, nil
		},
	}
}

type source struct {
	score     float64
	outDegree uint32
	inner     uint32 // how many of its edges lead to other sources
}

// heldRow is a source whose inlinks are the next so many of solver.inlinks.
type heldRow struct{ self, count uint32 }

type solver struct {
	solveParams
	task *mapreduce.Task
	fs   storage.FS

	base    []uint32 // the number of each shard's first source
	sources []source
	shares  []float64 // score / outDegree; apart from the rest, as it is read at random

	held    []heldRow // nil if the edges do not fit, and are read again for each sweep
	inlinks []uint32
}

// eachRow reads a shard's rows, each with the numbers of the sources that link to it.
func (s *solver) eachRow(shard int, sourcesOnly bool, take func(r *row, inlinks []uint32) error) error {
	if s.Rows[shard] == "" {
		return nil
	}
	var inlinks []uint32
	var current row
	return mapreduce.ReadRecords(s.task.Context(), s.fs, s.Rows[shard], rowCodec(), func(r row) error {
		if sourcesOnly && r.outDegree == 0 {
			return nil
		}
		current, inlinks = r, inlinks[:0]
		current.eachRun(func(from run) { inlinks = from.appendTo(inlinks, s.base[from.slab]) })
		return take(&current, inlinks)
	})
}

func (s *solver) readSources(take func(self uint32, outDegree int, inlinks []uint32)) (err error) {
	for shard := 0; err == nil && shard < len(s.Rows); shard++ {
		err = s.eachRow(shard, true, func(r *row, inlinks []uint32) error {
			take(s.base[r.self.slab]+uint32(r.self.offset), r.outDegree, inlinks)
			return nil
		})
	}
	return err
}

func (s *solver) load() error {
	total := 0
	for _, count := range s.Sources {
		s.base, total = append(s.base, uint32(total)), total+count
	}
	s.sources, s.shares = make([]source, total), make([]float64, total)
	if int64(total)*bytesPerSource+s.Edges*bytesPerEdge <= s.Memory {
		s.held, s.inlinks = make([]heldRow, 0, total), make([]uint32, 0, s.Edges)
	}
	return s.readSources(func(self uint32, outDegree int, inlinks []uint32) {
		s.sources[self].outDegree = uint32(outDegree)
		s.set(self, 1)
		for _, from := range inlinks {
			s.sources[from].inner++
		}
		if s.held != nil {
			s.held, s.inlinks = append(s.held, heldRow{self, uint32(len(inlinks))}), append(s.inlinks, inlinks...)
		}
	})
}

func (s *solver) set(self uint32, score float64) {
	s.sources[self].score, s.shares[self] = score, score/float64(s.sources[self].outDegree)
}

func (s *solver) scoreOf(inlinks []uint32) float64 {
	var received float64
	for _, from := range inlinks {
		received += s.shares[from]
	}
	return 1 + damping*received
}

// sweep updates each source in place (Gauss-Seidel), and reports whether the scores have settled.
func (s *solver) sweep() (settled bool, err error) {
	var change, total float64
	update := func(self uint32, _ int, inlinks []uint32) {
		score := s.scoreOf(inlinks)
		change, total = change+math.Abs(score-s.sources[self].score), total+score
		s.set(self, score)
	}
	if s.held == nil {
		err = s.readSources(update)
	}
	inlinks := s.inlinks
	for _, r := range s.held {
		update(r.self, 0, inlinks[:r.count])
		inlinks = inlinks[r.count:]
	}
	s.balance()
	return change <= tolerance*total, errors.Join(err, s.task.Context().Err())
}

// balance scales the scores so that the sources lose as much as they are given, 1 each.
// That holds for the solution, and of all errors it is the slowest to fade by itself.
func (s *solver) balance() {
	var lost float64
	for i, from := range s.sources {
		lost += from.score - damping*s.shares[i]*float64(from.inner)
	}
	scale := float64(len(s.sources)) / lost
	for i := range s.sources {
		s.sources[i].score *= scale
		s.shares[i] *= scale
	}
}

// write stores every node's score, in the order of the nodes.
func (s *solver) write() error {
	var total float64
	for shard := range s.Rows {
		write, err := mapreduce.WriteRecords(s.task, s.fs, shardFile(s.Folder, scoresFiles, shard), scoreCodec())
		if err == nil {
			err = s.eachRow(shard, false, func(r *row, inlinks []uint32) error {
				if !r.linked() {
					return write(0)
				}
				score := s.scoreOf(inlinks)
				total += score
				return write(score)
			})
		}
		if err != nil {
			return err
		}
	}
	return mapreduce.Produce(s.task, totalProduct, total)
}
