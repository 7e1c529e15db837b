package crawldb

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"testing"

	"nuthatch/conf"
	"nuthatch/internal/wire"
	"nuthatch/storage"
	"nuthatch/urlfilter"
)

func TestKeys(t *testing.T) {
	// In key order: a site's hosts lie together, and each host before its URLs.
	urls := []string{
		"http://[::1]:81/", "http://example.org/", "http://example.org/a?b=/c", "https://example.org/", "http://example.org:8080/",
		"http://example-two.org/", "http://a.example.org/", "http://www.example.org/",
	}
	for i, url := range urls {
		key := KeyOf(url)
		if key.URL() != url || key.Host().Origin()+key.Path() != url || key.Host().Twin().Twin() != key.Host() {
			t.Errorf("%s has the key %q, which gives %s", url, key, key.URL())
		}
		if i > 0 && KeyOf(urls[i-1]) >= key {
			t.Errorf("%s does not sort before %s", urls[i-1], url)
		}
	}
	if KeyOf(urls[1]).Host().Shard(1000) != KeyOf(urls[7]).Host().Shard(1000) {
		t.Error("one domain lies in two shards")
	}
}

// fill gives every field a value that is not zero, so that one the codec forgets is noticed.
func fill(v reflect.Value) {
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			if v.Field(i).CanSet() { // the others are not stored
				fill(v.Field(i))
			}
		}
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fallthrough
	case reflect.Array:
		fill(v.Index(0))
	case reflect.Map:
		v.Set(reflect.ValueOf(map[string]string{"name": "value"}))
	case reflect.String:
		v.SetString("test.a  h/path")
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Int64:
		v.SetInt(3e9)
	default:
		v.Set(reflect.ValueOf(2).Convert(v.Type()))
	}
}

func TestRecordSurvivesEncoding(t *testing.T) {
	var want, got Record
	var w wire.Writer
	fill(reflect.ValueOf(&want).Elem())
	want.Encode(&w)
	if err := got.Decode(want.Key, wire.NewReader(w)); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v\nwant %+v", got, err, want)
	}
	for cut := range w {
		if got.Decode(want.Key, wire.NewReader(w[:cut])) == nil {
			t.Errorf("a record cut to %d of %d bytes was accepted", cut, len(w))
		}
	}
}

func FuzzRecord(f *testing.F) {
	var r Record
	var w wire.Writer
	fill(reflect.ValueOf(&r).Elem())
	r.Encode(&w)
	f.Add([]byte(w))
	f.Fuzz(func(t *testing.T, data []byte) {
		var r Record
		if r.Decode("test.a  h/", wire.NewReader(data)) == nil && r.Status().String() == "" {
			t.Error("a record has no status")
		}
	})
}

func TestIdleLinksChangeNothing(t *testing.T) {
	random, idle := rand.New(rand.NewPCG(5, 6)), 0
	route := func() Route {
		return Route{Depth: 1 + random.IntN(4), Via: Key(fmt.Sprint(random.IntN(9))), NoFollow: random.IntN(3) == 0}
	}
	for range 2000 {
		r := Record{Route: route(), Result: Status(random.IntN(int(Filtered)))}
		r.Route.Chain = make([]uint32, random.IntN(3))
		before, link := r, Arrival{Route: route(), Score: 1}
		if from, ok := r.IdleFrom(); ok && link.Route.Depth >= from {
			idle++
			if r.Reach(&link, 1); !reflect.DeepEqual(r, before) {
				t.Fatalf("%+v changed %+v", link, before)
			}
		}
	}
	if idle < 100 {
		t.Errorf("only %d links were idle", idle)
	}
}

// After random changes over many transactions, the counts and the due index say what a scan says.
func TestIndexesFollowTheRecords(t *testing.T) {
	dir, _ := storage.NewLocal(t.TempDir())
	db := Open(dir, func() Layout { return Layout{Shards: 1} })
	filter, _ := urlfilter.FilterOf(conf.Rules{Filter: conf.File{Name: "filter", Text: "-7$\n+."}})
	random := rand.New(rand.NewPCG(3, 4))
	const now = Time(1e12)
	for round := range 30 {
		e, err := db.Edit(t.Context(), 0, "", &Policy{Filter: filter, Scope: conf.ScopeSite, Depth: 3})
		if err != nil {
			t.Fatal(err)
		}
		for range 100 {
			e.Update(KeyOf(fmt.Sprintf("http://h%d.test/%d", random.IntN(8), random.IntN(40))), func(r *Record) {
				if r.Route.Depth > 0 && random.IntN(3) == 0 {
					kinds := []OutcomeKind{Parsed, Missing, Denied, PassingError}
					r.Apply(&Outcome{Kind: kinds[random.IntN(4)], At: now, HTTPStatus: 200}, conf.Default().Recrawl, round)
				}
				if random.IntN(10) == 0 {
					r.Score *= random.Float32()
				}
				r.Reach(&Arrival{Route: Route{Depth: 1 + random.IntN(5)}, Score: random.Float32(), Root: random.IntN(400) == 0}, round)
			})
		}
		if round%7 == 0 {
			err = e.Revive()
		}
		if _, closing := e.Close(); err != nil || closing != nil {
			t.Fatal(err, closing)
		}
	}
	if err := db.View(t.Context(), 0, func(tx *Tx) error {
		var want Tally
		wantDue, gotDue := map[Key]bool{}, map[Key]bool{}
		for r := range tx.Records("") {
			if want.count(r.facts(), 1); r.Bar == NoBar && r.DueAt <= now {
				wantDue[r.Key] = true
			}
			if rooted := tx.hostInScope(r.Key.Host(), conf.ScopeSite); rooted == (r.Bar == BarScope) {
				t.Errorf("%s has bar %d, though its site's having a root is %v", r.Key.URL(), r.Bar, rooted)
			}
		}
		raised := 0
		for host, best := range tx.DueHosts(now) {
			none := func(Key) bool { return false }
			due := slices.Collect(tx.DueRecords(host, now, nil, none))
			if len(due) == 0 || due[0].Score != best {
				t.Fatalf("%s wakes with the score %v, which is not that of its first URL", host, best)
			}
			for i, r := range due {
				if gotDue[r.Key] || i > 0 && r.Score > due[i-1].Score {
					t.Errorf("%s is out of place in the index", r.Key.URL())
				}
				if rest := slices.Collect(tx.DueRecords(host, now, r, none)); len(rest) != len(due)-i-1 {
					t.Errorf("%d URLs come after %s; want %d", len(rest), r.Key.URL(), len(due)-i-1)
				}
				if gotDue[r.Key] = true; r.Raised {
					raised++
				}
			}
		}
		if err := tx.audit(t.Context(), 0, 1, func(*Record) {}); err != nil || raised == 0 {
			t.Errorf("the audit gives %v, with %d raised URLs", err, raised)
		}
		if got := tx.Summary().Tally; !reflect.DeepEqual(got, want) || !maps.Equal(gotDue, wantDue) || len(wantDue) == 0 {
			t.Errorf("counts %+v and %d due; a scan gives %+v and %d", got, len(gotDue), want, len(wantDue))
		}
		return nil
	}); err != nil {
		t.Fatal(err)
	}
}

func TestAReaderGetsInDuringALongEdit(t *testing.T) {
	dir, _ := storage.NewLocal(t.TempDir())
	open := func() *DB { return Open(dir, func() Layout { return Layout{Shards: 1} }) }
	db := open()
	filter, _ := urlfilter.FilterOf(conf.Rules{Filter: conf.File{Name: "filter", Text: "+."}})
	for who, reader := range map[string]*DB{"here": db, "elsewhere": open()} {
		e, err := db.Edit(t.Context(), 0, "", &Policy{Filter: filter, Scope: conf.ScopeSite, Depth: 3})
		if err != nil {
			t.Fatal(err)
		}
		read := make(chan error, 1)
		go func() { read <- reader.View(t.Context(), 0, func(*Tx) error { return nil }) }()
		for i := 0; len(read) == 0 && err == nil && i < 200*batchSize; i++ {
			e.Update(KeyOf(fmt.Sprintf("http://%s.test/%08d", who, i)), func(r *Record) { r.Reach(&Arrival{Route: Route{Depth: 1}}, 0) })
			err = e.Checkpoint()
		}
		if len(read) == 0 {
			t.Errorf("a reader %s waited for the whole edit", who)
		}
		if _, closing := e.Close(); errors.Join(err, closing, <-read) != nil {
			t.Fatalf("the edit or the reader %s failed: %v, %v", who, err, closing)
		}
	}
}

func TestAnEditorOpensTheGateToWhoeverMayReadTheShard(t *testing.T) {
	dir, _ := storage.NewLocal(t.TempDir())
	db := Open(dir, func() Layout { return Layout{Shards: 1} })
	path := dir.Path(db.FileOf(0))
	if err := errors.Join(os.MkdirAll(dir.Path(Folder), 0o777), os.WriteFile(gateOf(path).Path(), nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	e, err := db.Edit(t.Context(), 0, "", &Policy{})
	if err != nil {
		t.Fatal(err)
	}
	e.Update(KeyOf("http://a.test/"), func(*Record) {})
	_, closing := e.Close()
	shard, err := os.Stat(path)
	gate, gateErr := os.Stat(gateOf(path).Path())
	if err := errors.Join(closing, err, gateErr); err != nil {
		t.Fatal(err)
	}
	if gate.Mode() != shard.Mode() {
		t.Errorf("the gate has mode %v and its shard %v, so another user's reader cannot say that it waits", gate.Mode(), shard.Mode())
	}
}

func TestLinkKeysAreThoseOfKeyOf(t *testing.T) {
	urls := []string{
		"http://a.test/", "http://a.test/b?c=http://a.test/", "https://a.test/b", "http://a.test:81/b", "http://a.test:8/",
		"http://a.test.example/", "http://b.a.test/", "http://127.0.0.1/a", "http://127.0.0.10/a", "http://[::1]:8080/a",
	}
	for _, page := range urls {
		keyOf := LinkKeys(KeyOf(page))
		for _, url := range urls {
			if got := keyOf([]byte(url)); got != KeyOf(url) {
				t.Errorf("on %s, the key of %s is %q; want %q", page, url, got, KeyOf(url))
			}
		}
	}
}
