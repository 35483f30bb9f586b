nothing of the caller's request goes upstream:
  route: GET /books
  calls:
    - { headers: { authorization: null, cookie: null, x-hop: null, mcp-protocol-version: null } }

a bearer token is no argument:
  route: GET /books
  config: auth = { type = "bearer", token = { env = "API_KEY" } }
  operation: { parameters: [{ name: Authorization, in: header, required: true }] }
  calls:
    - { headers: { authorization: Bearer sk-7d41c09be2 } }
    - { with: { Authorization: mine }, refused: [Authorization] }

basic credentials are redacted in their encoded form too:
  route: GET /books
  config: auth = { type = "basic", username = "ann", password = { env = "API_KEY" } }
  calls:
    - headers: { authorization: Basic YW5uOnNrLTdkNDFjMDliZTI= }
      reply: { media_type: text/plain, text: you sent YW5uOnNrLTdkNDFjMDliZTI= }
      shows: [you sent]
      hides: [YW5uOnNrLTdkNDFjMDliZTI]

a key in the query cannot be replaced or read:
  route: GET /books
  config: auth = { type = "api_key", in = "query", name = "api_key", value = { env = "API_KEY" } }
  operation: { parameters: [{ name: api_key, in: query, required: true }, { name: more, in: query }] }
  calls:
    - with: { more: { a: 1 } }
      target: /books?a=1&api_key=sk-7d41c09be2
      reply: { status: 403, media_type: text/plain, text: sk-7d41c09be2 is suspended }
      shows: [is suspended]
    - { with: { more: { API_KEY: mine } }, refused: [more] }

a key in a cookie joins the others:
  route: GET /books
  config: auth = { type = "api_key", in = "cookie", name = "sid", value = { env = "API_KEY" } }
  operation: { parameters: [{ name: prefs, in: cookie }] }
  calls:
    - { with: { prefs: dark }, headers: { cookie: sid=sk-7d41c09be2; prefs=dark } }
    - { with: { prefs: { sid: mine } }, refused: [prefs] }

configured headers are sent, and are no arguments:
  route: GET /books
  config: headers = { X-Edition = "2", Accept = "text/csv" }
  operation: { parameters: [{ name: x-edition, in: header, required: true }] }
  calls:
    - { headers: { x-edition: "2", accept: text/csv } }
    - { with: { x_edition: "3" }, refused: [x_edition] }

headers that change identity or routing are no arguments:
  route: GET /books
  operation:
    parameters:
      - { name: Host, in: header }
      - { name: Impersonate-Group, in: header }
      - { name: On-Behalf-Of, in: header }
      - { name: X_HTTP_Method_Override, in: header }
      - { name: sudo, in: query }
  calls:
    - with: { Host: a, Impersonate_Group: a, On_Behalf_Of: a, X_HTTP_Method_Override: a, sudo: a }
      refused: [Host, Impersonate_Group, On_Behalf_Of, X_HTTP_Method_Override, sudo]

bound values fill every place of their name:
  route: POST /{region}/books
  config: bind = { region = { env = "REGION" }, branch = "1" }
  rule: bind = { branch = 12 }
  operation:
    parameters: [{ name: branch, in: query }, { name: Branch, in: header }, { name: more, in: query }]
    requestBody: { content: { application/json: { schema: { required: [branch], properties: { branch: { type: integer } } } } } }
  calls:
    - { with: { body: { a: 1 } }, target: /north%2F2/books?branch=12, headers: { branch: "12" }, body: '{"a":1,"branch":12}' }
    - { target: /north%2F2/books?branch=12, body: '{"branch":12}' }
    - { with: { region: south }, refused: [region] }
    - { with: { body: { branch: 1 } }, refused: [body] }
    - { with: { body: { BRANCH: 1 } }, refused: [body] }
    - { with: { more: { "branch[]": 1 } }, refused: [more] }
    - { with: { more: { branch: { ne: 12 } } }, refused: [more] }

a key that is bound into the path is redacted:
  route: GET /bot{token}/me
  config: bind = { token = { env = "API_KEY" } }
  calls:
    - { target: /botsk-7d41c09be2/me, reply: { status: 404, media_type: text/plain, text: no /botsk-7d41c09be2 }, shows: [no /bot] }

a key in the base URL is redacted:
  route: GET /books
  base: /v1?code=k-0b1c2d3e4f
  calls:
    - { target: /v1/books?code=k-0b1c2d3e4f, reply: { media_type: text/plain, text: for k-0b1c2d3e4f }, hides: [k-0b1c2d3e4f] }

a removed field stays hidden in what is only nearly JSON:
  route: GET /books
  config: results = { remove = ["ssn"] }
  calls:
    - { reply: { media_type: application/json, text: '{"ssn": "078-05", "score": NaN}' }, shows: [withheld], hides: [078-05] }
    - { reply: { media_type: text/event-stream, text: "data: {\"ssn\": \"078-05\", \"a\": \"kept\"}\n\n" }, shows: [kept], hides: [078-05] }
