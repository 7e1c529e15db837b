package crawldb

import (
	"fmt"
	"time"

	"nuthatch/internal/wire"
)

// recordVersion starts every stored record.
const recordVersion = 1

// Encode appends the record, without its key. Parts that most records lack cost one bit.
func (r *Record) Encode(w *wire.Writer) {
	tried := r.TriedAt != 0
	w.Int(recordVersion)
	w.Flags(tried, r.Seed, r.Root, r.Listed, r.NextRun, r.Sitemap, r.Guessed, r.Moved, r.FixedInterval, r.Raised)
	r.Route.encode(w, r.Key)
	if w.Float(r.Score); r.Raised {
		w.Float(r.FiledScore)
	}
	w.Int(int(r.Bar))
	w.Int(r.RuleLine)
	w.Int64(int64(r.Modified))
	w.Int64(int64(r.Interval / time.Second))
	w.Pairs(r.Meta)
	if !tried {
		return
	}
	w.Int(int(r.Result))
	w.Int(r.HTTPStatus)
	w.Text(r.Reason)
	r.Copy.encode(w)
	w.Int64(int64(r.TriedAt))
	w.Int64(int64(r.FetchedAt))
	w.Int64(int64(r.DueAt))
	for _, n := range [...]int{r.Passed.Depth, r.Passed.Hops, r.Failures, r.TriedPass, r.RevisitPass, r.ChangePass, int(r.Change)} {
		w.Int(n)
	}
}

// Decode reads what Encode wrote.
func (r *Record) Decode(key Key, in *wire.Reader) error {
	*r = Record{Key: key}
	if version := in.Int(); version != recordVersion {
		return fmt.Errorf("record of %s: %w: version %d", key.URL(), wire.ErrDamaged, version)
	}
	var tried bool
	in.Flags(&tried, &r.Seed, &r.Root, &r.Listed, &r.NextRun, &r.Sitemap, &r.Guessed, &r.Moved, &r.FixedInterval, &r.Raised)
	r.Route.decode(in, key)
	if r.Score = in.Float(); r.Raised {
		r.FiledScore = in.Float()
	}
	r.Bar = Bar(in.Below(BarCount))
	r.RuleLine = in.Int()
	r.Modified = Time(in.Int64())
	r.Interval = time.Duration(in.Int64()) * time.Second
	r.Meta = in.Pairs()
	if tried {
		r.Result = Status(in.Below(StatusCount))
		r.HTTPStatus = in.Int()
		r.Reason = in.Text()
		r.Copy.decode(in)
		r.TriedAt, r.FetchedAt, r.DueAt = Time(in.Int64()), Time(in.Int64()), Time(in.Int64())
		r.Passed = Distance{in.Int(), in.Int()}
		r.Failures, r.TriedPass, r.RevisitPass, r.ChangePass = in.Int(), in.Int(), in.Int(), in.Int()
		r.Change = Change(in.Below(int(ChangeGone) + 1))
	}
	if err := in.Err(); err != nil {
		return fmt.Errorf("record of %s: %w", key.URL(), err)
	}
	return nil
}

func (r *Route) encode(w *wire.Writer, near Key) {
	w.Flags(r.NoFollow, r.CookieSet, r.Trail.Watched)
	w.Int(r.Depth)
	w.Near(string(near), string(r.Via))
	encodeHashes(w, r.Chain)
	w.Uint(r.Trail.Shapes)
	w.Int(r.Trail.Streak)
}

func (r *Route) decode(in *wire.Reader, near Key) {
	in.Flags(&r.NoFollow, &r.CookieSet, &r.Trail.Watched)
	r.Depth = in.Int()
	r.Via = Key(in.Near(string(near)))
	r.Chain = decodeHashes(in)
	r.Trail.Shapes = in.Uint()
	r.Trail.Streak = in.Int()
}

func encodeHashes(w *wire.Writer, hashes []uint32) {
	w.Int(len(hashes))
	for _, hash := range hashes {
		w.Uint(uint64(hash))
	}
}

func decodeHashes(in *wire.Reader) (hashes []uint32) {
	for range in.Count() {
		hashes = append(hashes, uint32(in.Uint()))
	}
	return hashes
}

// Encode appends the Ref.
func (r Ref) Encode(w *wire.Writer) {
	w.Uint(r.Volume)
	w.Int64(r.Offset)
	w.Int(r.Length)
}

// DecodeRef reads what Ref.Encode wrote.
func DecodeRef(in *wire.Reader) Ref { return Ref{in.Uint(), in.Int64(), in.Int()} }

func (c *Copy) encode(w *wire.Writer) {
	present := *c != Copy{}
	w.Flags(present, c.NoIndex, c.Truncated, c.ScriptShell)
	if !present {
		return
	}
	c.Raw.Encode(w)
	c.Page.Encode(w)
	w.Int64(int64(c.StoredAt))
	w.Bytes(c.Digest[:])
	w.Uint(uint64(c.Reading))
	w.Text(c.ETag)
	w.Text(c.LastModified)
	w.Int(int(c.Form))
	w.Fixed(c.TextHash)
}

func (c *Copy) decode(in *wire.Reader) {
	var present bool
	in.Flags(&present, &c.NoIndex, &c.Truncated, &c.ScriptShell)
	if !present {
		return
	}
	c.Raw, c.Page = DecodeRef(in), DecodeRef(in)
	c.StoredAt = Time(in.Int64())
	copy(c.Digest[:], in.Bytes())
	c.Reading = uint32(in.Uint())
	c.ETag, c.LastModified = in.Text(), in.Text()
	c.Form = Form(in.Below(int(FormListing) + 1))
	c.TextHash = in.Fixed()
}

// Encode appends the outcome.
func (o *Outcome) Encode(w *wire.Writer) {
	w.Int(int(o.Kind))
	w.Flags(o.CookieSet, o.Moved)
	w.Int64(int64(o.At))
	w.Int(o.HTTPStatus)
	w.Text(o.Reason)
	o.Copy.encode(w)
	w.Uint(uint64(o.Signature))
	w.Int(o.From.Depth)
	w.Int(o.From.Hops)
}

// Decode reads what Encode wrote.
func (o *Outcome) Decode(in *wire.Reader) {
	o.Kind = OutcomeKind(in.Below(outcomeKinds))
	in.Flags(&o.CookieSet, &o.Moved)
	o.At = Time(in.Int64())
	o.HTTPStatus = in.Int()
	o.Reason = in.Text()
	o.Copy.decode(in)
	o.Signature = uint32(in.Uint())
	o.From = Distance{in.Int(), in.Int()}
}

// Encode appends the arrival.
func (a *Arrival) Encode(w *wire.Writer) {
	w.Flags(a.Root, a.Sitemap, a.Listed, a.Loop, a.Revisit)
	a.Route.encode(w, "")
	w.Float(a.Score)
	w.Int64(int64(a.Modified))
}

// Decode reads what Encode wrote.
func (a *Arrival) Decode(in *wire.Reader) {
	in.Flags(&a.Root, &a.Sitemap, &a.Listed, &a.Loop, &a.Revisit)
	a.Route.decode(in, "")
	a.Score = in.Float()
	a.Modified = Time(in.Int64())
}
