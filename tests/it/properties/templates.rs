//! No value that spans segments or stands in quotes leaves its route, as a router of regular expressions reads it.

use percent_encoding::percent_decode_str;
use regex::Regex;

use super::*;

const PATH_PIECES: [&str; 20] = [
    "halls/", "halls/1/", "1", "a", "/", "/", "cases/", "files/", "keys", "/keys", ":open", "'", "')", "%27", "%2F",
    "%2e", ".", "%6Beys", "('", "",
];

/// Sends random values for `{v}`, and checks each decoded path against the patterns of its own and the other routes.
fn check_routes(own: (&str, &str), others: &[(&str, &str)]) {
    let mut paths: serde_json::Map<_, _> =
        others.iter().map(|(path, _)| ((*path).into(), json!({"put": {}}))).collect();
    paths.insert(own.0.into(), json!({"get": {"operationId": "own"}}));
    let spec = json!({"openapi": "3.2.0", "servers": [{"url": "http://api.invalid"}], "paths": paths});
    let mut reporter = Reporter { source: &Source::default(), findings: &mut Vec::new() };
    let tools = Tools::new(read(&spec.to_string()), &ApiConfig::default(), None, &mut reporter);
    let index = tools.table.tools.iter().position(|tool| &*tool.name == "own").unwrap();

    let whole = |pattern: &str| Regex::new(&format!("^{pattern}$")).unwrap();
    let own_pattern = whole(own.1);
    let other_patterns: Vec<_> = others.iter().map(|(_, pattern)| whole(pattern)).collect();
    let mut rng = Rng::with_seed(7);
    let mut sent = 0;
    for _ in 0..4000 {
        let start = rng.choice(["", "halls/1/cases/"]).unwrap();
        let rest: String = (0..rng.usize(..5)).map(|_| rng.choice(PATH_PIECES).unwrap()).collect();
        let value = format!("{start}{rest}");
        let arguments = Tree::parse(json!({"v": value}).to_string(), 8).unwrap();
        let Ok((_, guarded)) = tools.prepare(index, arguments.root()) else { continue };
        sent += 1;
        let target = &http_request(&guarded).target;
        let decoded = percent_decode_str(target).decode_utf8().unwrap();
        assert!(own_pattern.is_match(&decoded), "{value} gave {target}");
        assert!(!other_patterns.iter().any(|other| other.is_match(&decoded)), "{value} gave {target}");
        assert!(!decoded.split('/').any(|segment| segment == ".."), "{value} gave {target}");
    }
    assert!(sent > 200, "only {sent} values were sent");
}

#[test]
fn a_resource_name_reaches_no_other_method() {
    let others = [
        ("/{v=halls/*}", "/halls/[^/]+"),
        ("/{v=halls/*/cases/*}:open", "/halls/[^/]+/cases/[^/]+:open"),
        ("/{v=halls/*/cases/*}/keys", "/halls/[^/]+/cases/[^/]+/keys"),
    ];
    check_routes(("/{v=halls/*/cases/*}", "/halls/[^/]+/cases/[^/]+"), &others);
}

#[test]
fn a_folder_reaches_no_other_route() {
    let others = [("/tree", "/tree/?"), ("/tree/{+v}/keys", "/tree/.+/keys/?"), ("/tree/{+v}:open", "/tree/.+:open")];
    check_routes(("/tree/{+v}", "/tree/.*"), &others);
    check_routes(("/tree/{+v}/", "/tree/.*/"), &others);
    check_routes(("/tree/{+v}", "/tree/.*"), &[("/tree/{+v}/", "/tree/.+/")]);
}

#[test]
fn a_string_of_odata_ends_only_at_the_templates_quote() {
    check_routes(("/Halls('{v}')", r"/Halls\('([^']|'')*'\)"), &[]);
    check_routes(("/Halls('{+v}')", r"/Halls\('([^']|'')*'\)"), &[]);
}
