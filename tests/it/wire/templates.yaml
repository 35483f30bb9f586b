a resource name keeps its slashes and must have its shape:
  route: GET /v2/{name=halls/*/cases/*}
  document:
    paths:
      /v2/{name=halls/*}: { get: {} }
      /v2/{name=halls/*/cases/*/keys/*}: { get: {} }
      /v2/{name=halls/*/cases/*}:open: { post: {} }
      /v2/{other}:melt: { post: {} }
      /v2/{name=halls/*/cases/all}: { get: {} }
  operation: { parameters: [{ name: name, in: path }] }
  calls:
    - { with: { name: halls/a b/cases/3 }, target: /v2/halls/a%20b/cases/3 }
    - { with: { name: "3" }, refused: [name], shows: [halls/*/cases/*] }
    - { with: { name: halls/1 }, refused: [name] }
    - { with: { name: halls/1/cases/3/keys/4 }, refused: [name] }
    - { with: { name: vaults/1/cases/3 }, refused: [name] }
    - { with: { name: halls/1/cases/ }, refused: [name] }
    - { with: { name: halls/../cases/3 }, refused: [name] }
    - { with: { name: "halls/1/cases/3:open" }, refused: [name] }
    - { with: { name: "halls/1/cases/3:melt" }, refused: [name] }
    - { with: { name: halls/1/cases/3%2Fkeys%2F4 }, refused: [name] }
    - { with: { name: halls/1/cases/all }, refused: [name] }

a shape that is more specific than another has no rival in it:
  route: GET /v2/{parent=halls/*/wings/main}/cases
  document: { paths: { "/v2/{parent=halls/*/wings/*}/cases": { get: {} }, "/v2/{a}/{b}/{c}/{d}/{e}": { get: {} } } }
  calls:
    - { with: { parent: halls/1/wings/main }, target: /v2/halls/1/wings/main/cases }
    - { with: { parent: halls/1/wings/east }, refused: [parent] }

two stars take any number of segments:
  route: POST /v2/{name=halls/*/files/**}:copy
  document: { paths: { "/v2/{name=halls/*/files/**}/locks:copy": { post: {} } } }
  calls:
    - { with: { name: halls/1/files/a/b/c }, target: "/v2/halls/1/files/a/b/c:copy" }
    - { with: { name: halls/1/files/a/b/locks }, refused: [name] }
    - { with: { name: halls/1/other/a }, refused: [name] }

a gateway's pattern is a shape too:
  route: DELETE /v2/{name_1}
  document:
    swagger: "2.0"
    paths: { "/v2/{name}": { delete: { parameters: [{ name: name, in: path, type: string, pattern: "halls/[^/]+" }] } } }
  operation: { parameters: [{ name: name_1, in: path, type: string, pattern: "halls/[^/]+/cases/[^/]+" }] }
  calls:
    - { with: { name_1: halls/1/cases/2 }, target: /v2/halls/1/cases/2 }
    - { with: { name_1: halls/1/cases/2/keys/3 }, refused: [name_1] }

a pattern without a word of its own leaves the slash escaped:
  route: GET /projects/{id}
  operation: { parameters: [{ name: id, in: path, schema: { type: string, pattern: "^[^/]+/[^/]+$" } }] }
  calls:
    - { with: { id: team/site }, target: /projects/team%2Fsite }

a bound resource name keeps its slashes:
  route: GET /v2/{parent=halls/*}/cases
  config: bind = { parent = "halls/7" }
  calls:
    - { target: /v2/halls/7/cases }

routers have signs of their own:
  route: GET /{id:[0-9]{1,3}}/{page=1}/{note?}/{file:path}
  calls:
    - { with: { id: "7", page: a/b, note: c, file: d/e }, target: /7/a%2Fb/c/d/e }

expressions for the query are no part of the path:
  route: GET /cases/{id}{?metal,tags*,year}{&page}{#part}
  operation: { parameters: [{ name: metal, in: query }, { name: year, in: path }] }
  calls:
    - { with: { id: "1" }, target: /cases/1 }
    - { with: { id: "1", metal: tin, year: 1901, tags: [a, b], page: a&b }, target: /cases/1?metal=tin&year=1901&tags=a&tags=b&page=a%26b }

a path with an expression for the query is still a route:
  route: GET /cases/{id}
  document: { paths: { "/cases/stolen{?since}": { get: {} }, "/cases/lost{/year}": { get: {} } } }
  calls:
    - { with: { id: stolen }, refused: [id] }
    - { with: { id: lost }, refused: [id] }
    - { with: { id: lostling }, target: /cases/lostling }

each operator of RFC 6570 writes its sign:
  route: GET /maps{/hall,floor}/{x,y}{;zoom}{/rooms*}/plan{.format}
  calls:
    - with: { hall: a/b, floor: "2", x: "3", y: "4", zoom: "5", rooms: [c, d], format: svg }
      target: /maps/a%2Fb/2/3,4;zoom=5/c/d/plan.svg
    - { with: { hall: a, floor: "2", x: "3", y: "4", zoom: "5", rooms: [c, ".."], format: svg }, refused: [rooms] }

reserved expansion keeps slashes and escapes:
  route: GET /files/{+path}
  document: { paths: { "/files/{path}/acl": { get: {} } } }
  calls:
    - { with: { path: "a/b:c@d%20e%z?f#g;h" }, target: "/files/a/b:c@d%20e%25z%3Ff%23g%3Bh" }
    - { with: { path: a/%61cl }, refused: [path] }
    - { with: { path: a/%2e%2E/b }, refused: [path] }
    - { with: { path: a/%2e/b }, refused: [path] }
    - { with: { path: a/%c0%ae%c0%ae/b }, refused: [path] }

allowReserved in a path keeps the value within its segment:
  route: GET /items/{urn}
  document: { openapi: 3.2.0 }
  operation: { parameters: [{ name: urn, in: path, allowReserved: true }] }
  calls:
    - { with: { urn: "urn:a@b,c%2Fd/e?f" }, target: "/items/urn:a@b,c%2Fd%2Fe%3Ff" }
    - { with: { urn: "a%2f..%2fb" }, refused: [urn] }

what looks like an escape in a bound value is text:
  route: GET /{+branch}/items
  config: bind = { branch = "n%6Frth" }
  calls:
    - { target: /n%256Frth/items }

a value of several segments cannot hide behind the literal text that follows it:
  route: GET /tree/{+folder}/files/{name}
  document: { paths: { "/tree/{+folder}/private/files/{name}": { get: {} } } }
  calls:
    - { with: { folder: a/files/b/private, name: c }, refused: [arguments] }
    - { with: { folder: a/files/b, name: c }, target: /tree/a/files/b/files/c }

nor behind a segment that only some routers drop:
  route: GET /tree/{name}
  document: { paths: { "/tree/{folder:path}/history": { get: {} } } }
  calls:
    - { with: { name: ./history }, refused: [name] }
    - { with: { name: /history }, refused: [name] }
    - { with: { name: /etc/hosts }, target: /tree/%2Fetc%2Fhosts }

a quote stays within its OData string:
  route: GET /Halls('{hall}')/Find(name='{name}',floor={floor})?$filter=tag eq '{tag}'
  operation: { parameters: [{ name: name, in: path, allowReserved: true }] }
  calls:
    - with: { hall: "d'Or", name: "a',b='", floor: "'", tag: "x' or 1" }
      target: /Halls('d%27%27Or')/Find(name='a%27%27%2Cb%3D%27%27',floor=%27)?$filter=tag%20eq%20'x%27%27%20or%201'
    - { with: { hall: a, name: "b%27", floor: "1", tag: c }, refused: [name] }

a folder may end with a slash, and the root is empty:
  route: GET /tree/{path}
  rule: allow_slashes = ["path"]
  calls:
    - { with: { path: a/b/ }, target: /tree/a/b/ }
    - { with: { path: "" }, target: /tree/ }
    - { with: { path: / }, target: /tree/ }
    - { with: { path: a// }, refused: [path] }
    - { with: { path: ../ }, refused: [path] }

the template's own last slash is not doubled:
  route: GET /tree/{path}/?list=true
  rule: allow_slashes = ["path"]
  document: { paths: { "/tree/{path}": { get: {} } } }
  calls:
    - { with: { path: a/b/ }, target: /tree/a/b/?list=true }
    - { with: { path: a }, target: /tree/a/?list=true }
    - { with: { path: "" }, target: /tree/?list=true }

a folder is no way to another route:
  route: GET /tree/{path}
  rule: allow_slashes = ["path"]
  document: { paths: { /tree: { get: {} }, "/tree/{path}/": { get: {} } } }
  calls:
    - { with: { path: "" }, refused: [path] }
    - { with: { path: a/ }, refused: [path] }
    - { with: { path: a/b }, target: /tree/a/b }

nor is the root, where the template ends with a slash:
  route: GET /tree/{+path}/
  document: { paths: { /tree/: { get: {} } } }
  calls:
    - { with: { path: "" }, refused: [path] }

only a read may name the root:
  route: DELETE /tree/{path}
  rule: allow_slashes = ["path"]
  calls:
    - { with: { path: "" }, refused: [path] }
    - { with: { path: / }, refused: [path] }
    - { with: { path: a/ }, target: /tree/a/ }

a value within the path names no folder:
  route: GET /tree/{+path}/history
  calls:
    - { with: { path: "" }, refused: [path] }
    - { with: { path: a/ }, refused: [path] }

a pattern may spell a resource name in other ways:
  route: GET /{a}/-/{b}/-/{c}/-/{d}/-/{e}
  operation:
    parameters:
      - { name: a, in: path, schema: { pattern: "^[^/]+/[^/]+/logs/[^/]+$" } }
      - { name: b, in: path, schema: { pattern: '^(halls|wings)\/[a-z][a-z0-9-]{0,9}\/\d+$' } }
      - { name: c, in: path, schema: { pattern: users/me/settings } }
      - { name: d, in: path, schema: { pattern: "^arn:[a-z]+:hall/[^/]+/cases/[^/]+$" } }
      - { name: e, in: path, schema: { pattern: "^halls/[a-z/]+$" } }
  calls:
    - with: { a: x/y/logs/z, b: wings/a/1, c: users/me/settings, d: "arn:a:hall/1/cases/2", e: halls/a/b }
      target: /x/y/logs/z/-/wings/a/1/-/users/me/settings/-/arn%3Aa%3Ahall%2F1%2Fcases%2F2/-/halls%2Fa%2Fb

a shape may have a word with a dot:
  route: GET /v2/{name=halls/*/plan.svg}
  calls:
    - { with: { name: halls/1/plan.svg }, target: /v2/halls/1/plan.svg }

a name that is declared with its signs is bound by the bare one:
  route: GET /{+branch}/items
  config: bind = { branch = "north/2" }
  operation: { parameters: [{ name: +branch, in: path }] }
  calls:
    - { target: /north/2/items }
    - { with: { branch: south }, refused: [branch] }

the last expressions of a read may be left out:
  route: GET /api/maps{/hall,floor}{.format}{?scale}
  document: { paths: { /api/maps: { post: {} }, "/api/{any}": { get: {} }, /api/maps/secret: { get: {} } } }
  calls:
    - { target: /api/maps }
    - { with: { hall: a, scale: "2" }, target: /api/maps/a?scale=2 }
    - { with: { hall: a, floor: null, format: svg }, target: /api/maps/a.svg }
    - { with: { floor: "2" }, refused: [floor] }
    - { with: { hall: secret }, refused: [arguments] }

a path that is all left out is the root:
  route: GET /{page?}
  calls:
    - { target: / }
    - { with: { page: a }, target: /a }

nothing is left out where that is another operation:
  route: GET /maps{/hall}
  document: { paths: { /maps: { get: {} } } }
  calls:
    - { refused: [hall] }

nor where the spec requires it, or more of the path follows:
  route: GET /maps{/hall}/plan{.format}
  operation: { parameters: [{ name: format, in: path, required: true }] }
  calls:
    - { refused: [format, hall] }

a write may leave out only a suffix:
  route: DELETE /maps{/hall}{.format}
  calls:
    - { refused: [hall] }
    - { with: { hall: a }, target: /maps/a }

a declared parameter may stand in the path as its router writes it:
  route: GET /halls/:hall/<int:floor>/:kept/*file
  operation: { parameters: [{ name: hall, in: path }, { name: floor, in: path }, { name: file, in: path }] }
  calls:
    - { with: { hall: a/b, floor: 2, file: c/d }, target: "/halls/a%2Fb/2/:kept/c/d" }

the suffix of Rails is optional:
  route: PUT /halls/:id(.:format)
  document: { paths: { "/halls/all(.{format})": { put: {} } } }
  operation: { parameters: [{ name: id, in: path, required: true }] }
  calls:
    - { with: { id: 1 }, target: /halls/1 }
    - { with: { id: 1, format: json }, target: /halls/1.json }
    - { with: { id: all }, refused: [arguments] }

a name in an expression for the query may be escaped:
  route: GET /cases{?%24top,%24skip}
  operation: { parameters: [{ name: $top, in: query }] }
  calls:
    - { with: { top: 1, skip: "2" }, target: /cases?%24top=1&%24skip=2 }

an OData string may be empty:
  route: GET /Halls/Find(name='{name}')
  calls:
    - { with: { name: "" }, target: /Halls/Find(name='') }
