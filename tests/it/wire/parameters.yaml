a path value stays one segment:
  route: GET /shelves/{shelf}/books
  operation: { parameters: [{ name: shelf, in: path, schema: { type: string } }] }
  calls:
    - { with: { shelf: "x/y?z#1 %é" }, target: /shelves/x%2Fy%3Fz%231%20%25%C3%A9/books }
    - { with: { shelf: "a%2e" }, target: /shelves/a%252e/books }
    - { with: { shelf: "%2e%2e" }, refused: [shelf] }
    - { with: { shelf: v1..v2 }, target: /shelves/v1..v2/books }
    - { with: { shelf: "" }, refused: [shelf] }
    - { with: { shelf: . }, refused: [shelf] }
    - { with: { shelf: .. }, refused: [shelf] }
    - { with: { shelf: ../admin }, refused: [shelf] }
    - { with: { shelf: '..\admin' }, refused: [shelf] }
    - { with: { shelf: null }, refused: [shelf] }

slashes are kept where the operator allows them:
  route: GET /tree/{branch}/{file}
  rule: allow_slashes = ["file"]
  calls:
    - { with: { branch: fix/a, file: src/a b.rs }, target: /tree/fix%2Fa/src/a%20b.rs }
    - { with: { branch: main, file: src/../../x }, refused: [file] }
    - { with: { branch: main, file: /etc }, refused: [file] }
    - { with: { branch: main, file: a//b }, refused: [file] }

placeholders share a segment, and may come twice:
  route: GET /maps/{zoom}x{zoom}.{format}:render
  calls:
    - { with: { zoom: "2", format: png }, target: "/maps/2x2.png:render" }

a placeholder may carry a router's signs:
  route: GET /{+owner}/{name=shelves/*}/{Key+}
  operation: { parameters: [{ name: owner, in: path }, { name: name, in: path }, { name: Key, in: path }] }
  calls:
    - { with: { owner: a, name: shelves/1, Key: b/c }, target: /a/shelves/1/b/c }

a template may hold a query and a fragment:
  route: GET /find?beta=1&q={term}#second
  operation: { parameters: [{ name: term, in: query, schema: {} }, { name: page, in: query, schema: {} }] }
  calls:
    - { with: { term: a&b, page: 2 }, target: /find?beta=1&q=a%26b&page=2 }
    - { with: { term: a, page: { beta: 0 } }, refused: [page] }

the base URL keeps its path and query:
  route: GET /books/
  base: /v2/?edition=4
  operation: { parameters: [{ name: page, in: query, schema: {} }] }
  calls:
    - { with: { page: 1 }, target: /v2/books/?edition=4&page=1 }
    - { with: { page: { edition: 5 } }, refused: [page] }

an operation's own server moves the path and never the origin:
  route: GET /books
  base: /proxy/v1
  document: { servers: [{ url: "https://books.invalid/v1" }] }
  operation: { servers: [{ url: "/{version}", variables: { version: { default: v3 } } }] }
  calls:
    - { target: /proxy/v3/books }

a server on another origin is overruled:
  route: GET /books
  item: { servers: [{ url: "https://elsewhere.invalid/other" }] }
  calls:
    - { target: /books }

an operation overrides the parameters of its path:
  route: GET /books
  item: { parameters: [{ name: sort, in: query, schema: { enum: [old] } }, { name: page, in: query, schema: {} }] }
  operation: { parameters: [{ name: sort, in: query, schema: { enum: [new] } }] }
  calls:
    - { with: { sort: new, page: 2 }, target: /books?sort=new&page=2 }

query values stay values:
  route: GET /books
  operation:
    parameters:
      - { name: q, in: query, schema: { type: string, default: all } }
      - { name: link, in: query, allowReserved: true, schema: { type: string } }
      - { name: tags, in: query, explode: false, schema: { type: array } }
      - { name: ids, in: query, schema: { type: array } }
  calls:
    - { with: { q: "1+1=2&x;#ü" }, target: /books?q=1%2B1%3D2%26x%3B%23%C3%BC }
    - { with: { link: "a:/b?c=d&e#f" }, target: "/books?link=a:/b?c=d%26e%23f" }
    - { with: { tags: ["a,b", c] }, target: "/books?tags=a%2Cb,c" }
    - { with: { q: "" }, target: /books?q= }
    - { with: { q: null, ids: [] }, target: /books }
    - { with: { ids: [0, false, 1.5, 18446744073709551615] }, target: /books?ids=0&ids=false&ids=1.5&ids=18446744073709551615 }

objects nest with brackets, and cannot pose as other parameters:
  route: GET /books
  operation:
    parameters:
      - { name: where, in: query, style: deepObject, schema: { type: object } }
      - { name: extra, in: query, schema: { type: object } }
      - { name: page, in: query, schema: { type: integer, maximum: 5 } }
  calls:
    - { with: { where: { a: { b: [1, { c: 2 }] } } }, target: /books?where%5Ba%5D%5Bb%5D%5B0%5D=1&where%5Ba%5D%5Bb%5D%5B1%5D%5Bc%5D=2 }
    - { with: { extra: { tag: [a, b], gone: null } }, target: /books?tag=a&tag=b }
    - { with: { where: { "a][b": 1 } }, refused: [where] }
    - { with: { extra: { page: 99 } }, refused: [extra] }
    - { with: { extra: { _method: DELETE } }, refused: [extra] }

content parameters are sent as their media type:
  route: GET /books/{at}
  operation:
    parameters:
      - { name: at, in: path, content: { application/json: {} } }
      - { name: q, in: query, content: { application/json: { schema: { type: string } } } }
      - { name: note, in: query, content: { text/plain: { schema: { type: string } } } }
      - { name: Hint, in: header, content: { application/json: {} } }
      - { name: pref, in: cookie, content: { application/json: {} } }
  calls:
    - with: { at: [1], q: a, note: b c, Hint: { k: "l\n" }, pref: [true] }
      target: /books/%5B1%5D?q=%22a%22&note=b%20c
      headers: { hint: '{"k":"l\n"}', cookie: pref=%5Btrue%5D }

one parameter may be the whole query:
  route: COPY /books
  document: { openapi: 3.2.0 }
  operation: { parameters: [{ name: all, in: querystring, content: { application/x-www-form-urlencoded: {} } }] }
  calls:
    - { with: { all: { a: 1, b: c d } }, target: /books?a=1&b=c%20d }

headers and cookies hold one value each:
  route: GET /books
  document: { openapi: 3.2.0 }
  operation:
    parameters:
      - { name: X-Trial, in: header, schema: {} }
      - { name: theme, in: cookie, schema: {} }
      - { name: raw, in: cookie, style: cookie, schema: {} }
  calls:
    - { with: { X_Trial: false }, headers: { x-trial: "false", cookie: null } }
    - { with: { theme: "a; admin=1", raw: b%20= }, headers: { cookie: "theme=a%3B%20admin%3D1; raw=b%20=" } }
    - { with: { X_Trial: "a\nRole: root" }, refused: [X_Trial] }
    - { with: { raw: a;admin=1 }, refused: [raw] }

arguments have plain names, and parameters keep theirs:
  route: POST /books/{ref}
  operation:
    parameters:
      - { name: ref, in: cookie, schema: {} }
      - { name: ref, in: header, schema: {} }
      - { name: ref, in: query, schema: {} }
      - { name: ref, in: path, schema: {} }
      - { name: body, in: query, schema: {} }
      - { name: "filter[year]", in: query, schema: {} }
      - { name: $skip, in: query, schema: {} }
      - { name: Due<, in: query, schema: {} }
      - { name: Due>, in: query, schema: {} }
      - { name: a.b, in: query, schema: {} }
      - { name: a_b, in: query, schema: {} }
  calls:
    - { with: { ref: 1, ref_query: 2, ref_header: 3, ref_cookie: 4 }, target: /books/1?ref=2, headers: { ref: "3", cookie: ref=4 } }
    - { with: { ref: 1, body_query: 2, filter_year: 3, skip: 4 }, target: /books/1?body=2&filter%5Byear%5D=3&%24skip=4 }
    - { with: { ref: 1, Due_lt: 2, Due_gt: 3, a_b_query: 4, a_b: 5 }, target: /books/1?Due%3C=2&Due%3E=3&a.b=4&a_b=5 }

Swagger's collection formats:
  route: GET /books/{ids}
  document: { swagger: "2.0" }
  operation:
    parameters:
      - { name: ids, in: path, type: array, collectionFormat: pipes }
      - { name: usual, in: query, type: array, items: { type: integer } }
      - { name: ssv, in: query, type: array, collectionFormat: ssv }
      - { name: tsv, in: query, type: array, collectionFormat: tsv }
      - { name: multi, in: query, type: array, collectionFormat: multi }
      - { name: List, in: header, type: array }
  calls:
    - with: { ids: [1, 2], usual: [1, 2], ssv: [1, 2], tsv: [1, 2], multi: [1, 2], List: [1, 2] }
      target: /books/1%7C2?usual=1,2&ssv=1%202&tsv=1%092&multi=1&multi=2
      headers: { list: "1,2" }
    - { with: { ids: [1], usual: [a] }, refused: ["usual[0]"] }

JSON is asked for where it is offered:
  route: GET /books
  operation: { responses: { "200": { content: { application/xml: {}, application/vnd.books+json: {} } } } }
  calls:
    - { headers: { accept: application/vnd.books+json } }
