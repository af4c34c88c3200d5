# How a kubelet judges an httpGet. The results and requests are those of Go 1.24's net/http, set up as the kubelet sets it up.
#
#   get       fields of the httpGet, besides its port
#   answers   what the server sends on each connection, the last for all that follow; by default a plain 200.
#             It then closes the connection, unless the answer ends in <hang>. <N> stands for N bytes
#   redirects how many redirects come before those answers
#   probe     passed, warning, failed or errored; by default passed
#   hook      the same for a hook; by default passed. "waits" is one that never ends
#   sent      how the last request of the probe begins, with | for each line's end
#   kubelet   where cglet differs on purpose, the kubelet's own result or request

# The request
- name: default headers
  sent: "GET / HTTP/1.1|Host: 127.0.0.1:PORT|User-Agent: kube-probe/1.34|Accept: */*|Connection: close||"
- name: headers are spelt, sorted and trimmed as by Go, and may repeat
  get: {httpHeaders: [{name: x-b, value: " 1 "}, {name: X-A, value: "☕"}, {name: X-B, value: "2"}, {name: user-agent, value: me}]}
  sent: "GET / HTTP/1.1|Host: 127.0.0.1:PORT|User-Agent: me|Accept: */*|X-A: ☕|X-B: 1|X-B: 2|Connection: close||"
- name: empty Host, User-Agent and Accept
  get: {httpHeaders: [{name: Host, value: ""}, {name: User-Agent, value: ""}, {name: Accept, value: ""}]}
  sent: "GET / HTTP/1.1|Host: 127.0.0.1:PORT|Connection: close||"
- name: a virtual host
  get: {httpHeaders: [{name: host, value: shop.example}, {name: Accept, value: text/plain}]}
  sent: "GET / HTTP/1.1|Host: shop.example|User-Agent: kube-probe/1.34|Accept: text/plain|Connection: close||"
- name: an invalid Host
  get: {httpHeaders: [{name: Host, value: "a b"}]}
  sent: "GET / HTTP/1.1|Host: |User-Agent: kube-probe/1.34|Accept: */*|Connection: close||"
- name: headers that frame a body are dropped
  get: {httpHeaders: [{name: Content-Length, value: "5"}, {name: Transfer-Encoding, value: chunked}, {name: Expect, value: x}]}
  sent: "GET / HTTP/1.1|Host: 127.0.0.1:PORT|User-Agent: kube-probe/1.34|Accept: */*|Expect: x|Connection: close||"
- name: an upgrade
  get: {httpHeaders: [{name: Upgrade, value: websocket}, {name: Connection, value: Upgrade}]}
  sent: "GET / HTTP/1.1|Host: 127.0.0.1:PORT|User-Agent: kube-probe/1.34|Accept: */*|Connection: Upgrade|Upgrade: websocket||"
- name: a value with a line break
  get: {httpHeaders: [{name: X-A, value: "a\r\nX-B: b"}]}
  probe: failed
  hook: failed

# The URL
- {name: no leading slash, get: {path: "ok?a=b#c"}, sent: "GET /ok?a=b "}
- {name: only a query, get: {path: "?a={b}"}, sent: "GET /?a={b} "}
- {name: a whole URL, get: {path: "https://elsewhere.invalid:1/ok?a"}, sent: "GET /ok?a HTTP/1.1|Host: 127.0.0.1:PORT|"}
- name: a whole URL with a password
  get: {path: "http://me:p%40ss@localhost/ok"}
  sent: "GET /ok HTTP/1.1|Host: 127.0.0.1:PORT|User-Agent: kube-probe/1.34|Accept: */*|Authorization: Basic bWU6cEBzcw==|"
- {name: two slashes begin a host, get: {path: "//a/b"}, sent: "GET /b "}
- {name: escapes stay as written, get: {path: "/a%2fb/[c](d)*/../e"}, sent: "GET /a%2fb/[c](d)*/../e "}
- {name: other bytes are escaped, get: {path: "/a b/é%2f(c)"}, sent: "GET /a%20b/%C3%A9/%28c%29 "}
- {name: a path that is no URL is all escaped, get: {path: "/100%?a=b"}, sent: "GET /100%25%3Fa=b "}
- {name: a line break in the path, get: {path: "/a\r\nb"}, sent: "GET /a%0D%0Ab "}
- {name: a space in the query, get: {path: "/?a=b c"}, sent: "GET /?a=b%20c ", kubelet: "GET /?a=b c "}
- {name: a host's name, get: {host: localhost}, sent: "GET / HTTP/1.1|Host: localhost:PORT|"}

# The status
- {name: "299", answers: ["HTTP/1.1 299 X\r\nContent-Length: 0\r\n\r\n<hang>"]}
- {name: "304", answers: ["HTTP/1.1 304 X\r\nContent-Length: 9\r\n\r\n<hang>"], probe: warning}
- {name: "400", answers: ["HTTP/1.1 400 X\r\n\r\n"], probe: failed}
- {name: "404", answers: ["HTTP/1.1 404 X\r\n\r\n"], probe: failed}
- {name: "503", answers: ["HTTP/1.1 503 X\r\n\r\n"], probe: failed}
- name: interim responses
  answers: ["HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nLink: x\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"]
- {name: an interim response and a bad one, answers: ["HTTP/1.1 102 X\r\n\r\nHTTP/1.1 500 X\r\n\r\n"], probe: failed}
- {name: only an interim response, answers: ["HTTP/1.1 100 Continue\r\n\r\n"], probe: failed, hook: failed}
- {name: "101", answers: ["HTTP/1.1 101 X\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n"], probe: failed}

# The head
- {name: HTTP/1.0 without a reason, answers: ["HTTP/1.0 200\r\n\r\nok"]}
- {name: bare line feeds, answers: ["HTTP/1.1 200 OK\nContent-Length: 2\n\nok<hang>"]}
- {name: a space in a name, answers: ["HTTP/1.1 200 OK\r\nContent Type: a\r\nContent-Length: 2\r\n\r\nok<hang>"]}
- {name: a folded line, answers: ["HTTP/1.1 200 OK\r\nX-A: a\r\n b\r\nContent-Length: 2\r\n\r\nok<hang>"]}
- {name: a value that is not ASCII, answers: ["HTTP/1.1 200 Ça va\r\nX-A: ☕\r\nContent-Length: 0\r\n\r\n<hang>"]}
- {name: a large header, answers: ["HTTP/1.1 200 OK\r\nX-A: <100000>\r\nContent-Length: 0\r\n\r\n<hang>"]}
- {name: a huge header, answers: ["HTTP/1.1 200 OK\r\nX-A: <300000>\r\n\r\n"], probe: failed, hook: failed, kubelet: passed}
- {name: a length twice, answers: ["HTTP/1.1 200 OK\r\nContent-Length: 2\r\nContent-Length: 2\r\n\r\nok<hang>"]}
- {name: two lengths, answers: ["HTTP/1.1 200 OK\r\nContent-Length: 2\r\nContent-Length: 3\r\n\r\nok"], probe: failed, hook: failed}
- {name: an empty length, answers: ["HTTP/1.1 200 OK\r\nContent-Length: \r\n\r\nok"], probe: failed, hook: failed}
- {name: a length and chunks, answers: ["HTTP/1.1 200 OK\r\nContent-Length: 9\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\n\r\n<hang>"]}
- {name: chunks in HTTP/1.0, answers: ["HTTP/1.0 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\n\r\n"]}
- {name: HTTP/1.0 that only claims chunks, answers: ["HTTP/1.0 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nall is well\r\n"]}
- {name: HTTP/2.0 in a status line, answers: ["HTTP/2.0 200 OK\r\nContent-Length: 0\r\n\r\n"]}
- {name: 204 with chunks, answers: ["HTTP/1.1 204 X\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n<hang>"]}
- {name: 204 with a length, answers: ["HTTP/1.1 204 X\r\nContent-Length: 2\r\n\r\n<hang>"]}
- {name: not HTTP, answers: ["+PONG\r\n\r\n"], probe: failed, hook: failed}
- {name: no answer, answers: [""], probe: failed, hook: failed}
- {name: half a head, answers: ["HTTP/1.1 200 OK\r\nX-A: a\r\n"], probe: failed, hook: failed}
- {name: silence, answers: ["<hang>"], probe: failed, hook: waits}

# The body
- {name: more than the length, answers: ["HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok and more\r\n\r\n<hang>"]}
- {name: chunks with extensions and a trailer, answers: ["HTTP/1.1 200 OK\r\nTransfer-Encoding: Chunked\r\n\r\n2;a=b\r\nok\r\n0\r\nX-A: a\r\n\r\n<hang>"]}
- {name: a space after a chunk's size, answers: ["HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2 \r\nok\r\n0\r\n\r\n<hang>"]}
- {name: a body that is cut, answers: ["HTTP/1.1 200 OK\r\nContent-Length: 50\r\n\r\nok"], probe: errored}
- {name: a bad status whose body is cut, answers: ["HTTP/1.1 500 X\r\nContent-Length: 50\r\n\r\nno"], probe: errored}
- {name: chunks that are cut, answers: ["HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n"], probe: errored}
- {name: a bad chunk, answers: ["HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n"], probe: errored}
- {name: a body that hangs, answers: ["HTTP/1.1 200 OK\r\n\r\n<10239><hang>"], probe: errored, hook: waits}
- {name: a body that hangs after 10 KiB, answers: ["HTTP/1.1 200 OK\r\n\r\n<10240><hang>"]}
- {name: a long body that never begins, answers: ["HTTP/1.1 200 OK\r\nContent-Length: 10241\r\n\r\n<hang>"], probe: errored}

# Redirects
- name: a redirect keeps the headers and adds Referer
  get: {path: /a/b/c, httpHeaders: [{name: Host, value: shop.example}, {name: Authorization, value: x}]}
  answers: ["HTTP/1.1 302 X\r\nLocation: ../d e?f=|\r\n\r\n", "HTTP/1.1 200 OK\r\n\r\n"]
  sent: "GET /a/d%20e?f=| HTTP/1.1|Host: shop.example|User-Agent: kube-probe/1.34|Accept: */*|Authorization: x|Referer: http://127.0.0.1:PORT/a/b/c|"
- name: a redirect to a whole URL drops Host
  get: {httpHeaders: [{name: Host, value: shop.example}]}
  answers: ["HTTP/1.1 308 X\r\nLocation: HTTP://127.0.0.1:PORT\r\n\r\n", "HTTP/1.1 200 OK\r\n\r\n"]
  sent: "GET / HTTP/1.1|Host: 127.0.0.1:PORT|"
- name: a redirect to a query
  get: {path: /dir/page}
  answers: ["HTTP/1.1 301 X\r\nLocation: ?lang=en\r\n\r\n", "HTTP/1.1 200 OK\r\n\r\n"]
  sent: "GET /dir/page?lang=en "
- {name: a redirect to a failure, answers: ["HTTP/1.1 307 X\r\nLocation: /b\r\n\r\n", "HTTP/1.1 500 X\r\n\r\n"], probe: failed}
- {name: a redirect to another host, answers: ["HTTP/1.1 302 X\r\nLocation: //localhost:PORT/\r\n\r\n"], probe: warning}
- {name: a redirect without a location, answers: ["HTTP/1.1 302 X\r\n\r\n"], probe: warning}
- {name: "300 is not followed", answers: ["HTTP/1.1 300 X\r\nLocation: /b\r\n\r\n", "HTTP/1.1 500 X\r\n\r\n"], probe: warning}
- {name: a location that is no URL, answers: ["HTTP/1.1 302 X\r\nLocation: /%zz\r\n\r\n"], probe: failed, hook: failed}
- {name: a redirect to another protocol, answers: ["HTTP/1.1 302 X\r\nLocation: ftp://127.0.0.1:PORT/\r\n\r\n"], probe: failed, hook: failed}
- {name: nine redirects, redirects: 9}
- {name: ten redirects, redirects: 10, probe: failed, hook: failed}

# TLS
- {name: HTTPS to a plain server, get: {scheme: HTTPS}, probe: failed, hook: warning}
