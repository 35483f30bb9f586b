//! No value can change the shape of a request.

use percent_encoding::percent_decode_str;

use super::*;

/// Sends random values as the parameter `v`, in each style, between parameters named `fixed`.
/// `check` gets each request that was not refused, and whether the value's keys became names.
fn for_each_request(location: &str, styles: &[&str], check: impl Fn(&HttpRequest, bool)) {
    let (mut rng, mut sent) = (Rng::with_seed(1), 0);
    let path = if location == "path" { "/a/{v}/z" } else { "/a/b/z" };
    for (style, variant) in styles.iter().flat_map(|style| (0..4).map(move |variant| (style, variant))) {
        let (explode, allow_reserved) = (variant & 1 == 1, variant & 2 == 2);
        let parameters = json!([
            {"name": "v", "in": location, "style": style, "explode": explode, "allowReserved": allow_reserved},
            {"name": "fixed", "in": "query"},
            {"name": "fixed", "in": "cookie"},
        ]);
        let tool = tool_of(path, &json!({"parameters": parameters}), SchemaStyle::Portable);
        for _ in 0..500 {
            let value = value(&mut rng, 2, text);
            let Ok(request) = request(&tool, &json!({"v": value, "fixed": 1, "fixed_cookie": 1})) else { continue };
            sent += 1;
            // A parser that resolves dots and drops fragments must find nothing to do.
            let url = Url::parse(&format!("http://api.invalid{}", request.target)).unwrap();
            let segments: Vec<_> = url.path().split('/').collect();
            assert!(matches!(*segments, ["", "a", middle, "z"] if !middle.is_empty()), "{value} gave {url}");
            assert!(request.target.starts_with(url.path()) && url.fragment().is_none(), "{value} gave {url}");
            assert!(request.target.parse::<http::uri::PathAndQuery>().is_ok(), "{value} gave {url}");
            let is_expected = |name: &str| ["accept", "cookie"].contains(&name) || (location, name) == ("header", "v");
            assert!(request.headers.keys().all(|name| is_expected(name.as_str())), "{value} gave {request:?}");
            check(&request, value.is_object() && explode && *style != "deepObject");
        }
    }
    assert!(sent > 1000 * styles.len(), "only {sent} values were sent");
}

fn query(request: &HttpRequest) -> &str {
    request.target.split_once('?').unwrap().1
}

fn cookies(request: &HttpRequest) -> &str {
    request.headers["cookie"].to_str().unwrap()
}

#[track_caller]
fn assert_no_added_pair(pairs: &str, has_own_names: bool) {
    let name = |pair: &str| percent_decode_str(pair.trim().split('=').next().unwrap()).decode_utf8().unwrap().into();
    let mut names: Vec<String> = pairs.split(['&', ';']).map(name).collect();
    assert_eq!(names.pop().unwrap(), "fixed", "{pairs}");
    let is_allowed = |name: &String| name == "v" || name.starts_with("v[") || (has_own_names && name != "fixed");
    assert!(names.iter().all(is_allowed), "{pairs}");
}

#[test]
fn no_path_or_header_value_reaches_beyond_its_place() {
    for (location, styles) in [("path", &["simple", "label", "matrix"][..]), ("header", &["simple"])] {
        for_each_request(location, styles, |request, _| {
            assert_eq!((query(request), cookies(request)), ("fixed=1", "fixed=1"));
            assert!(
                !request.headers.values().any(|value| value.as_bytes().iter().any(|byte| b"\r\n\0".contains(byte)))
            );
        });
    }
}

#[test]
fn no_query_value_adds_a_parameter() {
    for_each_request("query", &["form", "spaceDelimited", "pipeDelimited", "deepObject"], |request, has_own_names| {
        assert_no_added_pair(query(request), has_own_names);
    });
}

#[test]
fn no_cookie_value_adds_a_cookie() {
    for_each_request("cookie", &["form", "cookie"], |request, has_own_names| {
        // Only `;` parts cookies.
        assert_no_added_pair(&cookies(request).replace('&', "%26"), has_own_names);
    });
}

#[test]
fn a_form_decodes_to_the_fields_that_were_given() {
    let operation = json!({"requestBody": {"content": {"application/x-www-form-urlencoded": {}}}});
    let (tool, mut rng) = (tool_of("/", &operation, SchemaStyle::Portable), Rng::with_seed(2));
    for _ in 0..2000 {
        let fields: Value = (0..3).map(|_| (text(&mut rng), text(&mut rng))).collect();
        let body = request(&tool, &json!({"body": fields})).unwrap().body;
        assert_eq!(url::form_urlencoded::parse(&body).into_owned().collect::<Value>(), fields);
    }
}
