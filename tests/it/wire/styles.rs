//! Every style, exploded and not, for a string, an array and an object.

use super::{Call, Case, check};
use crate::rig::*;

/// The location, style and explode of a parameter `v`, and how each of three values is then written.
/// OpenAPI leaves some of these undefined; they follow the nearest defined case.
#[rustfmt::skip]
const STYLES: [(&str, &str, bool, [&str; 3]); 20] = [
    ("path", "simple", false, ["oak", "oak,elm", "w,3,h,40"]),
    ("path", "simple", true, ["oak", "oak,elm", "w=3,h=40"]),
    ("path", "label", false, [".oak", ".oak,elm", ".w,3,h,40"]),
    ("path", "label", true, [".oak", ".oak.elm", ".w=3.h=40"]),
    ("path", "matrix", false, [";v=oak", ";v=oak,elm", ";v=w,3,h,40"]),
    ("path", "matrix", true, [";v=oak", ";v=oak;v=elm", ";w=3;h=40"]),
    ("query", "form", false, ["v=oak", "v=oak,elm", "v=w,3,h,40"]),
    ("query", "form", true, ["v=oak", "v=oak&v=elm", "w=3&h=40"]),
    ("query", "spaceDelimited", false, ["v=oak", "v=oak%20elm", "v=w%203%20h%2040"]),
    ("query", "spaceDelimited", true, ["v=oak", "v=oak&v=elm", "w=3&h=40"]),
    ("query", "pipeDelimited", false, ["v=oak", "v=oak%7Celm", "v=w%7C3%7Ch%7C40"]),
    ("query", "pipeDelimited", true, ["v=oak", "v=oak&v=elm", "w=3&h=40"]),
    ("query", "deepObject", false, ["v=oak", "v%5B0%5D=oak&v%5B1%5D=elm", "v%5Bw%5D=3&v%5Bh%5D=40"]),
    ("query", "deepObject", true, ["v=oak", "v%5B0%5D=oak&v%5B1%5D=elm", "v%5Bw%5D=3&v%5Bh%5D=40"]),
    ("header", "simple", false, ["oak", "oak,elm", "w,3,h,40"]),
    ("header", "simple", true, ["oak", "oak,elm", "w=3,h=40"]),
    ("cookie", "form", false, ["v=oak", "v=oak,elm", "v=w,3,h,40"]),
    ("cookie", "form", true, ["v=oak", "v=oak; v=elm", "w=3; h=40"]),
    ("cookie", "cookie", false, ["v=oak", "v=oak,elm", "v=w,3,h,40"]),
    ("cookie", "cookie", true, ["v=oak", "v=oak; v=elm", "w=3; h=40"]),
];

#[test]
fn every_style_is_written_as_openapi_defines_it() {
    let case = |(location, style, explode, written): (&str, &str, bool, [&str; 3])| {
        let call = |(value, written): (Value, &str)| {
            let call = Call { with: json!({"v": value}), ..Call::default() };
            let header = |name: &str| [(name.into(), Some(written.into()))].into();
            match location {
                "path" => Call { target: Some(format!("/trees/{written}")), ..call },
                "query" => Call { target: Some(format!("/trees?{written}")), ..call },
                "header" => Call { headers: header("v"), ..call },
                _ => Call { headers: header("cookie"), ..call },
            }
        };
        let values = [json!("oak"), json!(["oak", "elm"]), json!({"w": 3, "h": 40})];
        let parameter = json!({"name": "v", "in": location, "style": style, "explode": explode, "schema": {}});
        let case = Case {
            route: if location == "path" { "GET /trees/{v}" } else { "GET /trees" }.into(),
            operation: [("parameters".into(), json!([parameter]))].into_iter().collect(),
            calls: values.into_iter().zip(written).map(call).collect(),
            ..Case::default()
        };
        (parameter.to_string(), case)
    };
    check(&STYLES.into_iter().map(case).collect());
}
