JSON goes as multipart when it has a file:
  route: PATCH /exhibits
  config: bind = { hall = "east" }
  operation:
    requestBody:
      content:
        application/json: &exhibit { schema: { $ref: "#/components/schemas/Exhibit" } }
        multipart/form-data: *exhibit
  document:
    components: { schemas: { Exhibit: { properties: { hall: {}, photo: { type: string, format: binary } } } } }
  calls:
    - { with: { body: { photo: null, size: { cm: 3 } } }, body: '{"photo":null,"size":{"cm":3},"hall":"east"}' }
    - with: { body: { photo: b25l } }
      headers: { content-type: multipart/form-data; boundary=B }
      body: |
        --B
        Content-Disposition: form-data; name="photo"; filename="photo"
        Content-Type: application/octet-stream

        one
        --B
        Content-Disposition: form-data; name="hall"

        east
        --B--
    - { with: { body: { photo: b25l, note: null } }, refused: [body.note] }
    - { with: { body: { photo: b25l, "move[hall]": west } }, refused: [body] }
    - { with: { body: { photo: b25l, move: { hall: west } } }, refused: [body] }

a file that only the form has can be given too:
  route: POST /exhibits
  operation:
    requestBody:
      content:
        application/json: { schema: { required: [url], properties: { url: { type: string } } } }
        multipart/form-data: { schema: { required: [photo], properties: { photo: { type: string, format: binary } } } }
  calls:
    - { with: { body: { url: a } }, body: '{"url":"a"}', headers: { content-type: application/json } }
    - with: { body: { photo: b25l } }
      body: |
        --B
        Content-Disposition: form-data; name="photo"; filename="photo"
        Content-Type: application/octet-stream

        one
        --B--

JSON that takes the file as text stays JSON:
  route: POST /exhibits
  operation:
    requestBody:
      content:
        application/json: { schema: { properties: { photo: { type: string } } } }
        multipart/form-data: { schema: { properties: { photo: { type: string, format: binary } } } }
  calls:
    - { with: { body: { photo: b25l } }, body: '{"photo":"b25l"}' }

a field without a type is a file if it is given as one:
  route: POST /exhibits
  document: { openapi: 3.1.0 }
  operation:
    requestBody:
      content:
        multipart/form-data:
          schema: { properties: { any: {}, photo: {}, text: { type: string }, scans: { type: array, items: {} } } }
          encoding: { scans: { contentType: image/png } }
  calls:
    - with:
        body:
          any: "data: a, b"
          photo: "data:text/csv;name=a.csv,x%2Cy\n1;base64,2"
          text: "data:,a"
          scans: [b25l, "data:image/gif;name=a,b.gif;base64,dHdv"]
      body: |
        --B
        Content-Disposition: form-data; name="any"

        data: a, b
        --B
        Content-Disposition: form-data; name="photo"; filename="a.csv"
        Content-Type: text/csv

        x,y
        1;base64,2
        --B
        Content-Disposition: form-data; name="text"

        data:,a
        --B
        Content-Disposition: form-data; name="scans"; filename="scans"
        Content-Type: image/png

        one
        --B
        Content-Disposition: form-data; name="scans"; filename="a,b.gif"
        Content-Type: image/gif

        two
        --B--

a file that is given as text is guarded as any other:
  route: PUT /exhibits
  config: bind = { hall = "east" }
  operation: { parameters: [{ name: hall, in: query }], requestBody: { content: { application/octet-stream: {} } } }
  calls:
    - { with: { body: "data:text/plain,a%20b" }, target: /exhibits?hall=east, body: a b, headers: { content-type: text/plain } }
    - { with: { body: 'data:application/json,{"h%61ll":"west"}' }, refused: [body] }
    - { with: { body: "data:application/x-www-form-urlencoded,hall=west" }, refused: [body] }

a body whose encoding is base64 is sent so:
  route: PUT /photos
  config: bind = { hall = "east" }
  document: { openapi: 3.1.0 }
  operation:
    parameters: [{ name: hall, in: query }]
    requestBody: { content: { image/png: { schema: { type: string, contentEncoding: base64 } } } }
  calls:
    - { with: { body: AP8= }, target: /photos?hall=east, body: AP8=, headers: { content-type: image/png } }
    - { with: { body: two words }, refused: [body] }
    - { with: { body: eyJoYWxsIjoid2VzdCJ9 }, refused: [body] }

a list of operations goes as a JSON Patch:
  route: PATCH /exhibits
  config: bind = { hall = "east" }
  operation:
    parameters: [{ name: hall, in: query }]
    requestBody:
      content:
        application/json: &operations { schema: { type: array, items: { properties: { op: {}, path: {}, value: { type: object } } } } }
        application/json-patch+json: *operations
  calls:
    - with: { body: [{ op: add, path: /year, value: 1901 }] }
      target: /exhibits?hall=east
      body: '[{"op":"add","path":"/year","value":1901}]'
      headers: { content-type: application/json-patch+json }
    - { with: { body: [{ op: add, path: /hall, value: west }] }, refused: [body] }

the class that holds a patch stands for the list:
  route: PATCH /exhibits
  document:
    swagger: "2.0"
    consumes: [application/json, application/json-patch+json]
    definitions: { ExhibitJsonPatchDocument: { type: object, properties: { operations: { type: array } } } }
  operation: { parameters: [{ name: patch, in: body, schema: { $ref: "#/definitions/ExhibitJsonPatchDocument" } }] }
  calls:
    - { with: { body: [{ op: remove, path: /a }] }, body: '[{"op":"remove","path":"/a"}]', headers: { content-type: application/json-patch+json } }
    - { with: { body: { operations: [] } }, refused: [body] }

a list that is no patch stays JSON:
  route: POST /exhibits
  operation:
    requestBody:
      content:
        application/json-patch+json: &list { schema: { type: array, items: { properties: { name: {} } } } }
        application/json: *list
  calls:
    - { with: { body: [] }, body: "[]", headers: { content-type: application/json } }

a PATCH needs no field of the model that it shares:
  route: PATCH /exhibits
  document: &shared
    paths: { /new: { post: { requestBody: { content: { application/json: *exhibit } } } } }
    components: { schemas: { Exhibit: { required: [name], properties: { year: { type: integer } } } } }
  operation: { requestBody: { content: { application/json: *exhibit } } }
  calls:
    - { with: { body: { year: 1 } }, body: '{"year":1}' }
    - { with: { body: { year: x } }, refused: [body.year] }

a PATCH needs the fields of a model of its own:
  route: PATCH /exhibits
  document: *shared
  operation: { requestBody: { content: { application/json: { schema: { required: [version] } } } } }
  calls:
    - { with: { body: {} }, refused: [body.version] }

a required field may be left to its default, unless it is a tag:
  route: POST /exhibits
  operation:
    requestBody:
      content:
        application/json:
          schema: { required: [added, kind], properties: { added: { default: now() }, kind: { enum: [coin], default: coin } } }
  calls:
    - { with: { body: { kind: coin } }, body: '{"kind":"coin"}' }
    - { with: { body: {} }, refused: [body.kind] }

before OpenAPI 3.1 nothing beside a reference limits a value:
  route: POST /exhibits
  document: { components: &metals { schemas: { Metal: { type: string, enum: [tin, gold] } } } }
  operation: &beside
    requestBody:
      content:
        application/json:
          schema: { properties: { metal: { $ref: "#/components/schemas/Metal", maxLength: 3, nullable: true } } }
  calls:
    - { with: { body: { metal: gold } }, body: '{"metal":"gold"}' }
    - { with: { body: { metal: null } }, body: '{"metal":null}' }
    - { with: { body: { metal: ore } }, refused: [body.metal] }

since OpenAPI 3.1 it does:
  route: POST /exhibits
  document: { openapi: 3.1.0, components: *metals }
  operation: *beside
  calls:
    - { with: { body: { metal: gold } }, refused: [body.metal] }

a string gets its quotes where it has only one reading:
  route: POST /exhibits/{id}
  operation:
    parameters:
      - { name: id, in: path, schema: { type: string } }
      - { name: list, in: query, schema: { type: string, enum: ["true"] } }
    requestBody:
      content:
        application/json:
          schema: { properties: { code: { type: string }, size: { anyOf: [{ type: integer, minimum: 5 }, { type: string }] } } }
  calls:
    - { with: { id: 12, list: true, body: { code: -3 } }, target: /exhibits/12?list=true, body: '{"code":"-3"}' }
    - { with: { id: 9007199254740993, list: false }, refused: [id, list] }
    - { with: { id: 1.5, body: { code: true, size: 3 } }, refused: [id, body.code, body.size] }

what a client adds for itself is left out:
  route: GET /exhibits
  operation: { parameters: [{ name: tool, in: query }] }
  calls:
    - { with: { wait_for_previous: true } }
    - { with: { toolCallId: c1, sessionId: s, tool: saw }, target: /exhibits?tool=saw }
    - { with: { sessionId: s }, refused: [sessionId] }

allowReserved keeps escapes, and the guard reads through them:
  route: GET /exhibits
  config: bind = { hall = "east" }
  operation: { parameters: [{ name: hall, in: query }, { name: at, in: query, allowReserved: true }] }
  calls:
    - { with: { at: "a%2fb%26c%2 100%" }, target: "/exhibits?hall=east&at=a%2fb%26c%252%20100%25" }
    - { with: { at: "%7B%22hall%22:%22west%22%7D" }, refused: [at] }

a form that is the whole query has encodings:
  route: GET /exhibits
  document: { openapi: 3.2.0 }
  operation:
    parameters:
      - name: all
        in: querystring
        content:
          application/x-www-form-urlencoded:
            encoding: { ids: { explode: false }, size: { style: deepObject }, tags: { contentType: application/json } }
  calls:
    - with: { all: { ids: [1, 2], size: { cm: 3 }, tags: [a], near: { x: 1 }, gone: null } }
      target: /exhibits?ids=1,2&size%5Bcm%5D=3&tags=%5B%22a%22%5D&near=%7B%22x%22%3A1%7D
    - { with: { all: "a=1&b=c+d#e" }, target: /exhibits?a=1&b=c%20d%23e }
    - { with: { all: { _method: DELETE } }, refused: [all] }
    - { with: { all: "a=1&%5Fmethod=DELETE" }, refused: [all] }

a text may be the whole query:
  route: GET /halls/{hall}/exhibits
  config: bind = { hall = "east" }
  document: { openapi: 3.2.0, paths: { "/halls/{hall}/exhibits?acl": { get: {} } } }
  operation: { parameters: [{ name: select, in: querystring, content: { application/jsonpath: {} } }] }
  calls:
    - { with: { select: "$.a[1]&b=2" }, target: /halls/east/exhibits?%24.a%5B1%5D%26b%3D2 }
    - { with: { select: hall }, refused: [select] }
    - { with: { select: hall=west }, refused: [select] }
    - { with: { select: acl }, refused: [arguments] }
