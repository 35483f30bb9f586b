every problem comes at once, with a way out:
  route: POST /loans/{member}
  operation:
    parameters:
      - { name: member, in: path, schema: { type: integer } }
      - { name: format, in: query, schema: { type: string, enum: [paperback, hardcover] } }
    requestBody:
      content:
        application/json:
          schema:
            additionalProperties: false
            properties: { books: { type: array, items: { required: [isbn] } } }
  calls:
    - with: { format: paperbak, body: { books: [{ isbn: 1 }, { ISBN: 2 }] } }
      refused: [member, format, "body.books[1].isbn"]
      shows: [an integer, hardcover, "Did you mean `paperback`?", "If `ISBN` is meant"]
    - { with: { member: 1, fromat: hardcover }, refused: [fromat], shows: ["Did you mean `format`?"] }
    - { with: { member: 1, books: [] }, refused: [books], shows: ["Put it inside `body`."] }
    - { with: { member: 1, body: { boks: [] } }, refused: [body.boks], shows: ["Did you mean `books`?"] }

strings that hold the right JSON are decoded:
  route: POST /loans
  operation:
    parameters: [{ name: days, in: query, schema: { type: integer } }]
    requestBody:
      content:
        application/json:
          schema:
            properties:
              ids: { type: array, items: { type: integer } }
              note: { type: string }
              either: { oneOf: [{ type: object }, { type: string }] }
              level: { enum: [1, 2] }
  calls:
    - { with: { days: 14.0 }, target: /loans?days=14 }
    - { with: { days: "14" }, target: /loans?days=14 }
    - { with: { days: 1.5 }, refused: [days] }
    - { with: { body: '{"ids":"[\"1\",2.0]"}' }, body: '{"ids":[1,2]}' }
    - { with: { body: { note: "[1]", either: "{}", level: "2" } }, body: '{"note":"[1]","either":"{}","level":2}' }
    - { with: { body: { ids: "[1" } }, refused: [body.ids] }

a type that is only implied is repaired too:
  route: POST /loans
  operation: { requestBody: { content: { application/json: { schema: { properties: { ids: { items: {} } } } } } } }
  calls:
    - { with: { body: '{"ids":"[1]"}' }, body: '{"ids":[1]}' }

limits hold in the dialect of each version:
  route: GET /loans
  operation:
    parameters:
      - { name: old, in: query, schema: { type: number, maximum: 5, exclusiveMaximum: true } }
      - { name: new, in: query, schema: { type: number, exclusiveMinimum: 5 } }
      - { name: step, in: query, schema: { type: number, multipleOf: 0.1 } }
      - { name: code, in: query, schema: { type: string, maxLength: 2, pattern: '^\D+$' } }
      - { name: odd, in: query, schema: { type: string, pattern: "(unclosed", format: uuid } }
      - { name: set, in: query, schema: { type: array, uniqueItems: true, minItems: 1 } }
      - { name: ratio, in: query, schema: { type: number, enum: [".5", "0x10"] } }
  calls:
    - { with: { old: 4.9, new: 5.1, step: 0.3, code: éé, odd: x }, target: /loans?old=4.9&new=5.1&step=0.3&code=%C3%A9%C3%A9&odd=x }
    - { with: { old: 5, new: 5, code: a1, set: [1, 1] }, refused: [old, new, code, set], shows: [less than 5, more than 5] }
    - { with: { code: abc, set: [] }, refused: [code, set] }
    - { with: { ratio: 0.5 }, target: /loans?ratio=0.5 }

null passes wherever the spec allows it:
  route: PUT /loans
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              a: { type: string, enum: [x], nullable: true }
              b: { nullable: true, allOf: [{ type: object }] }
              c: { type: [integer, "null"] }
              d: { type: string, x-nullable: true }
              e: { type: string, default: x }
  calls:
    - { with: { body: { a: null, b: null, c: null, d: null } }, body: '{"a":null,"b":null,"c":null,"d":null}' }
    - { with: { body: { e: null } }, refused: [body.e] }

the parts of a schema are read together:
  route: POST /books
  document:
    components:
      schemas:
        Item:
          required: [id, title]
          additionalProperties: false
          properties: { id: { readOnly: true }, title: { type: string } }
        Book:
          allOf:
            - $ref: "#/components/schemas/Item"
            - properties: { sequel: { $ref: "#/components/schemas/Book" }, $ref: { type: integer }, type: { const: 1 } }
  operation: { requestBody: { content: { application/json: { schema: { $ref: "#/components/schemas/Book" } } } } }
  calls:
    - { with: { body: { title: a, sequel: { title: b, $ref: 1 } } }, body: '{"title":"a","sequel":{"title":"b","$ref":1}}' }
    - { with: { body: { title: a, type: 2, sequel: { sequel: { title: true } } } }, refused: [body.type, body.sequel.title, body.sequel.sequel.title] }

a union reports its nearest branch, and its branches may overlap:
  route: POST /fines
  operation:
    requestBody:
      content:
        application/json:
          schema:
            oneOf:
              - { type: object, properties: { by: { enum: [cash] }, coins: { type: integer } } }
              - { type: object, properties: { by: { enum: [card] }, pin: { type: string } } }
  calls:
    - { with: { body: { coins: 1 } }, body: '{"coins":1}' }
    - { with: { body: { by: card, pin: true } }, refused: [body.pin] }
    - { with: { body: 7 }, refused: [body], shows: [an object] }

a subtype's fields pass its base:
  route: POST /media
  operation:
    requestBody:
      content:
        application/json:
          schema: { discriminator: { propertyName: kind }, additionalProperties: false, properties: { kind: {} } }
  calls:
    - { with: { body: { kind: film, minutes: 90 } }, body: '{"kind":"film","minutes":90}' }
