package crawldir_test

import (
	"testing"

	"nuthatch/crawldir"
	"nuthatch/storage"
)

func TestOvertakenReaderKeepsTheNewerResult(t *testing.T) {
	ctx, path := t.Context(), t.TempDir()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	files, err := storage.NewLocal(path)
	check(err)
	writer, err := crawldir.OpenToWrite(ctx, files, 1)
	check(err)
	defer writer.Close()
	check(writer.Update(ctx, func(m *crawldir.Manifest) { m.Version = 1 }))
	reader, err := crawldir.Open(ctx, files)
	check(err)
	defer reader.Close()
	check(writer.Update(ctx, func(m *crawldir.Manifest) { m.Version = 2 }))

	build := func(folder string) error { return storage.WriteFile(ctx, files, folder+"/part", []byte("x")) }
	newer, err := writer.Derive(ctx, "result", "", build)
	check(err)
	older, err := reader.Derive(ctx, "result", "", build)
	check(err)
	for _, folder := range []string{newer, older} {
		_, err := storage.ReadFile(ctx, files, folder+"/part")
		check(err)
	}
	if last, _ := writer.LastDerived(ctx, "result"); last.Folder != newer {
		t.Errorf("the result on record is %s; want %s", last.Folder, newer)
	}
}
