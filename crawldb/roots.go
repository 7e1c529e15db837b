package crawldb

import "encoding/binary"

func (e *Editor) moveRoot(host HostKey, from, to string) {
	widened, narrowed := e.countRoot(to, 1), e.countRoot(from, -1)
	e.judge.scopeHost = ""
	if narrowed || widened && e.Marks.Status[OutOfScope] > 0 {
		for _, prefix := range sitePrefixes(host) {
			e.put(rescanBucket, prefix, []byte{})
		}
	}
}

// rootCount is an entry of rootBucket. Roots come sorted, so one entry takes many changes before it is written.
type rootCount struct {
	entry string
	count int64
}

// countRoot reports whether the entry came or went.
func (e *Editor) countRoot(entry string, n int64) bool {
	if entry == "" {
		return false
	}
	if entry != e.root.entry {
		e.saveRoot()
		e.root.entry = entry
		e.root.count, _ = binary.Varint(e.bucket(rootBucket).Get([]byte(entry)))
	}
	before := e.root.count
	if e.root.count = max(before+n, 0); before > 0 && e.root.count > 0 {
		return false
	}
	e.saveRoot() // scope goes by which entries there are
	return true
}

func (e *Editor) saveRoot() {
	if e.root.count > 0 {
		e.put(rootBucket, e.root.entry, binary.AppendVarint(nil, e.root.count))
	} else if e.root.entry != "" {
		e.delete(rootBucket, e.root.entry)
	}
}
