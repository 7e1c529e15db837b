package main

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// installed returns what .ci/access has put into a variable, or skips the test.
func installed(t *testing.T, variable string) string {
	if os.Getenv(variable) == "" {
		t.Skipf("%s is not set; .ci/access sets it", variable)
	}
	return os.Getenv(variable)
}

func unusedAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

// startApplication runs a server until the test ends, and waits for it to listen.
func startApplication(t *testing.T, address string, command ...string) {
	server := exec.CommandContext(t.Context(), command[0], command[1:]...)
	var output strings.Builder
	server.Stdout, server.Stderr = &output, &output
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	ended := make(chan struct{})
	go func() {
		_ = server.Wait()
		close(ended)
	}()
	t.Cleanup(func() { <-ended })
	for {
		if conn, err := net.Dial("tcp", address); err == nil {
			conn.Close()
			return
		}
		select {
		case <-ended:
			t.Fatalf("%s has ended: %s", command[0], &output)
		case <-time.After(100 * time.Millisecond):
		}
	}
}

func TestLoginToDjango(t *testing.T) {
	python, address := installed(t, "NUTHATCH_TEST_DJANGO"), unusedAddress(t)
	startApplication(t, address, python, "testdata/django_site.py", t.TempDir(), address)
	site, c := "http://"+address, newAccessCrawl(t)
	const entry = "[[site]]\nurl = %q\nlogin = '%[1]s/admin/login/'\nform = { %s = 'ann', password = '${PW}' }"

	t.Setenv("PW", "SECRET-wrong")
	for field, want := range map[string]string{"username": "check the user and the password", "user": "which are username, password"} {
		if _, stderr := c.run(1, site, "-delay", "0", "-credentials", accessFile(t, entry, site, field)); !strings.Contains(stderr, want) {
			t.Errorf("the summary lacks %q: %s", want, stderr)
		}
	}
	t.Setenv("PW", "SECRET é&pass")
	c.run(0, site, "-delay", "0", "-follow-nofollow", "-credentials", accessFile(t, entry, site, "username"))
	if pages, _ := c.run(0, "export", "pages"); strings.Count(pages, "Read by ann") != 10 {
		t.Errorf("not all ten notes were read: %s", pages)
	}
	c.want("fetched", site+"/admin/auth/user/1/history/")
	c.want("filtered", site+"/admin/auth/user/1/delete/")
	c.wantNoTrace("SECRET", `"sessionid"`, "Cookie: sessionid=")
}

func TestLoginToMediaWiki(t *testing.T) {
	code, address, home := installed(t, "NUTHATCH_TEST_MEDIAWIKI"), unusedAddress(t), t.TempDir()
	site, settings := "http://"+address, filepath.Join(home, "LocalSettings.php")
	t.Setenv("MW_CONFIG_FILE", settings)
	maintain := func(input, script string, args ...string) {
		command := exec.Command("php", append([]string{filepath.Join(code, "maintenance", script)}, args...)...)
		command.Stdin = strings.NewReader(input)
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", script, err, output)
		}
	}
	maintain("", "install.php", "--dbtype=sqlite", "--dbpath="+home, "--confpath="+home, "--server="+site, "--scriptpath=",
		"--pass=SECRET-of-ann", "Wiki", "Ann")
	written, err := os.ReadFile(settings)
	if err != nil {
		t.Fatal(err)
	}
	// Only members may read, and opening one page ends the session.
	const private = `$wgGroupPermissions['*']['read'] = false;
$wgHooks['ArticleViewHeader'][] = function ($article) {
	if ($article->getTitle()->getText() === 'Owl') $article->getContext()->getUser()->logout();
};`
	if err := os.WriteFile(settings, append(written, private...), 0o600); err != nil {
		t.Fatal(err)
	}
	// A page comes before those that link to it, or the wiki may go on serving their links as links to its editor.
	maintain("Small and loud", "edit.php", "Wren")
	maintain("[[Wren]]", "edit.php", "Owl")
	maintain("[[Owl]]", "edit.php", "Birds")
	startApplication(t, address, "php", "-S", address, "-t", code)

	c, rules := newAccessCrawl(t), t.TempDir()
	if err := os.WriteFile(filepath.Join(rules, "regex-urlfilter.txt"), []byte("+(Birds|Owl|Wren)$\n+Logout|action=(un)?watch\n-."), 0o600); err != nil {
		t.Fatal(err)
	}
	c.run(0, site+"/index.php/Birds", "-delay", "0", "-conf", rules, "-follow-nofollow", "-credentials", accessFile(t,
		"[[site]]\nurl = %q\nlogin = '%[1]s/index.php?title=Special:UserLogin'\nform = { wpName = 'Ann', wpPassword = 'SECRET-of-ann' }", site))
	if pages, _ := c.run(0, "export", "pages"); !strings.Contains(pages, "Small and loud") {
		t.Errorf("the page after the session's end was not read: %s", pages)
	}
	if record := c.records()[site+"/index.php?title=Special:UserLogout&returnto=Birds"]; !strings.Contains(record.Reason, "acts") {
		t.Errorf("the link that logs out is %+v", record)
	}
	c.wantNoTrace("SECRET", "_session=")
}
