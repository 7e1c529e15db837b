package conf

import (
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// tomlReader walks the syntax tree, and not a decoded map, so that each error has its line.
type tomlReader struct {
	settings *Settings
	file     File
	setOn    map[string]int // the line on which each setting was given
}

// readTOML applies a settings file.
func (s *Settings) readTOML(file File) error {
	var syntax *toml.DecodeError
	if err := toml.Unmarshal([]byte(file.Text), new(map[string]any)); errors.As(err, &syntax) {
		line, _ := syntax.Position()
		if lines := strings.Split(file.Text, "\n"); line <= len(lines) && strings.ContainsRune(lines[line-1], '\u00a0') {
			return fmt.Errorf("%s:%d: the line holds a no-break space, as pasted text often does; type its spaces again", file.Name, line)
		}
		return fmt.Errorf(`%s:%d: %s; give each section and setting once, as name = value, with text and times in straight quotes: delay = "2s"`,
			file.Name, line, strings.TrimPrefix(err.Error(), "toml: "))
	}
	reader := tomlReader{s, file, map[string]int{}}
	var parser unstable.Parser
	parser.Reset([]byte(file.Text))
	for section := ""; parser.NextExpression(); {
		if node := parser.Expression(); node.Kind != unstable.KeyValue {
			section, _ = dottedKey(node)
			section += "."
		} else if err := reader.assign(section, node); err != nil {
			return err
		}
	}
	if err := parser.Error(); err != nil {
		return fmt.Errorf("%s: %w", file.Name, err)
	}
	return nil
}

// dottedKey returns a node's key and where in the file it lies.
func dottedKey(node *unstable.Node) (key string, offset uint32) {
	var parts []string
	for keys := node.Key(); keys.Next(); {
		parts, offset = append(parts, string(keys.Node().Data)), keys.Node().Raw.Offset
	}
	return strings.Join(parts, "."), offset
}

func (r tomlReader) assign(prefix string, pair *unstable.Node) error {
	key, offset := dottedKey(pair)
	if pair.Value().Kind == unstable.InlineTable {
		for pairs := pair.Value().Children(); pairs.Next(); {
			if err := r.assign(prefix+key+".", pairs.Node()); err != nil {
				return err
			}
		}
		return nil
	}
	line := 1 + strings.Count(r.file.Text[:offset], "\n")
	if err := r.set(prefix+key, pair.Value(), line); err != nil {
		return fmt.Errorf("%s:%d: %w", r.file.Name, line, err)
	}
	return nil
}

func (r tomlReader) set(name string, value *unstable.Node, line int) error {
	f, entry, err := r.settings.find(name)
	if err != nil {
		return err
	}
	if earlier, twice := r.setOn[f.name()+"."+entry]; twice {
		return fmt.Errorf("%s is also set on line %d; keep one", name, earlier)
	}
	r.setOn[f.name()+"."+entry] = line

	text := string(value.Data)
	switch value.Kind {
	case unstable.Integer:
		if n, err := strconv.ParseInt(text, 0, 64); err == nil {
			text = strconv.FormatInt(n, 10)
		}
	case unstable.Array:
		if f.value.Kind() != reflect.Slice {
			return fmt.Errorf("%s takes one value, not a list", name)
		}
		var items []string
		for each := value.Children(); each.Next(); {
			if each.Node().Kind != unstable.String {
				return fmt.Errorf("%s takes a list of texts in quotes", name)
			}
			items = append(items, string(each.Node().Data))
		}
		text = FormatList(items)
	}
	return f.set(entry, text)
}

// defaultTOML returns a settings file in which every default is explained and commented out.
func defaultTOML() string {
	var text strings.Builder
	text.WriteString("# Crawl settings, each shown with its default. To change one, remove the # before it.\n" +
		"# Flags and -D name=value override this file.\n")
	defaults, section := Default(), ""
	for _, f := range defaults.fields() {
		if f.section != section {
			section = f.section
			fmt.Fprintf(&text, "\n[%s]\n", section)
		}
		fmt.Fprintf(&text, "\n## %s.\n# %s = %s\n", f.tag.Get("help"), f.key, tomlValue(f.value))
	}
	return text.String()
}

func tomlValue(value reflect.Value) string {
	switch value.Kind() {
	case reflect.Map:
		return "{}"
	case reflect.Slice:
		var items []string
		for _, item := range value.Seq2() {
			items = append(items, tomlValue(item))
		}
		return "[" + strings.Join(items, ", ") + "]"
	case reflect.Bool, reflect.Int:
		if text := formatValue(value); text != DepthAll.String() {
			return text
		}
	}
	return strconv.Quote(formatValue(value))
}
