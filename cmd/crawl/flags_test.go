package main

import (
	"strings"
	"testing"

	"nuthatch/internal/testsite"
)

func TestArgumentsArriveAsTyped(t *testing.T) {
	t.Chdir(t.TempDir())
	site := testsite.New(t)
	site.Page("/", "/self-help")
	site.Answer("/self-help", 200, "<p>Nest box help, in plan h", "Content-Type", "text/html")
	var notes strings.Builder
	if status := run(t.Context(), strings.Fields("crawl - -delay 0"), strings.NewReader(site.URL+"/"), &notes, &notes); status != 0 {
		t.Fatalf("seeds on standard input exit %d:\n%s", status, &notes)
	}
	for line, want := range map[string]string{
		"crawl export nodes -match -":  site.URL + "/self-help,",
		"crawl search help":            site.URL + "/self-help\n",
		"crawl search h":               site.URL + "/self-help\n",
		"crawl search nest help -json": `"url":"` + site.URL + `/self-help"`,
		"crawl help search":            "crawl search nesting box",
		"crawl search -help":           "crawl search nesting box",
		"crawl export help pages":      "crawl export pages -o",
	} {
		if stdout, _ := nutchUser(t, 0, line); !strings.Contains(stdout, want) {
			t.Errorf("%s prints:\n%.200s\nwant %q in it", line, stdout, want)
		}
	}
}
