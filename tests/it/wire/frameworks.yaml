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

a file may stand within an object, in a field with a media type, or in one that is not declared:
  route: POST /exhibits
  document: { openapi: 3.1.0 }
  operation:
    requestBody:
      content:
        multipart/form-data:
          schema:
            properties:
              owner: { properties: { name: { type: string }, photo: { type: string, format: binary } } }
              table: { type: string, contentMediaType: text/csv }
  calls:
    - with: { body: { owner: { name: "data:,a", photo: b25l }, table: "data:text/csv;name=t.csv,x", more: "data:,y" } }
      body: |
        --B
        Content-Disposition: form-data; name="owner[name]"

        data:,a
        --B
        Content-Disposition: form-data; name="owner[photo]"; filename="owner[photo]"
        Content-Type: application/octet-stream

        one
        --B
        Content-Disposition: form-data; name="table"; filename="t.csv"
        Content-Type: text/csv

        x
        --B
        Content-Disposition: form-data; name="more"; filename="more"
        Content-Type: application/octet-stream

        y
        --B--

every other field may be a file:
  route: POST /exhibits
  operation: { requestBody: { content: { multipart/form-data: { schema: { additionalProperties: &file { type: string, format: binary } } } } } }
  calls:
    - with: { body: { photo: b25l } }
      body: &photo |
        --B
        Content-Disposition: form-data; name="photo"; filename="photo"
        Content-Type: application/octet-stream

        one
        --B--

a form that is described as one file takes the name of its field:
  route: POST /exhibits
  operation: { requestBody: { content: { multipart/form-data: { schema: *file } } } }
  calls:
    - { with: { body: { photo: "data:;base64,b25l" } }, body: *photo }

a file that only the multipart form has is sent in it:
  route: POST /exhibits
  operation:
    requestBody:
      content:
        application/x-www-form-urlencoded: { schema: { properties: { url: { type: string } } } }
        multipart/form-data: { schema: { properties: { photo: *file } } }
  calls:
    - { with: { body: { photo: b25l } }, body: *photo }

so is one without a type, beside JSON:
  route: POST /exhibits
  document: { openapi: 3.1.0 }
  operation:
    requestBody:
      content:
        application/json: { schema: { properties: { url: { type: string } } } }
        multipart/form-data: { schema: { properties: { photo: {} } } }
  calls:
    - { with: { body: { photo: "data:;base64,b25l" } }, body: *photo }
    - { with: { body: { url: "data:,a" } }, body: '{"url":"data:,a"}' }

a file may be given in place of an object:
  route: POST /exhibits
  config: bind = { hall = "east" }
  operation:
    parameters: [{ name: hall, in: query }]
    requestBody:
      content:
        application/json: { schema: { type: object, properties: { url: { type: string } } } }
        application/octet-stream: { schema: *file }
  calls:
    - { with: { body: { url: a } }, target: /exhibits?hall=east, body: '{"url":"a"}', headers: { content-type: application/json } }
    - { with: { body: "data:image/png;base64,b25l" }, target: /exhibits?hall=east, body: one, headers: { content-type: image/png } }
    - { with: { body: 'data:application/JSON,{"url":1}' }, refused: [body] }
    - { with: { body: 'data:,{"hall":"west"}' }, refused: [body] }

a file has its own type if the spec offers that:
  route: PUT /photos
  operation: { requestBody: { content: { image/png: {}, image/gif: {} } } }
  calls:
    - { with: { body: "data:image/gif;base64,b25l" }, body: one, headers: { content-type: image/gif } }
    - { with: { body: b25l }, body: one, headers: { content-type: image/png } }

a JSON Patch may be given in place of a merge patch:
  route: PATCH /exhibits
  config: bind = { hall = "east" }
  operation:
    parameters: [{ name: hall, in: query }]
    requestBody:
      content:
        application/json-patch+json: { schema: { type: object } }
        application/merge-patch+json: { schema: { type: object, required: [name], properties: { year: { type: integer } } } }
  calls:
    - with: { body: [{ op: remove, path: /a }] }
      target: /exhibits?hall=east
      body: '[{"op":"remove","path":"/a"}]'
      headers: { content-type: application/json-patch+json }
    - { with: { body: { year: null } }, target: /exhibits?hall=east, body: '{"year":null}', headers: { content-type: application/merge-patch+json } }
    - { with: { body: { year: x } }, refused: [body.year] }
    - { with: { body: [{ op: remove, path: /hall }] }, refused: [body] }

but not where ASP.NET only lists its media type:
  route: PATCH /exhibits
  operation:
    requestBody:
      content:
        application/json-patch+json: &plain { schema: { type: object, properties: { year: { type: integer } } } }
        application/json: *plain
  calls:
    - { with: { body: [{ op: remove, path: /a }] }, refused: [body] }

XML must not declare an encoding that would change its letters:
  route: POST /exhibits
  operation: { requestBody: { content: { application/xml: {} } } }
  calls:
    - { with: { body: '<?xml version="1.0" encoding="ISO-8859-1"?><a>Å</a>' }, refused: [body] }
    - { with: { body: &ascii '<?xml version="1.0" encoding="ISO-8859-1"?><a/>' }, body: *ascii }
    - { with: { body: &utf8 '<?xml version="1.0" encoding="utf-8"?><a>Å</a>' }, body: *utf8 }
