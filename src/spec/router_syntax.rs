//! Rewrites the placeholders that routers write without braces, which their generators leave in a spec's paths.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::{Captures, Regex};

/// This is `(.:format)` of Rails, which some generators write as `(.{format})`.
static OPTIONAL_SUFFIX: LazyLock<Regex> = LazyLock::new(|| regex(r"\(\.[:{]([0-9A-Za-z_]+)\}?\)"));
/// This is `/:id`, or `/:id?` at the end of a path, as Express and Rails write it.
static AFTER_COLON: LazyLock<Regex> = LazyLock::new(|| regex(r"([/.]):([0-9A-Za-z_]+)(\?$)?"));
/// This is `/*path`, which takes the rest of the path.
static AFTER_STAR: LazyLock<Regex> = LazyLock::new(|| regex(r"(/)\*([0-9A-Za-z_]+)"));
/// This is `<int:id>`, as Flask and Django write it.
static IN_ANGLES: LazyLock<Regex> = LazyLock::new(|| regex(r"<([a-z]+:)?([0-9A-Za-z_]+)>"));

/// Returns `path` with braces around such placeholders. Their signs may also be plain text, so a name must be that of
/// a path parameter which has no other place.
pub fn with_braces(path: &str, is_path_parameter: &dyn Fn(&str) -> bool) -> String {
    if !["(.", "/:", ".:", "/*", "<"].iter().any(|sign| path.contains(sign)) {
        return path.into();
    }
    let in_braces: HashSet<_> = path.split('{').skip(1).filter_map(|rest| rest.split('}').next()).collect();
    let rewrite = |text: &str, pattern: &Regex, replacement: fn(&Captures<'_>) -> String| {
        let rewritten = pattern.replace_all(text, |found: &Captures<'_>| {
            let name = &found[2];
            let is_placeholder = is_path_parameter(name) && !in_braces.contains(name);
            if is_placeholder { replacement(found) } else { found[0].to_owned() }
        });
        rewritten.into_owned()
    };
    let text = OPTIONAL_SUFFIX.replace_all(path, "{.$1}");
    let text = rewrite(&text, &AFTER_COLON, |found| {
        let question_mark = found.get(3).map_or("", |mark| mark.as_str());
        format!("{}{{{}{question_mark}}}", &found[1], &found[2])
    });
    let text = rewrite(&text, &AFTER_STAR, |found| format!("/{{*{}}}", &found[2]));
    rewrite(&text, &IN_ANGLES, |found| {
        let star = if found[0].starts_with("<path:") { "*" } else { "" };
        format!("{{{star}{}}}", &found[2])
    })
}

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is a constant")
}
