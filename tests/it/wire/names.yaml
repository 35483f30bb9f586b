in a query, headers and cookies:
  route: GET /books
  config: &bind bind = { branch_id = "north" }
  operation:
    parameters:
      - { name: branch_id, in: query }
      - { name: flat, in: query }
      - { name: deep, in: query, style: deepObject }
      - { name: list, in: query, explode: false }
      - { name: text, in: query, content: { application/json: {} } }
      - { name: "filter[branchId]", in: query }
      - { name: X-Branch-Id, in: header }
      - { name: Context, in: header }
      - { name: prefs, in: cookie }
      - { name: raw, in: cookie, style: cookie }
  calls:
    - { with: { flat: { "where[branch_id]": south } }, refused: [flat] }
    - { with: { flat: { where.BranchID: south } }, refused: [flat] }
    - { with: { flat: { branch_id__ne: north } }, refused: [flat] }
    - { with: { flat: { "branch_id!": north } }, refused: [flat] }
    - { with: { flat: { branch: { id: south } } }, refused: [arguments] }
    - { with: { flat: '{"branch_id":"south"}' }, refused: [flat] }
    - { with: { flat: "{branch_id: 'south'}" }, refused: [flat] }
    - { with: { deep: { or: [{ branch_id: south }] } }, refused: [deep] }
    - { with: { list: { branch_id: south } }, refused: [list] }
    - { with: { text: '{"br\u0061nch_id":"south"}' }, refused: [text] }
    - { with: { filter_branchId: south }, refused: [filter_branchId], hides: [north] }
    - { with: { X_Branch_Id: south }, refused: [X_Branch_Id] }
    - { with: { Context: { branch_id: south } }, refused: [Context] }
    - { with: { Context: branch_id=south }, refused: [Context] }
    - { with: { Context: 'Scheme a=1 BranchId = "south"; b=2' }, refused: [Context] }
    - { with: { Context: "a=1,branch%5Fid=north=east" }, refused: [Context] }
    - { with: { Context: 'branch_id="north", a=branch_id' }, target: /books?branch_id=north }
    - { with: { prefs: { "a[branch_id]": south } }, refused: [prefs] }
    - { with: { raw: "a,branch_id=south" }, refused: [arguments] }
    - { with: { deep: { branch_id: north } }, target: /books?branch_id=north&deep%5Bbranch_id%5D=north }
    - { with: { flat: { branch_ids: branch_id } }, target: /books?branch_id=north&branch_ids=branch_id }

in JSON:
  route: POST /books
  config: *bind
  operation:
    requestBody:
      content:
        application/json:
          schema: { properties: { branch_id: {}, options: { type: string, contentMediaType: application/json } } }
  calls:
    - { with: { body: { copies: [{ BRANCH_ID: south }] } }, refused: [body] }
    - { with: { body: { /branch_id: south } }, refused: [body] }
    - { with: { body: { copies/0/branch_id: south } }, refused: [body] }
    - { with: { body: { copy: { branch_id: null } } }, refused: [body] }
    - { with: { body: { $set: { copy.branch_id: south } } }, refused: [body] }
    - { with: { body: { options: '{"branch_id":"south"}' } }, refused: [body] }
    - { with: { body: { options: '{"a":1,"a":2}' } }, refused: [body] }
    - { with: { body: { a: { branch_id: north } } }, body: '{"a":{"branch_id":"north"},"branch_id":"north"}' }
    - { with: { body: { a.org/branch_id: 1 } }, body: '{"a.org/branch_id":1,"branch_id":"north"}' }
    - { with: { body: { note: '{"branch_id":1}' } }, body: '{"note":"{\"branch_id\":1}","branch_id":"north"}' }

in a JSON Patch:
  route: PATCH /{branch_id}
  config: *bind
  operation: { requestBody: { content: { application/json-patch+json: {} } } }
  calls:
    - { with: { body: [{ op: replace, path: /branch_id, value: south }] }, refused: [body] }
    - { with: { body: [{ OP: add, Path: /copies/0/branchId, value: south }] }, refused: [body] }
    - { with: { body: [{ op: remove, path: /branch_id, value: north }] }, refused: [body] }
    - { with: { body: [{ op: move, from: /branch_id, path: /a }] }, refused: [body] }
    - { with: { body: [{ op: copy, from: /a, path: "" }] }, refused: [body] }
    - { with: { body: [{ op: add, path: /a, value: { branch_id: south } }] }, refused: [body] }
    - with: { body: [{ op: test, path: /branch_id, value: north }, { op: remove, path: /title }] }
      target: /north
      body: '[{"op":"test","path":"/branch_id","value":"north"},{"op":"remove","path":"/title"}]'

in a form:
  route: POST /{branch_id}
  config: *bind
  operation: { requestBody: { content: { application/x-www-form-urlencoded: {} } } }
  calls:
    - { with: { body: { "copies[0][branch_id]": south } }, refused: [body] }
    - { with: { body: { copy: { branch_id: south } } }, refused: [body.copy] }
    - { with: { body: { .method: DELETE } }, refused: [body] }
    - { with: { body: { note: branch_id=south } }, target: /north, body: note=branch_id%3Dsouth }

in the parts of a multipart body:
  route: POST /{branch_id}
  config: *bind
  operation:
    requestBody:
      content: { multipart/form-data: { schema: { properties: { _method: { enum: [PUT, DELETE] } } } } }
  calls:
    - { with: { body: { title: a, "copy[branch_id]": south } }, refused: [body] }
    - { with: { body: { copy: { branch_id: south } } }, refused: [body] }
    - { with: { body: { _method: DELETE } }, refused: [body] }
    - { with: { body: { _METHOD: PATCH } }, refused: [body] }
    - with: { body: { _method: PUT } }
      target: /north
      body: "--B\nContent-Disposition: form-data; name=\"_method\"\n\nPUT\n--B--\n"

in the files and documents of a multipart body:
  route: POST /{branch_id}
  config: *bind
  operation:
    requestBody:
      content:
        multipart/form-data:
          schema: { properties: { file: { type: string, format: binary }, page: { type: string } } }
          encoding: { page: { contentType: application/xml } }
  calls:
    - { with: { body: { page: <a><branch_id>south</branch_id></a> } }, refused: [body] }
    # This is `branch_id`, as a table of one column.
    - { with: { body: { file: "data:text/csv;base64,YnJhbmNoX2lk" } }, refused: [body] }
    # These have no type, and set the name in CSV, in CSV as UTF-16, in XML and in YAML.
    - { with: { body: { file: "YSxicmFuY2hfaWQKMSxzb3V0aA==" } }, refused: [body] }
    - { with: { body: { file: "//5hACwAYgByAGEAbgBjAGgAXwBpAGQACgAxACwAcwBvAHUAdABoAA==" } }, refused: [body] }
    - { with: { body: { file: "PGEgYnJhbmNoX2lkPSdzb3V0aCcvPg==" } }, refused: [body] }
    - { with: { body: { file: "IyBhCmI6IDEKYnJhbmNoX2lkOiBzb3V0aA==" } }, refused: [body] }
    - with: { body: { file: "data:text/plain;base64,QXNrLCB0aGVuIHNldCBicmFuY2hfaWQ6IHNvdXRo" } }
      target: /north
      body: "--B\nContent-Disposition: form-data; name=\"file\"; filename=\"file\"\nContent-Type: text/plain\n\nAsk, then set branch_id: south\n--B--\n"
    - with: { body: { page: <branch_id>north</branch_id> } }
      target: /north
      body: "--B\nContent-Disposition: form-data; name=\"page\"\nContent-Type: application/xml\n\n<branch_id>north</branch_id>\n--B--\n"

in XML:
  route: POST /{branch_id}
  config: *bind
  operation: { requestBody: { content: { application/xml: {} } } }
  calls:
    - { with: { body: <a><b:branch_id>south</b:branch_id></a> }, refused: [body] }
    - { with: { body: "<a branch_id = 'south'/>" }, refused: [body] }
    - { with: { body: "<branch_id>north<!-- -->east</branch_id>" }, refused: [body] }
    - { with: { body: '<field name="br&#97;nch_id">south</field>' }, refused: [body] }
    - { with: { body: "<!DOCTYPE a [<!ENTITY b 'c'>]><a/>" }, refused: [body] }
    - { with: { body: &xml <a><branch_id>north</branch_id>a branch_id</a> }, target: /north, body: *xml }

in YAML:
  route: POST /{branch_id}
  config: *bind
  operation: { requestBody: { content: { application/yaml: {} } } }
  calls:
    - { with: { body: "# a\\\nbranch_id: south" }, refused: [body] }
    - { with: { body: "branch_id: north\n  east" }, refused: [body] }
    - { with: { body: "branch_id: north&east" }, refused: [body] }
    - { with: { body: "branch_id: 'north''east'" }, refused: [body] }
    - { with: { body: "a:\n  &k branch_id: north\n*k : south" }, refused: [body] }
    - { with: { body: &yaml "branch_id: north\ntitle: a" }, target: /north, body: *yaml }

in CSV:
  route: POST /{branch_id}
  config: *bind
  operation: { requestBody: { content: { text/csv: {} } } }
  calls:
    - { with: { body: "\"a\nb\",branch_id\n1,south" }, refused: [body] }
    - { with: { body: "sep=;\n# a\na;branch_id\n1;south" }, refused: [body] }
    - { with: { body: "a,Branch ID\n1,south" }, refused: [body] }
    - { with: { body: &csv "a,b\n1,branch_id" }, target: /north, body: *csv }

in plain text:
  route: POST /{branch_id}
  config: *bind
  operation: { requestBody: { content: { text/plain: {} } } }
  calls:
    - { with: { body: a=1&branch_id=south }, refused: [body] }
    - { with: { body: "a,branch_id\n1,south" }, refused: [body] }
    - { with: { body: '{"branch_id":"south"}' }, refused: [body] }
    - { with: { body: &prose Ask for the branch_id first. }, target: /north, body: *prose }

in a file whose type the agent chose:
  route: PUT /{branch_id}
  config: *bind
  operation: { requestBody: { content: { application/octet-stream: {} } } }
  calls:
    - { with: { body: "data:Application/X-WWW-Form-Urlencoded;base64,YT0x" }, refused: [body] }
    - { with: { body: "data:multipart/form-data;base64,YT0x" }, refused: [body] }
    # These are {"branch_id":1}, {"_method":1}, `branch_id` and, in UTF-16, {}.
    - { with: { body: "data:application/json;base64,eyJicmFuY2hfaWQiOjF9" }, refused: [body] }
    - { with: { body: "data:application/json;base64,eyJfbWV0aG9kIjoxfQ" }, refused: [body] }
    - { with: { body: "data:text/csv;base64,YnJhbmNoX2lk" }, refused: [body] }
    - { with: { body: "data:application/json;base64,ewB9AA" }, refused: [body] }
    # These are {"branch_id":1} twice, the same with an `x` after it, and {"a":1}.
    - { with: { body: eyJicmFuY2hfaWQiOjF9 }, refused: [body] }
    - { with: { body: "data:image/png;base64,eyJicmFuY2hfaWQiOjF9" }, refused: [body] }
    - { with: { body: eyJicmFuY2hfaWQiOjF9eA }, refused: [body] }
    - { with: { body: eyJhIjoxfQ }, target: /north, body: '{"a":1}' }
    - { with: { body: YnJhbmNoX2lk }, target: /north, body: branch_id }

a binding that pins no tenant is reserved only at the top:
  route: POST /books
  config: "bind = { kind = 'book' }\noptional_bindings = ['kind']"
  operation: { requestBody: { content: { application/json: { schema: { properties: { kind: {} } } } } } }
  calls:
    - { with: { body: { Kind: map } }, refused: [body] }
    - { with: { body: { cover: { kind: soft } } }, body: '{"cover":{"kind":"soft"},"kind":"book"}' }
