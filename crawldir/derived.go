package crawldir

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"

	"nuthatch/storage"
)

// DerivedFolder holds what is computed from the records. It can be deleted at any time.
const DerivedFolder = "derived"

// Derived is a result computed from one version of the records.
type Derived struct {
	Version uint64
	Options string // whatever else it depends on
	Folder  string
}

func stampOf(name string) string { return DerivedFolder + "/" + name + ".json" }

// LastDerived returns the latest result of that name, fresh or not, if there is one.
func (d *Dir) LastDerived(ctx context.Context, name string) (result Derived, ok bool) {
	data, err := storage.ReadFile(ctx, d.FS, stampOf(name))
	return result, err == nil && json.Unmarshal(data, &result) == nil
}

// Derive returns the folder of a named result, first calling build to fill a new one if the last is stale.
// It needs no lock, so it works during a crawl.
func (d *Dir) Derive(ctx context.Context, name, options string, build func(folder string) error) (string, error) {
	version := d.Manifest().Version
	last, ok := d.LastDerived(ctx, name)
	if ok && last.Version == version && last.Options == options {
		return last.Folder, nil
	}
	parent := DerivedFolder + "/" + name + "/"
	result := Derived{version, options, fmt.Sprintf("%s%d-%08x", parent, version, rand.Uint32())}
	stamp, err := json.Marshal(result)
	if err == nil {
		err = build(result.Folder)
	}
	// A reader may have been overtaken meanwhile. The newer result stays, and a later build removes this one.
	if last, ok = d.LastDerived(ctx, name); err == nil && ok && last.Version > version && d.lock == nil {
		return result.Folder, nil
	}
	if err == nil {
		err = storage.WriteFile(ctx, d.FS, stampOf(name), stamp)
	}
	if err != nil {
		_ = d.FS.Remove(context.WithoutCancel(ctx), result.Folder) // the next build tries again
		return "", err
	}
	entries, err := d.FS.List(ctx, parent[:len(parent)-1])
	for _, entry := range entries {
		folder, _, _ := strings.Cut(entry.Name[len(parent):], "/")
		number, _, _ := strings.Cut(folder, "-")
		// Other folders of this version may be another process's work in progress.
		if built, _ := strconv.ParseUint(number, 10, 64); err == nil && (built < version || parent+folder == last.Folder) {
			err = d.FS.Remove(ctx, parent+folder)
		}
	}
	return result.Folder, err
}
