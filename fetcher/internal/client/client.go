// Package client makes one HTTP exchange at a time: a URL goes in, a status, header and
// body come out. Redirects, retries and politeness belong to the caller.
//
// net/http speaks the protocols and keeps the idle connections. Every connection comes from
// the dialer, which fits them to the descriptor limit and makes none to a private address
// unless the options permit it. Bodies share a memory budget and overflow to disk.
//
// A request is sent a second time only if it met a used connection that the server had given
// up, or if the server asks for it in HTTP/1.1. Every failure is an *Error that says whose fault it was, except
// that a cancelled context gives its own error.
package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"
	"net/netip"
	"net/url"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"nuthatch/urlfilter"
)

const (
	defaultTimeout = 30 * time.Second
	defaultMaxBody = 32 << 20
	maxHeaderSize  = 256 << 10
	// spareDescriptors are left for the files of the rest of the program.
	spareDescriptors = 48
	// maxIdleTime is shorter than the time after which routers forget a connection without a word.
	maxIdleTime = 30 * time.Second
	// maxIdleConns bounds the memory of idle connections, which keep their buffers and goroutines.
	// Hosts take turns, so with more hosts than this most requests need a new connection.
	maxIdleConns = 8192
	maxLookups   = 4096
	// maxOddSites is for how many sites it is remembered that they need something special.
	maxOddSites = 4096
)

// A Resolver finds the addresses of a host name, as *net.Resolver does.
type Resolver interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// Options configure a Client.
type Options struct {
	UserAgent, AcceptLanguage, AcceptEncoding string // headers; an empty one is not sent

	Timeout      time.Duration // for a whole fetch, from the name lookup to the end of the body
	Conns        int           // requests wanted at once
	HostConns    int           // idle connections kept for one host and port
	AllowPrivate []netip.Prefix
	// Seeds returns the authorities (host or host:port) of the seeds related to a host name or
	// IP literal (given without brackets). It is called, from any goroutine, only when a private
	// address is met: with the name and, if that permits nothing, with the address.
	Seeds    func(host string) []string
	Resolver Resolver // nil for the system's
	TLS      *tls.Config
	Roots    []*x509.Certificate // trusted besides those of TLS, or of the system
	Insecure urlfilter.Hosts     // whose certificates are not checked
	TempDir  string              // where bodies overflow; "" for the system's

	// Proxy carries every request but those to the hosts in NoProxy. If it is nil,
	// HTTP_PROXY, HTTPS_PROXY and NO_PROXY decide, and loopback hosts are reached directly.
	Proxy   *url.URL
	NoProxy []string
	// ProxyLogin is for a proxy whose address has none.
	ProxyLogin *url.Userinfo
}

// A Client fetches URLs. It is safe for concurrent use.
type Client struct {
	timeout   time.Duration
	header    http.Header // sent with every request
	inFlight  chan struct{}
	proxies   *proxies
	dialer    *dialer
	bodies    *bodyStore
	downloads atomic.Int32
	// keepAlive reuses connections, and singleUse makes a new one for each request.
	keepAlive, singleUse *http.Transport
	// keepAliveHTTP1 serves http1Sites, whose HTTP/2 has failed, as keepAlive may still hold such a connection to them.
	keepAliveHTTP1 *http.Transport
	http1Sites     *lru.Cache[endpoint, struct{}]
	stop           context.CancelFunc
}

// New returns a Client, which must be closed.
func New(o Options) *Client {
	descriptors := max(descriptorLimit()-spareDescriptors, 4)
	unwanted := descriptors - o.Conns - maxIdleConns/4 // the rest of the idle ones yield to lookups
	lookups := min(max(descriptors/16, unwanted/2, 1), maxLookups)
	sockets := descriptors - 2*lookups - 1 // a lookup asks for A and AAAA at once; one is the spool
	conns := min(max(o.Conns, 1), sockets)
	lifetime, stop := context.WithCancel(context.Background())
	c := &Client{
		timeout:  cmp.Or(o.Timeout, defaultTimeout),
		header:   commonHeader(&o),
		inFlight: make(chan struct{}, conns),
		proxies:  newProxies(&o),
		bodies:   newBodyStore(o.TempDir),
		stop:     stop,

		http1Sites: newCache[endpoint, struct{}](maxOddSites),
	}
	names := newNameCache(lifetime, o.Resolver, lookups, c.timeout)
	c.dialer = &dialer{
		names:   names,
		guard:   &guard{allowed: o.AllowPrivate, seeds: o.Seeds, names: names},
		sockets: &socketLimit{open: make(chan struct{}, min(conns+maxIdleConns, sockets)), closeIdle: c.closeIdle, lifetime: lifetime},
		trust:   newTrust(&o, func(url string) ([]byte, error) { return c.download(lifetime, url) }),
	}
	c.keepAlive = c.newTransport(o.HostConns)
	c.keepAliveHTTP1 = c.newTransport(o.HostConns)
	c.singleUse = c.newTransport(o.HostConns)
	c.singleUse.DisableKeepAlives = true
	return c
}

func newCache[K comparable, V any](size int) *lru.Cache[K, V] {
	cache, _ := lru.New[K, V](size) // fails only for a size below 1
	return cache
}

func (c *Client) newTransport(hostConns int) *http.Transport {
	pingTime := max(c.timeout, defaultTimeout) / 2
	return &http.Transport{
		DialContext:    c.dialForExchange,
		DialTLSContext: c.dialForExchange,
		// The dialer deals with proxies. This hook is the one that can stop the transport before it tries again.
		Proxy:                  func(r *http.Request) (*url.URL, error) { return nil, exchangeOf(r.Context()).forbidRepeat() },
		ForceAttemptHTTP2:      true,
		DisableCompression:     true,
		MaxResponseHeaderBytes: maxHeaderSize,
		MaxIdleConns:           maxIdleConns,
		MaxIdleConnsPerHost:    max(hostConns, 1),
		IdleConnTimeout:        maxIdleTime,
		HTTP2: &http.HTTP2Config{
			// What a server may send ahead of our reading lies outside the budget for bodies.
			MaxReceiveBufferPerStream: 256 << 10,
			MaxReadFrameSize:          16 << 10,
			// A timeout ends only its own stream, so a dead connection would go on taking requests.
			SendPingTimeout: pingTime,
			PingTimeout:     pingTime,
		},
	}
}

func (c *Client) closeIdle() {
	c.keepAlive.CloseIdleConnections()
	c.keepAliveHTTP1.CloseIdleConnections()
	c.singleUse.CloseIdleConnections()
}

// Close closes all connections. Responses stay readable until they are released.
func (c *Client) Close() {
	c.closeIdle()
	c.stop()
}

// Conns returns Options.Conns, lowered to fit the descriptor limit. Further requests wait their turn.
func (c *Client) Conns() int { return cap(c.inFlight) }

// Downloads returns how many bodies are coming in at more than a trickle.
func (c *Client) Downloads() int { return int(c.downloads.Load()) }

// Address returns the address that stands for a host name or IP literal: the first in a fixed
// order that may be contacted. It is the zero Addr for a name that a proxy resolves.
func (c *Client) Address(ctx context.Context, host string) (netip.Addr, error) {
	host = unbracket(host)
	if c.proxies.cover(host) && !isLiteral(host) {
		return netip.Addr{}, nil
	}
	// Port 80 is open on every address that is permitted at all.
	addrs, err := c.dialer.guard.permitted(ctx, endpoint{host, 80})
	if err != nil {
		return netip.Addr{}, cmp.Or(ctx.Err(), err)
	}
	return addrs[0], nil
}

// Get fetches a URL. Any status is a Response, which the caller must release.
func (c *Client) Get(ctx context.Context, request Request) (*Response, error) {
	route, err := c.routeTo(request.URL)
	if err != nil {
		return nil, err
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	select {
	case c.inFlight <- struct{}{}:
		defer func() { <-c.inFlight }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	response, err := c.fetch(ctx, &request, route)
	if err == nil && response.Broken != nil && ctx.Err() != nil {
		response.Release()
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	response.Sent = request.ownFields(c.header)
	return response, nil
}

// fetch speaks HTTP/1.1 to a site from the time that it asks for that, or that its HTTP/2 proves faulty.
func (c *Client) fetch(ctx context.Context, request *Request, route route) (*Response, error) {
	deadline := time.Now().Add(c.timeout)
	onlyHTTP1 := route.secure() && c.http1Sites.Contains(route.site)
	response, err := c.sendOnLiveConn(ctx, request, route, deadline, onlyHTTP1)
	if err == nil || onlyHTTP1 || !route.secure() || !blamesHTTP2(err) {
		return response, err
	}
	c.http1Sites.Add(route.site, struct{}{})
	if !requiresHTTP1(err) {
		return nil, err
	}
	return c.sendOnLiveConn(ctx, request, route, deadline, true)
}

// sendOnLiveConn tries a used connection if there is one, and then a new one if the server had given that one up.
func (c *Client) sendOnLiveConn(ctx context.Context, request *Request, route route, deadline time.Time, onlyHTTP1 bool) (*Response, error) {
	if request.Method != http.MethodPost { // which could not safely be sent again
		transport := c.keepAlive
		if onlyHTTP1 {
			transport = c.keepAliveHTTP1
		}
		first := &exchange{route: route, deadline: deadline, onlyHTTP1: onlyHTTP1}
		response, err := c.send(ctx, transport, request, first)
		if !first.reused || !looksStale(response, err) || ctx.Err() != nil {
			return response, err
		}
		if err == nil {
			response.Release()
		}
	}
	return c.send(ctx, c.singleUse, request, &exchange{route: route, deadline: deadline, onlyHTTP1: onlyHTTP1})
}

// download gets a small file for a request that is under way, and so does not wait its turn.
func (c *Client) download(ctx context.Context, url string) ([]byte, error) {
	route, err := c.routeTo(url)
	if err != nil {
		return nil, err
	}
	response, err := c.fetch(ctx, &Request{URL: url, MaxBody: 64 << 10}, route)
	if err != nil {
		return nil, err
	}
	defer response.Release()
	body, err := response.Body()
	return bytes.Clone(body), err
}

// looksStale reports whether a connection that the server had given up would lead to this result.
func looksStale(response *Response, err error) bool {
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure.stale
	}
	return err == nil && response.Status == http.StatusRequestTimeout // a server's farewell to an idle connection
}
