package client

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/net/http2"
)

func TestSpoiltIdleConnectionIsReplaced(t *testing.T) {
	for _, second := range []string{"", "junk", "HTTP/1.1 408 Timeout\r\n\r\n"} {
		c, url := open(t, Options{Conns: 8, HostConns: 8}), script(t, ok+sized, second)
		var group sync.WaitGroup
		for range 8 {
			group.Go(func() {
				for range 10 {
					wantBody(t, c, url, "hello")
				}
			})
		}
		group.Wait()
	}
}

func TestSurplusIsNeverTheNextAnswer(t *testing.T) {
	for _, surplus := range []string{"\r\n", "junk", ok + "Content-Length: 5\r\n\r\nwrong"} {
		c, url := open(t, Options{Conns: 2}), script(t, ok+sized+surplus, ok+sized)
		// The second request takes the connection before the transport has looked at what is left in its buffer.
		var second sync.WaitGroup
		sent := make(chan struct{})
		onSent := &httptrace.ClientTrace{WroteHeaders: sync.OnceFunc(func() { close(sent) })}
		onIdle := &httptrace.ClientTrace{PutIdleConn: func(error) {
			second.Go(func() { wantHello(httptrace.WithClientTrace(t.Context(), onSent), t, c, url) })
			<-sent
		}}
		wantHello(httptrace.WithClientTrace(t.Context(), onIdle), t, c, url)
		second.Wait()
	}
}

func wantHello(ctx context.Context, t *testing.T, c *Client, url string) {
	response, err := c.Get(ctx, Request{URL: url})
	if err != nil {
		t.Error(err)
		return
	}
	defer response.Release()
	if body, _ := response.Body(); string(body) != "hello" {
		t.Errorf("got %q", body)
	}
}

func TestFailedRequestIsRepeatedOnceAtMost(t *testing.T) {
	const idle = 6
	for _, tc := range []struct {
		name, method, answer string
		want                 int32
	}{
		{"no answer", http.MethodGet, "", 2},
		{"a POST", http.MethodPost, "", 1},
		{"half a header", http.MethodGet, ok, 1},
		{"a malformed header", http.MethodGet, ok + "Content-Length: 4\r\n" + sized, 1},
	} {
		var failed atomic.Int32
		var arrived, done sync.WaitGroup
		arrived.Add(idle)
		s := serve(t, "plain", func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/" {
				arrived.Done()
				arrived.Wait()
				return
			}
			failed.Add(1)
			conn, _, _ := w.(http.Hijacker).Hijack()
			_, _ = io.WriteString(conn, tc.answer)
			conn.Close()
		})
		c := open(t, Options{Conns: idle, HostConns: idle})
		for range idle {
			done.Go(func() { wantBody(t, c, s.URL, "") })
		}
		done.Wait()
		_, err := c.Get(t.Context(), Request{URL: s.URL + "/fail", Method: tc.method})
		if err == nil || failed.Load() != tc.want {
			t.Errorf("%s: %d requests, and error %v; want %d", tc.name, failed.Load(), err, tc.want)
		}
	}
}

// serveFrames starts an HTTP/2 server that leaves each request to respond. Over HTTP/1.1 it says hello.
func serveFrames(t *testing.T, respond func(frames *http2.Framer, stream uint32)) string {
	s := httptest.NewUnstartedServer(http.HandlerFunc(hello))
	s.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.Config.TLSNextProto = map[string]func(*http.Server, *tls.Conn, http.Handler){
		"h2": func(_ *http.Server, conn *tls.Conn, _ http.Handler) {
			_, _ = io.CopyN(io.Discard, conn, int64(len(http2.ClientPreface)))
			frames := http2.NewFramer(conn, conn)
			_ = frames.WriteSettings()
			for {
				frame, err := frames.ReadFrame()
				if err != nil {
					return
				}
				if frame.Header().Type == http2.FrameHeaders {
					respond(frames, frame.Header().StreamID)
				}
			}
		},
	}
	s.StartTLS()
	t.Cleanup(s.Close)
	return s.URL
}

func TestHTTP2RefusalsAreNotRepeated(t *testing.T) {
	for name, refuse := range map[string]func(*http2.Framer, uint32) error{
		"refused stream": func(f *http2.Framer, stream uint32) error {
			return f.WriteRSTStream(stream, http2.ErrCodeRefusedStream)
		},
		"protocol error": func(f *http2.Framer, stream uint32) error { return f.WriteRSTStream(stream, http2.ErrCodeProtocol) },
		"going away":     func(f *http2.Framer, _ uint32) error { return f.WriteGoAway(0, http2.ErrCodeNo, nil) },
	} {
		var requests atomic.Int32
		url := serveFrames(t, func(frames *http2.Framer, stream uint32) {
			requests.Add(1)
			_ = refuse(frames, stream)
		})
		wantKind(t, open(t, Options{TLS: &tls.Config{InsecureSkipVerify: true}}), url, NoAnswer)
		if n := requests.Load(); n != 1 {
			t.Errorf("%s: %d requests", name, n)
		}
	}
}

func TestSiteThatRequiresHTTP1(t *testing.T) {
	for name, refuse := range map[string]func(*http2.Framer, uint32) error{
		"for the stream": func(f *http2.Framer, stream uint32) error {
			return f.WriteRSTStream(stream, http2.ErrCodeHTTP11Required)
		},
		"for the connection": func(f *http2.Framer, _ uint32) error { return f.WriteGoAway(0, http2.ErrCodeHTTP11Required, nil) },
	} {
		var requests atomic.Int32
		url := serveFrames(t, func(frames *http2.Framer, stream uint32) {
			requests.Add(1)
			_ = refuse(frames, stream)
		})
		c := open(t, Options{TLS: &tls.Config{InsecureSkipVerify: true}})
		for range 3 {
			wantBody(t, c, url, "hello")
		}
		if n := requests.Load(); n != 1 {
			t.Errorf("%s: %d requests over HTTP/2", name, n)
		}
	}
}

func TestFaultyHTTP2IsNotTriedAgain(t *testing.T) {
	url := serveFrames(t, func(frames *http2.Framer, stream uint32) {
		_ = frames.WriteHeaders(http2.HeadersFrameParam{StreamID: stream, BlockFragment: []byte{0x80}, EndHeaders: true})
	})
	c := open(t, Options{TLS: &tls.Config{InsecureSkipVerify: true}})
	wantKind(t, c, url, BadAnswer)
	wantBody(t, c, url, "hello")
}

func TestHTTP2ServerThatRetiresItsConnections(t *testing.T) {
	const lastStream, status200 = 29, 0x88
	url := serveFrames(t, func(frames *http2.Framer, stream uint32) {
		if stream <= lastStream {
			_ = frames.WriteHeaders(http2.HeadersFrameParam{StreamID: stream, BlockFragment: []byte{status200}, EndHeaders: true})
			_ = frames.WriteData(stream, true, []byte("hello"))
		}
		if stream >= lastStream {
			_ = frames.WriteGoAway(lastStream, http2.ErrCodeNo, nil)
		}
	})
	c := open(t, Options{Conns: 4, HostConns: 4, TLS: &tls.Config{InsecureSkipVerify: true}})
	var group sync.WaitGroup
	for range c.Conns() {
		group.Go(func() {
			for range 20 {
				wantBody(t, c, url, "hello")
			}
		})
	}
	group.Wait()
}

func TestThousandsOfHostsThatTakeTurnsKeepTheirConnections(t *testing.T) {
	const hosts = 3000
	if descriptorLimit() < 4*hosts {
		t.Skip("this process may open too few files")
	}
	c, s := open(t, Options{Conns: maxIdleConns}), serve(t, "plain", hello)
	for i := range 2 * hosts {
		wantBody(t, c, s.as(fmt.Sprintf("h%d.test", i%hosts)), "hello")
	}
	if conns := s.conns.Load(); conns != hosts {
		t.Errorf("%d hosts took %d connections", hosts, conns)
	}
}
