text:
  route: GET /export
  operation: { responses: { "200": { content: { application/json: { schema: { type: boolean } } } } } }
  calls:
    - reply: { media_type: application/json, text: '{ "n": 340282366920938463463374607431768211457, "x": 1.10 }' }
      shows: ['{"n":340282366920938463463374607431768211457,"x":1.10}']
    - { reply: { media_type: application/json, text: all fine }, shows: [all fine] }
    - { reply: { media_type: text/csv, text: "id;title\n1;Emma" }, shows: ["id;title\n1;Emma"] }
    - { reply: { media_type: image/svg+xml, text: <svg/> }, shows: [<svg/>] }
    - { reply: { media_type: text/plain; charset=windows-1252, base64: gDU= }, shows: [€5] }
    - { reply: { media_type: 'application/json; charset="UTF-16LE"', base64: WwAxAF0A }, shows: ["[1]"] }
    - { reply: { media_type: text/plain, headers: { content-encoding: gzip }, base64: H4sIAAAAAAAAAytITM5OTVEoyUzPKAEA3xrVNwwAAAA= }, shows: [packed tight] }

bytes:
  route: GET /export
  calls:
    - { reply: { media_type: image/gif, base64: R0lGODlh }, shows: ['"type":"image"', R0lGODlh, image/gif] }
    - { reply: { media_type: audio/wav, base64: UklGRg== }, shows: ['"type":"audio"', UklGRg==] }
    - { reply: { media_type: application/zip, base64: UEsDBP8= }, shows: ['"type":"resource"', UEsDBP8=] }

statuses and headers:
  route: POST /export
  calls:
    - { reply: { status: 204 }, shows: ["204"] }
    - reply: { status: 202, headers: { location: /jobs/5, link: </next>, set-cookie: visit=abc123, server: mock } }
      shows: ["202", /jobs/5, </next>]
      hides: [abc123, mock]
    - { reply: { status: 409, media_type: application/problem+json, text: '{"title":"on loan"}' }, shows: ["409", on loan] }
    - { reply: { status: 500, media_type: text/html, text: <p>Oops</p> }, shows: ["500", Oops] }
