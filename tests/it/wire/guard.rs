//! What the guard and the limits refuse, where a table of single operations cannot show it.

use http::Method;

use crate::rig::*;

const LIBRARY: &str = r#"openapi: 3.1.0
paths:
  /books/{id}:
    get:
      operationId: getBook
      parameters:
        - { name: id, in: path }
        - { name: include_secrets, in: query }
        - { name: maskPasswords, in: query }
        - { name: include, in: query }
        - { name: more, in: query }
        - { name: X-Reveal, in: header }
  /books/stock: { get: { operationId: getStock } }
  /editions/{id}: { get: { operationId: getEdition } }
  /shelves:
    get:
      operationId: listShelves
      parameters: [{ name: decrypt, in: query, schema: { type: boolean, default: true } }]
  /books:
    post:
      operationId: addBook
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties: { price: { maximum: 9 }, id: {}, ID: {}, pages: { items: { type: integer } } }
  /forms:
    post: { operationId: addForm, requestBody: { content: { application/x-www-form-urlencoded: {} } } }
  /scans:
    post: { operationId: addScan, requestBody: { content: { multipart/form-data: {} } } }
"#;

const GRAPH: &str = "scalar JSON
    input Line { branch: ID, note: String }
    type Query { books(where: JSON, lines: [Line!], branch: ID, showPassword: Boolean): Int
                 shelves(branch: ID, reveal: Boolean = true): Int }";

struct Library {
    upstream: Upstream,
    client: Client,
    _gateway: Gateway,
}

impl Library {
    fn open(settings: &str) -> Self {
        Self::serve("library.yaml", LIBRARY, settings)
    }

    fn serve(file: &str, spec: &str, settings: &str) -> Self {
        let upstream = Upstream::replying(Reply::json(json!({"data": {}})));
        let site = Site::new();
        let config = format!("spec = '{file}'\nbase_url = '{}'\nexpose = 'write'\n{settings}", upstream.url());
        site.write(file, spec).write("library.toml", config).write("gateway.toml", "limits.request_bytes = 100_000");
        site.write("patch.yaml", "overlay: 1.1.0\nactions: [{ target: \"$.paths['/books/stock']\", remove: true }]");
        let gateway = site.serve();
        Self { upstream, client: gateway.client("/mcp/library"), _gateway: gateway }
    }

    /// Makes a call with the arguments exactly as they are written, and says whether it was sent.
    fn call(&self, tool: &str, arguments: &str) -> (ToolResult, bool) {
        let before = self.upstream.requests().len();
        let message =
            self.client.call_message(tool, json!("ARGUMENTS")).to_string().replace("\"ARGUMENTS\"", arguments);
        let client = self.client.header("mcp-method", "tools/call").header("mcp-name", tool);
        let result = ToolResult::of(client.send(Method::POST, message).json());
        (result, self.upstream.requests().len() > before)
    }

    #[track_caller]
    fn assert_sent(&self, tool: &str, arguments: &str) {
        let (result, is_sent) = self.call(tool, arguments);
        assert!(is_sent, "{arguments} gave {}", result.0);
    }

    #[track_caller]
    fn assert_refused(&self, tool: &str, arguments: &str, reason: &str) {
        let (result, is_sent) = self.call(tool, arguments);
        assert!(!is_sent, "{arguments} was sent");
        assert_contains(result.failure("INVALID_ARGUMENTS"), &[reason]);
        assert!(result.0.to_string().len() < 2000, "the refusal is long: {}", result.0);
    }
}

#[test]
fn a_switch_for_secrets_can_only_be_turned_off() {
    let library = Library::open("");
    for argument in [
        r#""include_secrets": true"#,
        r#""include_secrets": """#,
        r#""maskPasswords": false"#,
        r#""include": "author,secrets""#,
        r#""more": {"SHOW-PASSWORD": 1}"#,
        r#""X_Reveal": "yes""#,
    ] {
        library.assert_refused("get_book", &format!(r#"{{"id": 1, {argument}}}"#), "would reveal secrets");
    }
    library.assert_refused("add_book", r#"{"body": {"options": {"r\u0065veal": true}}}"#, "would reveal secrets");
    library.assert_refused("add_form", r#"{"body": {"WithDecryption": true}}"#, "would reveal secrets");
    library.assert_refused("list_shelves", "{}", "reveals secrets by default");

    library.assert_sent("list_shelves", r#"{"decrypt": false}"#);
    library
        .assert_sent("get_book", r#"{"id": 1, "include_secrets": false, "maskPasswords": true, "include": "author"}"#);
    library.assert_sent("add_book", r#"{"body": {"secret": true, "masked": false, "returnPageToken": true}}"#);
}

#[test]
fn the_operator_may_turn_a_switch_for_secrets() {
    let library = Library::open("tools.get_book.enabled = true\ntools.list_shelves.bind.decrypt = 'true'");
    library.assert_sent("get_book", r#"{"id": 1, "include_secrets": true}"#);
    library.assert_sent("list_shelves", "{}");
    assert_eq!(library.upstream.last_request().target, "/shelves?decrypt=true");
}

#[test]
fn a_reference_cannot_be_expanded_to_a_resource_that_holds_a_secret() {
    const LOANS: &str = r##"openapi: 3.1.0
components:
  schemas:
    Card: { properties: { id: {}, pin_code: { type: string } } }
    Book: { properties: { id: {} } }
    Loan:
      properties:
        member_card: { anyOf: [{ type: string }, { $ref: "#/components/schemas/Card" }] }
        book: { anyOf: [{ type: string }, { $ref: "#/components/schemas/Book" }] }
paths:
  /loans:
    post:
      operationId: addLoan
      parameters: [{ name: expand, in: query, style: deepObject }, { name: include, in: query }]
      requestBody: { content: { application/json: {} } }
      responses: { 200: { content: { application/json: { schema: { $ref: "#/components/schemas/Loan" } } } } }
"##;
    let library = Library::serve("loans.yaml", LOANS, "");
    for arguments in [
        r#"{"expand": ["book", "data.member_card"]}"#,
        r#"{"include": "book,memberCard.owner"}"#,
        r#"{"body": {"expand": ["member_card"]}}"#,
    ] {
        library.assert_refused("add_loan", arguments, "would reveal secrets");
    }
    library.assert_sent("add_loan", r#"{"expand": ["book"], "body": {"note": "member_card"}}"#);

    for settings in ["results.remove = ['**.pin_code']", "tools.add_loan.enabled = true"] {
        Library::serve("loans.yaml", LOANS, settings).assert_sent("add_loan", r#"{"include": "member_card"}"#);
    }
}

#[test]
fn arguments_have_one_reading() {
    let library = Library::open("");
    for arguments in [
        r#"{"body": null, "body": {}}"#,
        r#"{"body": {"a": [{"b": 1, "b": 2}]}}"#,
        r#"{"body": {"b": 1, "\u0062": 2}}"#,
        r#"{"body": "{\"b\": 1, \"b\": 2}"}"#,
        r#"{"body": {"price": 1, "PRICE": 99}}"#,
        r#"{"body": {"pageſ": [], "pages": []}}"#,
    ] {
        library.assert_refused("add_book", arguments, "given twice");
    }
    library.assert_sent("add_book", r#"{"body": {"id": 1, "ID": 2, "tag": 1, "Tag": 2, "a": {"a": 1}}}"#);
}

#[test]
fn a_request_is_built_no_further_than_its_limits() {
    let library = Library::open("");
    let many_items = json!({"k".repeat(1000): vec![0; 1000]});
    let refusals = [
        ("get_book", json!({"id": 1, "more": many_items}), "URL too long"),
        ("get_book", json!({"id": 1, "X_Reveal": "x".repeat(70_000)}), "headers too large"),
        ("add_form", json!({"body": many_items}), "body too large"),
        ("add_form", json!({"body": {"k".repeat(50_000): [0, 0]}}), "key is too long"),
        ("add_scan", json!({"body": {"k": vec![0; 5000]}}), "body too large"),
    ];
    for (tool, arguments, reason) in refusals {
        library.assert_refused(tool, &arguments.to_string(), reason);
    }
    let exponents = format!(r#"{{"body": {{"pages": [{}]}}}}"#, vec!["1e127"; 5000].join(","));
    library.assert_refused("add_book", &exponents, "numbers are written out");
    library.assert_sent("add_scan", r#"{"body": {"k": [1, 2, 3]}}"#);
}

#[test]
fn a_route_that_an_overlay_removed_is_still_out_of_reach() {
    let library = Library::open("overlays = ['patch.yaml']");
    library.assert_refused("get_book", r#"{"id": "stock"}"#, "which operation is called");
}

#[test]
fn a_redirect_leads_to_no_barred_operation() {
    for (settings, location, is_followed) in [
        ("exclude = ['get_stock']", "/books/Stock/", false),
        ("tools.get_stock.enabled = false", "/books/stock", false),
        ("", "/books/stock", true),
        ("exclude = ['get_stock']", "/books/8", true),
        ("exclude = ['get_stock']", "/editions/8", true),
        ("exclude = ['get_stock']", "/not/in/the/spec", true),
    ] {
        let library = Library::open(settings);
        library.upstream.answer(move |request| match request.path() {
            "/books/7" => Reply::status(301).header("location", location),
            _ => Reply::json("{}"),
        });
        let result = library.client.call("get_book", json!({"id": 7}));
        assert_eq!(result.is_error(), !is_followed, "{location}");
        assert_eq!(library.upstream.requests().len(), 1 + usize::from(is_followed), "{location}");
    }
}

#[test]
fn a_redirect_keeps_to_the_bound_values_and_off_barred_queries() {
    let spec = "openapi: 3.1.0
paths:
  /first: { get: { operationId: getFirst, parameters: [{ name: branch, in: query }] } }
  /branches/{branch}/books: { get: { operationId: listBooks } }
  /branches/{branch}/books?acl: { get: { operationId: getAcl } }";
    let library = Library::serve("library.yaml", spec, "bind.branch = 'n/1'\nexclude = ['get_acl']");
    for (location, followed_to) in [
        ("/branches/south/books", None),
        ("/next?branch=south", None),
        ("/next?filter[Branch]=south", None),
        ("/branches/n%2F1/books?acl", None),
        ("/branches/n%2F1/books", Some("/branches/n%2F1/books?branch=n%2F1")),
        ("/next?branch=n%2F1&page=2", Some("/next?branch=n%2F1&page=2")),
    ] {
        library.upstream.answer(move |request| match request.path() {
            "/first" => Reply::status(302).header("location", location),
            _ => Reply::json("{}"),
        });
        let result = library.client.call("get_first", json!({}));
        assert_eq!(result.is_error(), followed_to.is_none(), "{location}");
        assert_eq!(library.upstream.last_request().target, followed_to.unwrap_or("/first?branch=n%2F1"));
    }
}

#[test]
fn a_redirect_turns_on_no_switch_for_secrets() {
    let library = Library::open("");
    for (location, last_target) in [
        ("/next?include_secrets=true", "/shelves?decrypt=false"),
        ("/next?decrypt=true", "/shelves?decrypt=false"),
        ("/next?page=2", "/next?page=2&decrypt=false"),
    ] {
        library.upstream.answer(move |request| match request.path() {
            "/shelves" => Reply::status(302).header("location", location),
            _ => Reply::json("{}"),
        });
        library.client.call("list_shelves", json!({"decrypt": false}));
        assert_eq!(library.upstream.last_request().target, last_target);
    }
}

#[test]
fn graphql_variables_are_guarded_and_limited_too() {
    let library = Library::serve("library.graphql", GRAPH, &format!("bind.branch = '{}'", "n".repeat(200)));
    library.assert_refused("query_books", r#"{"where": {"or": [{"Branch": "south"}]}}"#, "the operator binds");
    library.assert_refused("query_books", r#"{"showPassword": true}"#, "would reveal secrets");
    library.assert_refused("query_shelves", "{}", "reveals secrets by default");
    library.assert_refused("query_books", &json!({"lines": vec![json!({}); 1000]}).to_string(), "body too large");
    library.assert_sent("query_books", r#"{"where": {"title": "branch"}, "lines": [{}]}"#);
    library.assert_sent("query_shelves", r#"{"reveal": false}"#);
}
