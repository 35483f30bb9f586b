//! What agents are shown of specs as frameworks write them, and files that name themselves with `$self`.

use super::*;

const SHIPMENTS: &str = r##"openapi: 3.0.4
paths:
  /shipments:
    post:
      operationId: ship
      requestBody: { content: { application/xml: { schema: { $ref: "#/components/schemas/Shipment" } } } }
components:
  schemas:
    Base: { required: [code], properties: { id: { readOnly: true }, code: { type: string } } }
    Shipment:
      xml: { name: shipment, prefix: s, namespace: "urn:shipments" }
      allOf: [$ref: "#/components/schemas/Base"]
      properties:
        speed: { enum: [slow, fast], xml: { attribute: true } }
        boxes: { type: array, xml: { wrapped: true }, items: { type: integer, xml: { name: box } } }
        tag: { type: array, items: { type: string } }
        price: { properties: { unit: { type: string, xml: { nodeType: attribute } }, sum: { type: number, xml: { nodeType: text } } } }
        next: { $ref: "#/components/schemas/Shipment" }
"##;

#[test]
fn an_xml_body_shows_its_elements_and_attributes() {
    let body = argument(&print(&Site::new(), SHIPMENTS, ""), "body");
    let outline = concat!(
        r#"<s:shipment xmlns:s="urn:shipments" speed="slow|fast">"#,
        "<boxes><box>integer</box><!--repeats--></boxes>",
        "<tag>string</tag><!--repeats-->",
        r#"<price unit="string">number</price>"#,
        r#"<s:shipment xmlns:s="urn:shipments">…</s:shipment>"#,
        "<code>string</code>",
        "</s:shipment>",
    );
    assert_eq!(body["type"], "string");
    assert_eq!(body["description"], format!("Sent as application/xml. Its shape: `{outline}`. Required: code."));
}

#[test]
fn the_outline_of_an_endless_schema_ends() {
    let levels = (0..40).map(|level| {
        let next = component(level + 1);
        (level.to_string(), json!({"allOf": [component(level)], "properties": {"a": next, "b": next, "c": next}}))
    });
    let spec = taking(&component(0), &levels.collect()).replace("application/json", "text/xml");
    let body = argument(&print(&Site::new(), spec, ""), "body");
    assert_contains(body["description"].as_str().unwrap(), &["Its shape: `<0>"]);
}

#[test]
fn a_listing_requires_only_what_a_call_must_have() {
    let spec = "openapi: 3.1.0
paths:
  /rows:
    patch: { operationId: change, requestBody: { content: { application/json: { schema: { $ref: '#/components/schemas/Row' } } } } }
    post: { operationId: create, requestBody: { content: { application/json: { schema: { $ref: '#/components/schemas/Row' } } } } }
components: { schemas: { Row: { required: [id, name], properties: { id: { default: next() }, name: {} } } } }";
    for style in ["portable", "faithful"] {
        let tools = tools(&print(&Site::new(), spec, &format!("schemas = '{style}'")));
        let required = |name: &str| {
            let tool = tools.iter().find(|tool| tool["name"] == name).unwrap();
            tool["inputSchema"]["properties"]["body"]["required"].as_array().cloned().unwrap_or_default()
        };
        assert_eq!(required("create"), [json!("name")], "{style}");
        assert!(required("change").is_empty(), "{style}");
    }
}

#[test]
fn a_path_argument_tells_what_it_takes() {
    let spec = "openapi: 3.1.0\npaths: { '/{hall=halls/*}/cases': { get: {} }, '/tree/{+path}': { get: {} } }";
    let listing = print(&Site::new(), spec, "").json().to_string();
    assert_contains(listing, &["Has the form halls/*.", "is empty for the root."]);
}

#[test]
fn references_start_from_the_uri_that_a_file_gives_itself() {
    let spec = "openapi: 3.2.0
$self: https://specs.invalid/museum/api
paths:
  /cases:
    get:
      parameters:
        - $ref: https://specs.invalid/museum/api#/components/parameters/Own
        - $ref: /museum/shared/common#/components/parameters/Far
        - $ref: shared/common.yaml#/components/parameters/Back
  /lost: { get: { parameters: [$ref: 'https://elsewhere.invalid/museum/shared/common#/components/parameters/Far'] } }
components: { parameters: { Own: { name: own, in: query } }, schemas: { Year: { type: integer } } }";
    let common = "$self: https://specs.invalid/museum/shared/common
components:
  parameters:
    Far: { name: far, in: query }
    Back: { name: back, in: query, schema: { $ref: '../api#/components/schemas/Year' } }";
    let site = Site::new();
    site.write("shared/common.yaml", common);
    let output = print(&site, spec, "");
    assert_eq!(names(&output), ["get_cases"]);
    assert_eq!([argument(&output, "own"), argument(&output, "far")], [json!({}), json!({})]);
    assert_eq!(argument(&output, "back"), json!({"type": "integer"}));
}
