a literal segment wins in every spelling that a router takes:
  route: GET /loans/{id}
  base: /v1
  document: { paths: { /loans/overdue: { get: { operationId: listOverdue } } } }
  calls:
    - { with: { id: overdue }, refused: [id], hides: [overdue] }
    - { with: { id: OverDue }, refused: [id] }
    - { with: { id: overdue/ }, refused: [id] }
    - { with: { id: //overdue }, refused: [id] }
    - { with: { id: ./overdue }, refused: [id] }
    - { with: { id: "%6Fverdue" }, refused: [id] }
    - { with: { id: overdue;v=1 }, refused: [id] }
    - { with: { id: "overdue " }, refused: [id] }
    - { with: { id: overdue.json }, refused: [id] }
    - { with: { id: "7/..;/overdue" }, refused: [id] }
    - { with: { id: overdue-7 }, target: /v1/loans/overdue-7 }
    - { with: { id: 7.json }, target: /v1/loans/7.json }
    - { with: { id: a/overdue }, target: /v1/loans/a%2Foverdue }

a route counts whatever its method, and whether or not it can be served:
  route: HEAD /loans/{id}
  document:
    paths:
      /loans/renew: { post: {} }
      /loans/old: { get: { deprecated: true } }
      /loans/flawed: { get: { parameters: [{ $ref: "#/nowhere" }] } }
      /loans/lost: { $ref: "#/nowhere" }
      /loans/report.csv: { get: {} }
  calls:
    - { with: { id: renew }, refused: [id] }
    - { with: { id: old }, refused: [id] }
    - { with: { id: flawed }, refused: [id] }
    - { with: { id: lost }, refused: [id] }
    - { with: { id: report }, refused: [id] }
    - { with: { id: "7" }, target: /loans/7 }

a value adds no segment or suffix of another route, and takes none away:
  route: GET /loans/{id}
  document:
    paths:
      /loans: { get: {} }
      /loans/{id}/fines: { get: {} }
      /loans/{id}:waive: { post: {} }
      /loans/{id}/notes/{path}: { get: {} }
      /loans/batch-{n}: { get: {} }
      /loans/{id}.{format}: { get: { parameters: [{ name: format, in: path, schema: { enum: [pdf, ics] } }] } }
  calls:
    - { with: { id: 7/fines }, refused: [id] }
    - { with: { id: '7\fines' }, refused: [id] }
    - { with: { id: "7:waive" }, refused: [id] }
    - { with: { id: 7/notes/a/b }, refused: [id] }
    - { with: { id: batch-2 }, refused: [id] }
    - { with: { id: 7.pdf }, refused: [id] }
    - { with: { id: ; }, refused: [id] }
    - { with: { id: " " }, refused: [id] }
    - { with: { id: v1.2 }, target: /loans/v1.2 }
    - { with: { id: "urn:7" }, target: /loans/urn%3A7 }
    - { with: { id: a/b }, target: /loans/a%2Fb }

a route that is less specific is no rival:
  route: GET /loans/overdue/{branch}.json
  document: { paths: { "/loans/{id}/{part}": { get: {} }, "/{rest+}": { get: {} }, "/loans/overdue/{a}.{b}": { put: {} } } }
  calls:
    - { with: { branch: st.john }, target: /loans/overdue/st.john.json }

a value that spans segments ends in no other route:
  route: GET /v1/{name}
  rule: allow_slashes = ["name"]
  document: { paths: { "/v1/{name}:export": { post: {} }, "/v1/{parent}/keys": { get: {} } } }
  calls:
    - { with: { name: "shelves/1/books/2:export" }, refused: [name] }
    - { with: { name: shelves/1/keys }, refused: [name] }
    - { with: { name: shelves/1/keys/2 }, target: /v1/shelves/1/keys/2 }

an operation's own server is a part of its route:
  route: GET /{shelf}/stats
  document:
    paths:
      /stats: { get: { servers: [{ url: /internal }] } }
      /fiction/stats: { get: { servers: [{ url: /v2 }] } }
  calls:
    - { with: { shelf: internal }, refused: [shelf] }
    - { with: { shelf: fiction }, target: /fiction/stats }

a bound value reaches no other route either:
  route: GET /branches/{branch}
  config: bind = { branch = "all" }
  document: { paths: { /branches/all: { get: {} } } }
  calls:
    - { refused: [arguments] }

a refusal for an escaped slash names the way out:
  route: GET /packages/{name}
  document: &packages { paths: { "/packages/{name}/{version}": { get: {} }, /packages/all: { get: {} } } }
  calls:
    - { with: { name: "@scope/pkg" }, refused: [name], shows: [keeps_escaped_slashes] }
    - { with: { name: all }, refused: [name], hides: [keeps_escaped_slashes] }

an API that keeps escaped slashes takes them in any value:
  route: GET /packages/{name}
  config: keeps_escaped_slashes = true
  document: *packages
  calls:
    - { with: { name: "@scope/pkg" }, target: /packages/%40scope%2Fpkg }
    - { with: { name: all }, refused: [name] }
    - { with: { name: a/../all }, refused: [name] }

a slash that is sent as it is always divides:
  route: GET /packages/{name}
  config: keeps_escaped_slashes = true
  rule: allow_slashes = ["name"]
  document: *packages
  calls:
    - { with: { name: a/b }, refused: [name] }

a fixed query tells operations on one path apart:
  route: POST /shelves
  operation:
    parameters: [{ name: more, in: query }, { name: Action, in: query }, { name: id, in: query }]
    requestBody: { content: { application/x-www-form-urlencoded: {} } }
  document:
    paths:
      /shelves?acl: { post: {} }
      /shelves?tags: { delete: {} }
      /shelves?kind=old&all: { post: {} }
      "/shelves#Action=Burn": { post: {} }
      "/shelves#id": { post: {} }
  calls:
    - { with: { more: { acl: "" } }, refused: [arguments] }
    - { with: { more: { kind: old, ALL: 1 } }, refused: [arguments] }
    - { with: { Action: Burn }, refused: [arguments] }
    - { with: { body: { Action: Burn } }, refused: [arguments] }
    - { with: { more: { kind: old, tags: 1 } }, target: /shelves?kind=old&tags=1 }
    - { with: { Action: Dust, id: 7 }, target: /shelves?Action=Dust&id=7 }

an operation's own fixed query is no rival:
  route: GET /shelves?kind=old&all
  document: { paths: { "/shelves?kind=old": { get: {} }, "/shelves?kind=new": { get: {} } } }
  calls:
    - { target: /shelves?kind=old&all }

a value climbs out of its place in no spelling:
  route: GET /{branch}/loans/{id}
  config: bind = { branch = "north" }
  calls:
    - { with: { id: "..;/..;/south/loans/7" }, refused: [id] }
    - { with: { id: "%2e%2e/%2E%2e/south/loans/7" }, refused: [id] }
    - { with: { id: "..;/..;/not-in-the-spec" }, refused: [id] }
    - { with: { id: main..next }, target: /north/loans/main..next }
