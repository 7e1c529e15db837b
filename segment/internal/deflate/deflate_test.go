package deflate

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	fast "github.com/klauspost/compress/gzip"
	"pgregory.net/rapid"

	"nuthatch/internal/proptest"
)

func TestMain(m *testing.M) { proptest.RunSeeded(m) }

// gunzip reads one member with the standard library, which checks its sum and size.
func gunzip(member []byte) ([]byte, error) {
	source := bytes.NewReader(member)
	reader, err := gzip.NewReader(source)
	if err != nil {
		return nil, err
	}
	reader.Multistream(false)
	content, err := io.ReadAll(reader)
	if err == nil && source.Len() > 0 {
		err = fmt.Errorf("%d bytes follow the member", source.Len())
	}
	return content, err
}

// made returns noise over an alphabet of some size, in which stretches come again from up to two windows back.
func made(seed uint64, size, alphabet, longestCopy int) []byte {
	random := rand.New(rand.NewPCG(seed, 0))
	var data []byte
	for len(data) < size {
		for range random.IntN(20) + 1 {
			data = append(data, byte(seed)+byte(random.IntN(random.IntN(alphabet)+1)))
		}
		back := 1 + random.IntN(min(len(data), 1<<random.IntN(17)))
		for range random.IntN(longestCopy + 1) {
			data = append(data, data[len(data)-back])
		}
	}
	return data[:size]
}

func TestAnyMembersComeBackFromTheStandardLibrary(t *testing.T) {
	sizes := rapid.OneOf(rapid.IntRange(0, 40), rapid.IntRange(blockSize-20, blockSize+20), rapid.IntRange(0, 3*blockSize))
	rapid.Check(t, func(t *rapid.T) {
		e := new(Encoder)
		for range 6 {
			content := made(rapid.Uint64().Draw(t, "seed"), sizes.Draw(t, "size"),
				rapid.SampledFrom([]int{1, 4, 60, 256, 4096}).Draw(t, "alphabet"), rapid.SampledFrom([]int{0, 12, 600}).Draw(t, "copy"))
			cut := rapid.IntRange(0, len(content)).Draw(t, "cut")
			for _, zip := range []func([]byte, ...[]byte) []byte{e.Compress, e.Store} {
				member, kept := bytes.CutPrefix(zip([]byte("before"), content[:cut], nil, content[cut:]), []byte("before"))
				got, err := gunzip(member)
				if !kept || err != nil || !bytes.Equal(got, content) {
					t.Fatalf("%d bytes came back as %d, with error %v", len(content), len(got), err)
				}
				if most := len(content) + 30 + len(content)/1000; len(member) > most {
					t.Fatalf("%d bytes took %d; want at most %d", len(content), len(member), most)
				}
			}
		}
	})
}

func TestSkewedCountsKeepTheirCodesShortAndComplete(t *testing.T) {
	counts := make([]uint32, literalSymbols)
	counts[0], counts[1] = 1, 1
	for i := 2; i < 40; i++ { // these make the deepest tree
		counts[i] = counts[i-1] + counts[i-2]
	}
	codes, used := make([]code, len(counts)), 0
	makeCodes(codes, counts, longestCode)
	for _, c := range codes {
		used += 1 << longestCode >> c.size()
	}
	if used != 1<<longestCode || slices.ContainsFunc(codes, func(c code) bool { return c.size() > longestCode }) {
		t.Errorf("the codes use %d of %d leaves: %x", used, 1<<longestCode, codes)
	}
}

func manuals(tb testing.TB) (pages [][]byte, size int) {
	names, err := filepath.Glob("../../../docs/*.md")
	for _, name := range names {
		page, err := os.ReadFile(name)
		if err != nil {
			tb.Fatal(err)
		}
		pages, size = append(pages, page), size+len(page)
	}
	if err != nil || size == 0 {
		tb.Fatalf("no manual to compress: %v", err)
	}
	return pages, size
}

func TestTheCodeFollowsAChangeOfScript(t *testing.T) {
	english, _ := manuals(t)
	cyrillic := func(r rune) rune {
		if 'a' <= r && r <= 'z' {
			return r - 'a' + 'а'
		}
		return r
	}
	var russian [][]byte
	for _, page := range english {
		russian = append(russian, []byte(strings.Map(cyrillic, string(page))))
	}
	e := new(Encoder)
	for _, pages := range [][][]byte{english, english, english, russian, english} {
		var ours int
		var theirs bytes.Buffer
		for _, page := range pages {
			ours += len(e.Compress(nil, page))
			library, _ := fast.NewWriterLevel(&theirs, fast.BestSpeed)
			_, _ = library.Write(page)
			_ = library.Close()
		}
		t.Log(ours, theirs.Len())
		if ours > theirs.Len()*4/3 {
			t.Errorf("%.20q and the rest took %d bytes, and %d with the library", pages[0], ours, theirs.Len())
		}
	}
}

// BenchmarkBesideTheLibrary compresses, one by one, the HTML files under the folders in PARSE_PAGES.
func BenchmarkBesideTheLibrary(b *testing.B) {
	var pages [][]byte
	size := 0
	for _, folder := range filepath.SplitList(os.Getenv("PARSE_PAGES")) {
		if err := filepath.WalkDir(folder, func(path string, _ os.DirEntry, err error) error {
			if err != nil || filepath.Ext(path) != ".html" {
				return err
			}
			page, err := os.ReadFile(path)
			pages, size = append(pages, page), size+len(page)
			return err
		}); err != nil {
			b.Fatal(err)
		}
	}
	if size == 0 {
		b.Skip("set PARSE_PAGES to folders of HTML files")
	}
	run := func(name string, compress func(page []byte) (length int)) {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(size))
			packed := 0
			for b.Loop() {
				for _, page := range pages {
					packed += compress(page)
				}
			}
			b.ReportMetric(float64(packed)/float64(size*b.N), "of-the-size")
		})
	}
	var ours Encoder
	var member []byte
	run("ours", func(page []byte) int {
		member = ours.Compress(member[:0], page)
		return len(member)
	})
	var out bytes.Buffer
	library, _ := fast.NewWriterLevel(&out, fast.BestSpeed)
	run("klauspost", func(page []byte) int {
		out.Reset()
		library.Reset(&out)
		_, _ = library.Write(page)
		_ = library.Close()
		return out.Len()
	})
}
