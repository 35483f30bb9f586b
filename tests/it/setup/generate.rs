use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::run;
use crate::rig::*;

/// Two operations want the name `find`, and only one of them is enabled.
const SPEC: &str = r##"openapi: 3.1.0
info: { title: Shop, version: "1" }
paths:
  /items:
    parameters: [{ $ref: "parts/common.yaml#/tenant" }]
    get:
      operationId: find
      parameters: [{ name: filter, in: query, schema: { type: object } }]
      responses: { "200": { description: Items } }
    put: { $ref: "parts/save.yaml" }
    post:
      operationId: find
      requestBody: { content: { application/json: { schema: { $ref: "#/components/schemas/Unreleased" } } } }
      responses: { "200": { description: Items } }
  /internal:
    get:
      operationId: internalReport
      parameters: [{ name: region, in: query, schema: { type: string } }]
      responses: { "200": { description: Unreleased } }
components:
  schemas:
    Unreleased: { type: object }
    Item: { type: object, properties: { name: { type: string }, parent: { $ref: "#/components/schemas/Item" } } }
"##;

const SAVE: &str = r##"operationId: saveItem
requestBody: { content: { application/json: { schema: { $ref: "../shop.yaml#/components/schemas/Item" } } } }
responses: { "200": { description: Saved } }
"##;

const CONFIG: &str = r#"spec = "shop.yaml" # it was comment-secret
overlays = ["overlay.yaml"]
base_url = { env = "SHOP_URL" }
expose = "read"
exclude = ["internal_report"]
guides = ["guides"]
package = { name = "@acme/shop-mcp", bin = "shop" }
auth = { type = "bearer", token = { file = "token" } }
bind = { tenant = "acme", region = "eu" }
tools.find_get.description = "Finds items"
tools.find_post.enabled = false
tools.save_item = { enabled = true, name = "store" }
"#;

fn shop() -> Site {
    let site = Site::new();
    let overlay = "overlay: 1.0.0\nactions: [{ target: $.components.schemas.Item, update: { description: Overlaid } }]";
    site.write("shop.yaml", SPEC)
        .write("shop.toml", CONFIG)
        .write("overlay.yaml", overlay)
        .write("parts/save.yaml", SAVE);
    site.write("parts/common.yaml", "tenant: { name: tenant, in: query, schema: { type: string } }");
    site.write("guides/start/first.md", "# First steps").write("guides/notes.txt", "comment-secret");
    site.write("token", "file-secret").secret("file-secret").secret("comment-secret");
    site
}

/// All but the binary.
fn texts(directory: &Path) -> BTreeMap<PathBuf, String> {
    let of_entry = |path: PathBuf| {
        let name = PathBuf::from(path.file_name().unwrap());
        match path.is_dir() {
            true => texts(&path).into_iter().map(|(below, text)| (name.join(below), text)).collect(),
            false => vec![(name, std::fs::read_to_string(path).unwrap())],
        }
    };
    let entries = directory.read_dir().unwrap().map(|entry| entry.unwrap().path());
    entries.filter(|path| !path.ends_with("libexec")).flat_map(of_entry).collect()
}

#[track_caller]
fn assert_same_tools(site: &Site, api: &str) {
    let launched = Command::new(site.path(&format!("../out/bin/{api}"))).arg("print-tools").output().unwrap();
    assert!(launched.status.success(), "{launched:?}");
    let original = run(site, &format!("print-tools --config {}.toml", api.trim_end_matches("-mcp")));
    assert_eq!(String::from_utf8_lossy(&launched.stdout), original.exited(0).stdout);
}

#[test]
fn a_package_has_the_same_tools_under_the_same_rules_and_nothing_else_of_the_spec() {
    let (site, upstream) = (shop(), Upstream::start());
    let built = run(&site, "generate --config shop.toml --out ../out").exited(0);
    assert_contains(built.stdout, &["@acme/shop-mcp", "2 tools"]);
    assert_same_tools(&site, "shop");
    let spec = site.read("../out/config/openapi.json");
    assert!(
        spec.contains("Overlaid") && !["Unreleased", "internal", ".yaml"].iter().any(|gone| spec.contains(gone)),
        "{spec}"
    );

    site.env("SHOP_URL", &upstream.url()).secret_env("SHOP_TOKEN", "installers-token");
    let client = site.stdio(&["--config", "../out/config/shop.toml"], MODERN);
    // No packaged operation has `region`, and it is bound all the same.
    let refusal = client.call("find_get", json!({"filter": {"region": "us"}})).failure("INVALID_ARGUMENTS");
    assert_contains(refusal, &["`region` cannot be set"]);
    client.call("find_get", json!({})).json();
    let sent = upstream.only_request();
    assert_eq!((&*sent.target, sent.header("authorization")), ("/items?tenant=acme", Some("Bearer installers-token")));
    assert_contains(client.call("search_docs", json!({"query": "first steps"})).text(), &["First steps"]);
}

#[test]
fn a_package_is_the_same_whatever_is_set_and_holds_no_secret() {
    let site = shop();
    let summary = run(&site, "generate --config shop.toml --out ../first --json").exited(0).json();
    site.secret_env("SHOP_URL", "http://127.0.0.1:1/of-this-machine").remove("token");
    run(&site, "generate --config shop.toml --out ../second").exited(0);
    run(&site, "generate --config shop.toml --out ../second").exited(0);
    let files = texts(&site.path("../first"));
    assert_eq!(files, texts(&site.path("../second")));
    files.values().for_each(|text| site.assert_no_secret_in(text));

    let file = |name: &str| &files[Path::new(name)];
    let [package, server] =
        ["package.json", "server.json"].map(|name| serde_json::from_str::<Value>(file(name)).unwrap());
    assert_eq!((&package["bin"], &package["mcpName"]), (&json!({"shop": "bin/shop"}), &server["name"]));
    assert_eq!(server["packages"][0]["environmentVariables"][0]["isSecret"], true);
    let platform = format!("{}-{}", package["os"][0].as_str().unwrap(), package["cpu"][0].as_str().unwrap());
    assert_eq!(summary["platform"], platform);
    assert_contains(file("README.md"), &[&platform, "SHOP_TOKEN", "Docker", "Troubleshooting", "`store`"]);
    assert_contains(file(".env.example"), &["\nSHOP_TOKEN=\n", "\nSHOP_URL=\n"]);
    assert_contains(file("Dockerfile"), &["/app/bin/shop"]);
}

#[test]
fn a_fetched_spec_keeps_the_server_that_it_was_relative_to() {
    let (site, upstream) = (
        Site::new(),
        Upstream::replying(Reply::bytes("application/yaml", format!("{NOTES}servers: [{{ url: /v1 }}]"))),
    );
    run(&site, &format!("generate --spec {}/notes.yaml --out ../out", upstream.url())).exited(0);
    site.stdio(&["--config", "../out/config/notes.toml"], MODERN).call("list_notes", json!({}));
    assert_eq!(upstream.last_request().target, "/v1/notes");
}

#[test]
fn a_graphql_pair_is_packaged_with_its_named_operations() {
    let site = Site::new();
    site.write("books.graphql", "type Query { book(id: ID!): Book } type Book { title: String }");
    site.write("ours/title.graphql", "query Title($id: ID!) { book(id: $id) { title } }");
    site.write(
        "books.toml",
        "spec = 'books.graphql'\nbase_url.env = 'URL'\nexpose = 'read'\ngraphql.operations = ['ours/title.graphql']",
    );
    assert_contains(run(&site, "generate --config books.toml --out ../out").exited(0).stdout, &["2 tools"]);
    assert_same_tools(&site, "books-mcp");
}

#[test]
fn a_graphql_endpoint_is_asked_for_its_schema_only_when_the_package_is_built() {
    let field = json!({"name": "motto", "args": [], "type": {"kind": "SCALAR", "name": "String"}});
    let schema =
        json!({"queryType": {"name": "Query"}, "types": [{"kind": "OBJECT", "name": "Query", "fields": [field]}]});
    let (site, upstream) = (Site::new(), Upstream::replying(Reply::json(json!({"data": {"__schema": schema}}))));
    site.write("firm.toml", format!("spec = '{0}/graphql'\nbase_url = '{0}/graphql'\nexpose = 'read'", upstream.url()));
    run(&site, "generate --config firm.toml --out ../out").exited(0);
    upstream.reply(Reply::json(json!({"data": {"motto": "Onward"}})));
    assert_contains(run(&site, "call query_motto --config ../out/config/firm.toml").exited(0).stdout, &["Onward"]);
}

#[test]
fn what_cannot_be_packaged_is_refused_before_anything_is_written() {
    let (site, upstream) = (Site::new(), Upstream::start());
    for (settings, said) in [
        ("auth = { type = 'bearer', token = 'pasted' }", "AUT-002"),
        ("headers.X-Api-Key = 'pasted'", "headers.X-Api-Key"),
        ("exclude = ['*']", "no operation is enabled"),
        ("tools.gone.enabled = true", "TOL-001"),
        ("package.name = 'Not A Name'", "package.name"),
        ("package.bin = '../up'", "package.bin"),
    ] {
        site.api("notes", &upstream, settings);
        assert_contains(run(&site, "generate --config notes.toml --out ../out").exited(1).stderr, &[said]);
        assert!(!site.path("../out").exists());
    }
    site.api("notes", &upstream, "").write("../out/mine", "kept");
    run(&site, "generate --config notes.toml").exited(2);
    assert_contains(
        run(&site, "generate --config notes.toml --out .. --force").exited(1).stderr,
        &["the config itself"],
    );
    assert_contains(run(&site, "generate --config notes.toml --out ../out").exited(1).stderr, &["--force"]);
    run(&site, "generate --config notes.toml --out ../out --force").exited(0);
    assert_eq!(site.read("../out/mine"), "kept");
}
