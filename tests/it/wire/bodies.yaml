any JSON value is a body:
  route: DELETE /books
  operation: { requestBody: { content: { text/xml: {}, "*/*": {} } } }
  calls:
    - { with: { body: { isbn: 9007199254740997 } }, body: '{"isbn":9007199254740997}', headers: { content-type: application/json } }
    - { with: { body: [1, null] }, body: "[1,null]" }
    - { with: { body: {} }, body: "{}" }
    - { with: { body: word }, body: '"word"' }
    - { with: { body: false }, body: "false" }
    - { with: { body: null }, headers: { content-type: null } }

a POST without a body states its length:
  route: POST /books/reindex
  calls:
    - { headers: { content-length: "0", content-type: null } }

a vendor's JSON keeps its media type:
  route: QUERY /books
  document: { openapi: 3.2.0 }
  operation: { requestBody: { required: true, content: { application/xml: {}, application/vnd.api+json: {} } } }
  calls:
    - { with: { body: { a: 1 } }, body: '{"a":1}', headers: { content-type: application/vnd.api+json } }
    - { refused: [body] }

a merge patch may clear a field, and requires none:
  route: PATCH /books
  operation:
    requestBody:
      content:
        application/json-patch+json: { schema: { type: array } }
        application/merge-patch+json: { schema: { required: [title], properties: { year: { type: integer } } } }
  calls:
    - { with: { body: { year: null } }, body: '{"year":null}', headers: { content-type: application/merge-patch+json } }

a form follows its encodings:
  route: POST /loans
  operation:
    requestBody:
      content:
        application/x-www-form-urlencoded:
          encoding: { card: { style: deepObject }, days: { explode: false } }
  calls:
    - with: { body: { who: A&B=C+, ids: [1, 2], days: [1, 2], card: { id: [7] }, note: { a: 1 } } }
      body: who=A%26B%3DC%2B&ids=1&ids=2&days=1,2&card%5Bid%5D%5B0%5D=7&note=%7B%22a%22%3A1%7D
      headers: { content-type: application/x-www-form-urlencoded }
    - { with: { body: [1] }, refused: [body] }

a form that can have no field is no argument:
  route: GET /loans
  operation: { requestBody: { content: { application/x-www-form-urlencoded: { schema: { additionalProperties: false } } } } }
  calls:
    - { with: { body: {} }, refused: [body], shows: [unknown argument] }

files go as multipart, even where a plain form is offered:
  route: POST /covers
  operation:
    requestBody:
      content:
        application/x-www-form-urlencoded: { schema: { properties: { scans: { format: binary } } } }
        multipart/form-data:
          schema: { properties: { scans: { type: array, items: { type: string, format: binary } } } }
          encoding: { scans: { contentType: "image/png, image/gif" } }
  calls:
    - with: { body: { scans: [b25l, "data:text/csv;name=a%22b.csv;base64,dHdv"], draft: true, about: { a: 1 }, gone: null } }
      headers: { content-type: multipart/form-data; boundary=B }
      body: |
        --B
        Content-Disposition: form-data; name="scans"; filename="scans"
        Content-Type: image/png

        one
        --B
        Content-Disposition: form-data; name="scans"; filename="a%22b.csv"
        Content-Type: text/csv

        two
        --B
        Content-Disposition: form-data; name="draft"

        true
        --B
        Content-Disposition: form-data; name="about"
        Content-Type: application/json

        {"a":1}
        --B--
    - { with: { body: { scans: [not base64!] } }, refused: [body.scans] }
    - { with: { body: { scans: ["data:a/b\r\nX: 1;base64,b25l"] } }, refused: [body.scans] }

OpenAPI 3.1 marks a file by its media type:
  route: POST /covers
  document: { openapi: 3.1.1 }
  operation:
    requestBody:
      content:
        multipart/form-data:
          schema: { properties: { scan: { anyOf: [{ type: string, contentMediaType: image/png }, { type: "null" }] } } }
  calls:
    - with: { body: { scan: b25l } }
      body: &one-file |
        --B
        Content-Disposition: form-data; name="scan"; filename="scan"
        Content-Type: application/octet-stream

        one
        --B--

a Swagger file makes its form multipart:
  route: POST /covers
  document: { swagger: "2.0", consumes: [application/json] }
  operation: { parameters: [{ name: scan, in: formData, type: file, required: true }] }
  calls:
    - { with: { body: { scan: b25l } }, body: *one-file }
    - { with: { body: {} }, refused: [body.scan] }

Swagger's form fields:
  route: POST /loans
  document: { swagger: "2.0" }
  operation:
    parameters:
      - { name: ids, in: formData, type: array }
      - { name: tags, in: formData, type: array, collectionFormat: multi }
      - { name: renew, in: formData, type: boolean }
  calls:
    - { with: { body: { ids: [1, 2], tags: [a, b], renew: "true" } }, body: "ids=1,2&tags=a&tags=b&renew=true" }

Swagger's body parameter is always called body:
  route: PUT /loans
  document: { swagger: "2.0", consumes: [application/xml, text/json] }
  operation: { parameters: [{ name: loan, in: body, schema: { type: object } }] }
  calls:
    - { with: { body: { days: 3 } }, body: '{"days":3}', headers: { content-type: text/json } }

text goes as it is:
  route: POST /pages
  operation: { requestBody: { content: { text/markdown: { schema: { type: string } } } } }
  calls:
    - { with: { body: "# Ü\n\"a\"" }, body: "# Ü\n\"a\"", headers: { content-type: text/markdown } }
    - { with: { body: '{"a": 1}' }, body: '{"a": 1}' }

XML is given as text:
  route: POST /pages
  operation: { requestBody: { content: { application/xml: { schema: { type: object } } } } }
  calls:
    - { with: { body: <page/> }, body: <page/>, headers: { content-type: application/xml } }

bytes are given as base64:
  route: PUT /covers
  operation: { requestBody: { content: { image/png: {} } } }
  calls:
    - { with: { body: AAFh }, body: "\0\x01a", headers: { content-type: image/png } }
    - { with: { body: "b25l\ndHc" }, body: onetw }
    - { with: { body: two words }, refused: [body] }

a binary schema means bytes under any media type:
  route: PUT /covers
  operation: { requestBody: { content: { application/json: { schema: { type: string, format: binary } } } } }
  calls:
    - { with: { body: W10= }, body: "[]", headers: { content-type: application/json } }

null clears a field in any patch:
  route: PATCH /books
  operation:
    requestBody:
      content:
        application/json: { schema: { type: object, properties: { year: { type: integer } } } }
  calls:
    - { with: { body: { year: null } }, body: '{"year":null}' }

null leaves a field out of a form:
  route: POST /loans
  operation:
    requestBody:
      content:
        application/x-www-form-urlencoded: { schema: { properties: { card: { type: string }, days: { type: integer } } } }
  calls:
    - { with: { body: { card: null, days: 3 } }, body: days=3 }

a data URL names the type of a file where the spec takes any:
  route: PUT /cover
  operation: { requestBody: { content: { image/*: {} } } }
  calls:
    - { with: { body: "data:image/png;base64,Pz8_" }, body: "???", headers: { content-type: image/png } }

Kubernetes' int-or-string takes both:
  route: POST /services
  operation:
    requestBody:
      content:
        application/json: { schema: { properties: { port: { type: string, format: int-or-string } } } }
  calls:
    - { with: { body: { port: 80 } }, body: '{"port":80}' }
    - { with: { body: { port: http } }, body: '{"port":"http"}' }
