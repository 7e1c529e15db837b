package crawldb

import (
	"strings"

	"github.com/cespare/xxhash/v2"

	"nuthatch/urlfilter"
)

// Key is a URL rearranged so that a site's records lie together:
// https://www.example.org:8443/a is "org.example.www 8443 s/a".
type Key string

// HostKey is a Key without its path: one scheme, host name and port. It sorts just before its URLs.
type HostKey string

const (
	plainMark  = 'h'
	secureMark = 's'
)

// KeyOf returns the key of a canonical URL.
func KeyOf(url string) Key {
	parts := urlfilter.Split(url)
	var key strings.Builder
	key.Grow(len(url))
	writeReversed(&key, parts.Host)
	key.WriteByte(' ')
	key.WriteString(parts.Port)
	key.WriteByte(' ')
	if parts.Scheme == "https" {
		key.WriteByte(secureMark)
	} else {
		key.WriteByte(plainMark)
	}
	key.WriteString(parts.Path)
	return Key(key.String())
}

// LinkKeys returns a quicker KeyOf for the links of a page. Most stay on its host, and need not be taken apart.
func LinkKeys(page Key) func(url []byte) Key {
	host := page.Host()
	origin := host.Origin()
	return func(url []byte) Key {
		if len(url) > len(origin) && url[len(origin)] == '/' && string(url[:len(origin)]) == origin {
			return Key(string(host) + string(url[len(origin):]))
		}
		return KeyOf(string(url))
	}
}

// NormalKey returns the key of a canonical URL after the normaliser, or as it is if that makes no URL of it.
func NormalKey(normalizer *urlfilter.Normalizer, url string) Key {
	if normal, ok := normalizer.Apply(url); ok {
		return KeyOf(normal)
	}
	return KeyOf(url)
}

func writeReversed(out *strings.Builder, name string) {
	for dot := strings.LastIndexByte(name, '.'); dot >= 0; dot = strings.LastIndexByte(name, '.') {
		out.WriteString(name[dot+1:])
		out.WriteByte('.')
		name = name[:dot]
	}
	out.WriteString(name)
}

func reversed(name string) string {
	var out strings.Builder
	out.Grow(len(name))
	writeReversed(&out, name)
	return out.String()
}

// Host returns the key's host. A HostKey converted to a Key is its own host.
func (k Key) Host() HostKey {
	if slash := strings.IndexByte(string(k), '/'); slash >= 0 {
		return HostKey(k[:slash])
	}
	return HostKey(k)
}

// Path returns the path and query.
func (k Key) Path() string { return string(k[len(k.Host()):]) }

// URL returns the canonical URL.
func (k Key) URL() string {
	host := k.Host()
	var url strings.Builder
	url.Grow(len(k) + len("https://"))
	if host.Secure() {
		url.WriteString("https://")
	} else {
		url.WriteString("http://")
	}
	writeReversed(&url, host.reversedName())
	if port := host.port(); port != "" {
		url.WriteByte(':')
		url.WriteString(port)
	}
	url.WriteString(string(k[len(host):]))
	return url.String()
}

func (h HostKey) reversedName() string { return string(h[:strings.IndexByte(string(h), ' ')]) }
func (h HostKey) port() string         { return string(h[len(h.reversedName())+1 : len(h)-2]) }

// anyScheme is the prefix that the host shares with its twin of the other scheme.
func (h HostKey) anyScheme() string { return string(h[:len(h)-1]) }

// Secure reports whether the scheme is https.
func (h HostKey) Secure() bool { return h[len(h)-1] == secureMark }

// Twin returns the same name and port under the other scheme.
func (h HostKey) Twin() HostKey {
	if h.Secure() {
		return HostKey(h.anyScheme() + string(plainMark))
	}
	return HostKey(h.anyScheme() + string(secureMark))
}

// Name returns the host name.
func (h HostKey) Name() string { return reversed(h.reversedName()) }

// Origin returns the scheme, name and port, as the start of a URL.
func (h HostKey) Origin() string { return Key(h).URL() }

// Authority returns the name and any port.
func (h HostKey) Authority() string { return urlfilter.Split(h.Origin()).Authority() }

// Domain returns the registered domain.
func (h HostKey) Domain() string { return urlfilter.Domain(h.Name()) }

// Shard returns which of so many shards holds the host. All of a registered domain lies in one.
func (h HostKey) Shard(shards int) int { return shardOfDomain(h.Domain(), shards) }

func shardOfDomain(domain string, shards int) int {
	return int(xxhash.Sum64String(domain) % uint64(shards))
}
