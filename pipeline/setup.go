package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"nuthatch/conf"
	"nuthatch/crawldir"
	"nuthatch/extractor"
	"nuthatch/urlfilter"
)

// Override is one setting given by -D or by a flag, under its own name or Nutch's.
type Override = conf.Override

// SettingsError is a fault in the settings, rules or seeds that the user gave. Nothing has been fetched.
type SettingsError struct{ Err error }

func (e *SettingsError) Error() string { return e.Err.Error() }
func (e *SettingsError) Unwrap() error { return e.Err }

func badSettings(format string, args ...any) error {
	return &SettingsError{fmt.Errorf(format, args...)}
}

// resolveSetup works out the settings and rules in force. last is nil for a new crawl.
// A single step carries on with the last run's idea of which pages to fetch.
func resolveSetup(o *Options, last *crawldir.Manifest, step bool) (setup crawldir.Setup, err error) {
	defer func() {
		if err != nil {
			err = &SettingsError{err}
		}
	}()
	home, dir, err := findConf(o.ConfDir, last)
	if err != nil {
		return setup, err
	}
	config, err := conf.Load(dir, o.Overrides...)
	if err != nil {
		return setup, err
	}
	setup = crawldir.Setup{Settings: config.Settings, Rules: config.Rules, ConfDir: home, FileScope: config.Settings.Crawl.Scope}
	for _, file := range config.Files {
		setup.ConfDir, setup.ConfFiles = dir, append(setup.ConfFiles, file.Path)
	}
	if crawl := &setup.Settings.Crawl; last != nil {
		if setup.FileScope == last.FileScope {
			crawl.Scope = last.Settings.Crawl.Scope
		}
		if step && crawl.Depth == conf.Default().Crawl.Depth {
			crawl.Depth = last.Settings.Crawl.Depth
		}
		crawl.Sitemaps = crawl.Sitemaps || step && last.Settings.Crawl.Sitemaps
	}
	for _, override := range config.Overrides {
		if err := setup.Settings.Set(override.Name, override.Value); err != nil {
			return setup, err
		}
	}
	if last != nil {
		setup.Settings.Engine.Shards = last.DB.Shards // only a copy can have another number
	}
	if err := setup.Settings.Validate(); err != nil {
		return setup, err
	}
	if _, err := setup.NewPolicy(); err != nil {
		return setup, err
	}
	_, err = extractor.New(&setup)
	return setup, err
}

// InitDir returns the folder in which new rule files will be in force.
func InitDir(ctx context.Context, o Options) string {
	if o.ConfDir != "" {
		return o.ConfDir
	}
	here, _ := filepath.Abs(".") // without one, the crawl's own folder is all the more right
	if c, err := Open(ctx, o); err == nil {
		defer c.Close()
		if last := c.Dir.Manifest(); len(last.ConfFiles) > 0 && isDir(last.ConfDir) {
			return relativeTo(here, last.ConfDir)
		} else if last.ConfDir != here && isDir(last.ConfDir) {
			return filepath.Join(last.ConfDir, "conf")
		}
	}
	// A new conf/ would hide rule files that lie in the working folder.
	if config, err := conf.Load(conf.FindDir()); err == nil && len(config.Files) > 0 {
		return conf.FindDir()
	}
	return "conf"
}

// relativeTo shortens a path that lies under a folder.
func relativeTo(folder, path string) string {
	if short, err := filepath.Rel(folder, path); err == nil && filepath.IsLocal(short) {
		return short
	}
	return path
}

// findConf returns the folder to load, and the one to remember should it hold nothing.
func findConf(named string, last *crawldir.Manifest) (home, dir string, err error) {
	if named == "" && last != nil && len(last.ConfFiles) > 0 {
		for _, path := range last.ConfFiles {
			if _, err := os.Stat(path); err != nil {
				return "", "", fmt.Errorf("this crawl's rules were in %s, which is not there any more; put it back, or name the folder to use with -conf", path)
			}
		}
		return last.ConfDir, last.ConfDir, nil
	}
	if home = named; named == "" && last != nil && isDir(last.ConfDir) {
		home = last.ConfDir
	}
	if home, err = filepath.Abs(cmp.Or(home, ".")); err != nil {
		return "", "", err
	}
	if named != "" && !isDir(home) {
		return "", "", fmt.Errorf(`-conf %s is not a folder; name the one that holds the rule files, or make one with "crawl init"`, named)
	}
	if dir = filepath.Join(home, "conf"); named != "" || !isDir(dir) {
		dir = home
	}
	return home, dir, nil
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// samePolicy reports whether two setups judge every URL alike.
func samePolicy(a, b *crawldir.Setup) bool {
	x, y := &a.Settings, &b.Settings
	return slices.EqualFunc(a.Rules.Filters(), b.Rules.Filters(), sameRules) && x.Fetch.Agent == y.Fetch.Agent && reflect.DeepEqual(x.Traps, y.Traps) &&
		x.Crawl.Scope == y.Crawl.Scope && x.Crawl.Depth == y.Crawl.Depth && x.Crawl.Sitemaps == y.Crawl.Sitemaps
}

// sameRules tells an empty file from a filter that is off, but not a file from its copy elsewhere.
func sameRules(a, b conf.File) bool { return a.Text == b.Text && (a.Name == "") == (b.Name == "") }

// SetupWarnings returns a line for each thing in the user's files that may not do what was meant.
func SetupWarnings(setup *crawldir.Setup) []string {
	var lines []string
	if setup.Rules.Unused != "" {
		lines = append(lines, "Nutch settings with no effect here: "+setup.Rules.Unused)
	}
	return append(lines, urlfilter.EmptyFiles(setup.Rules)...)
}

// describeSetup names the files in force, and says what differs from the last run, if there was one.
func describeSetup(setup *crawldir.Setup, last *crawldir.Manifest) []string {
	lines := []string{"rules: the built-in defaults"}
	if len(setup.ConfFiles) > 0 {
		lines[0] = "rules: " + strings.Join(setup.ConfFiles, ", ")
	}
	if lines = append(lines, SetupWarnings(setup)...); last == nil {
		return lines
	}
	var changes []string
	before := last.Settings.All()
	for _, now := range setup.Settings.All() {
		var was string
		if i := slices.IndexFunc(before, func(s conf.Setting) bool { return s.Name == now.Name }); i >= 0 {
			was = before[i].Value
		}
		if was != now.Value {
			changes = append(changes, fmt.Sprintf("%s %s (was %s)", cmp.Or(now.Flag, now.Name), cmp.Or(now.Value, "none"), cmp.Or(was, "none")))
		}
	}
	earlier := append(last.Rules.Filters(), last.Rules.Normalize)
	for i, file := range append(setup.Rules.Filters(), setup.Rules.Normalize) {
		if file.Name == "" && earlier[i].Name != "" {
			changes = append(changes, filepath.Base(earlier[i].Name)+" turned off")
		} else if !sameRules(file, earlier[i]) {
			changes = append(changes, filepath.Base(file.Name))
		}
	}
	if len(changes) > 0 {
		lines = append(lines, "changed since the last run: "+strings.Join(changes, ", "))
	}
	return lines
}
