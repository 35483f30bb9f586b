//! Specs and configs.

use toolgate::config::GatewayConfig;
use toolgate::search::{Index, rank};

use super::*;

const SWAGGER: &str = "
swagger: '2.0'
host: api.invalid
basePath: /v1
consumes: [multipart/form-data]
definitions: { Pet: { properties: { friend: { $ref: '#/definitions/Pet' } }, x-nullable: true } }
paths:
  /pets/{id}:
    put: { parameters: [{ name: pet, in: body, schema: { $ref: '#/definitions/Pet' } }], consumes: [application/json] }
    post:
      parameters:
        - { name: photo, in: formData, type: file }
        - { name: tags, in: query, type: array, collectionFormat: tsv, items: { type: integer, maximum: 3 } }
      responses: { default: { description: A pet, schema: { $ref: '#/definitions/Pet' } } }
";

const OVERLAY: &str = r#"
overlay: 1.1.0
actions:
  - { target: "$.paths.*.put", update: { operationId: putPet, tags: [pets] } }
  - { target: "$..parameters[?@.in == 'query']", remove: true }
  - { target: "$.paths.*.post.parameters", update: { name: dry, in: query, type: boolean } }
  - { target: "$.definitions.Pet.properties", copy: "$.definitions" }
"#;

const OPERATIONS: &str = r#"
# The open orders.
query Open($first: Int = 5, $filter: OrderFilter = { state: OPEN }) {
  page: allOrders(first: $first, filter: $filter) { nodes { ...Brief } pageInfo { endCursor } }
}
query Find($text: String!) { search(text: $text) { __typename ... on Order { ...Brief } } }
mutation Cancel($id: ID!) { cancelOrder(id: $id) { id } }
fragment Brief on Order { id price(currency: "EUR") customer { name } }
"#;

const INTROSPECTION: &str = r#"
data:
  __schema:
    queryType: { name: Query }
    types:
      - kind: OBJECT
        name: Query
        description: The root.
        fields:
          - name: pets
            args: [{ name: like, type: { kind: INPUT_OBJECT, name: Like }, defaultValue: "{ size: BIG }" }]
            type: { kind: LIST, ofType: { kind: NON_NULL, ofType: { kind: UNION, name: Pet } } }
      - { kind: UNION, name: Pet, possibleTypes: [{ kind: OBJECT, name: Cat }] }
      - { kind: OBJECT, name: Cat, fields: [{ name: size, args: [], type: { kind: ENUM, name: Size } }] }
      - { kind: ENUM, name: Size, enumValues: [{ name: BIG }, { name: WEE, isDeprecated: true }] }
      - { kind: INPUT_OBJECT, name: Like, inputFields: [{ name: size, type: { kind: ENUM, name: Size } }] }
"#;

const GATEWAY_CONFIG: &str = r#"
listen = "127.0.0.1:8080"
store = { redis = { env = "REDIS_URL" } }
limits = { nesting = 64, idle_timeout = "2m" }
[[access.issuers]]
issuer = "https://id.invalid"
introspection = { client_id = "gateway", client_secret = { file = "secret" }, cache = "10s" }
[[access.keys]]
id = "ci"
sha256 = "00ff"
expires = 2030-01-01T00:00:00Z
[[quotas]]
per = "caller"
limit = 120
window = "1m"
"#;

/// Lists, explains, searches and calls every tool. Returns whether there are any.
fn exercise(compiled: Option<Tools>) -> bool {
    let Some(compiled) = compiled else { return false };
    let tools = &compiled.table.tools;
    let mut rng = Rng::with_seed(0);
    let index = Index::of_tools(tools);
    for (position, tool) in tools.iter().enumerate() {
        let definition = listed(tool);
        assert_json(&definition);
        assert!(tool.contract(&tool.name, None, "").is_ok_and(|contract| contract.contains(&tool.name)));
        _ = tool.contract(&tool.name, Some("body.lines"), "");
        let found = rank(&format!("{} {}", tool.route, tool.summary), &[("api", &index)], |_| true, 10);
        assert!(found.iter().all(|hit| hit.document < tools.len()));
        let schema = serde_json::from_slice::<Value>(&definition).unwrap_or_default()["inputSchema"].take();
        if compiled.backends.is_some() {
            _ = compiled.backend(position).docs_section();
            calls::with_prepared(&compiled, position, &mutate::instance(&mut rng, &schema), |_, _| ());
        }
    }
    !tools.is_empty()
}

fn exercise_openapi((spec, schemas): (bytes::Bytes, SchemaStyle)) -> bool {
    let config = ApiConfig { schemas, ..ApiConfig::default() };
    exercise(compile(file("spec", spec), Additions::default(), &config, &Source::default()))
}

fn style(rng: &mut Rng) -> SchemaStyle {
    rng.choice([SchemaStyle::Portable, SchemaStyle::Faithful]).unwrap()
}

#[test]
fn any_json_spec_is_refused_or_gives_working_tools() {
    let specs = [yaml(OPENAPI), yaml(SWAGGER)];
    let make = move |rng: &mut Rng| {
        let spec = rng.choice(&specs).unwrap();
        (mutate::tree(rng, spec, 12).to_string().into(), style(rng))
    };
    fuzz(60, make, exercise_openapi);
}

#[test]
fn any_yaml_spec_is_refused_or_gives_working_tools() {
    let make = |rng: &mut Rng| {
        let spec = rng.choice([OPENAPI, SWAGGER]).unwrap();
        (if rng.bool() { mutate::bytes(rng, spec, 4).into() } else { mutate::words(rng, spec).into() }, style(rng))
    };
    fuzz(60, make, exercise_openapi);
}

#[test]
fn any_graphql_schema_is_refused_or_gives_working_tools() {
    fuzz(
        40,
        |rng| mutate::words(rng, GRAPHQL),
        |schema| exercise(graphql_table(file("shop.graphql", schema), Vec::new())),
    );
}

#[test]
fn any_named_operations_are_refused_or_give_working_tools() {
    let check = |text| exercise(graphql_table(file("shop.graphql", GRAPHQL), vec![file("named.graphql", text)]));
    fuzz(30, |rng| mutate::words(rng, OPERATIONS), check);
}

#[test]
fn any_introspection_answer_is_refused_or_gives_working_tools() {
    let answer = yaml(INTROSPECTION);
    let check = |text| exercise(graphql_table(file("schema.json", text), Vec::new()));
    fuzz(100, move |rng| mutate::json_text(rng, &answer), check);
}

#[test]
fn any_overlay_is_refused_or_gives_working_tools() {
    let (overlay, spec) = (yaml(OVERLAY), yaml(SWAGGER).to_string());
    let check = move |text| {
        let additions = Additions { overlays: vec![file("overlay.json", text)], ..Additions::default() };
        exercise(compile(file("spec", spec.clone()), additions, &ApiConfig::default(), &Source::default()))
    };
    fuzz(100, move |rng| mutate::json_text(rng, &overlay), check);
}

#[test]
fn any_api_config_is_read_or_has_findings() {
    let spec = yaml(OPENAPI).to_string();
    let check = move |text: String| {
        config::secret_files(&text);
        let (source, mut findings) = (Source::new("api.toml", text), Vec::new());
        let is_taken = match source.read::<ApiConfig>(&mut findings) {
            Some(config) => {
                let (source, directory, environment) = (&source, "".as_ref(), &Environment::default());
                let mut resolver =
                    Resolver { source, directory, environment, files: &mut Nothing, findings: &mut findings };
                BaseUrls::resolve(&config, &mut resolver);
                ApiSettings::resolve(&config, &mut resolver);
                exercise(compile(file("spec", spec.clone()), Additions::default(), &config, source))
            }
            None => false,
        };
        assert!(is_taken || !findings.is_empty());
        assert!(findings.iter().all(|finding| finding.render(false).contains("api.toml")), "{findings:?}");
        is_taken
    };
    fuzz(40, |rng| mutate::words(rng, API_CONFIG), check);
}

#[test]
fn any_gateway_config_is_read_or_has_findings() {
    let check = |text: String| {
        let mut findings = Vec::new();
        let config = Source::new("gateway.toml", text).read::<GatewayConfig>(&mut findings);
        assert!(config.is_some() || !findings.is_empty());
        assert!(findings.iter().all(|finding| finding.render(false).contains("gateway.toml")), "{findings:?}");
        config.is_some()
    };
    fuzz(300, |rng| mutate::words(rng, GATEWAY_CONFIG), check);
}
