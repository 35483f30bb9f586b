//! Finds which files of a crate import from which, by reading the paths in their code.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::LazyLock;

use regex::Regex;

/// This matches a comment, a literal, a word, `::`, or any other character.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let comments = [r"//[^\n]*", r"/\*.*?\*/"];
    let raw_strings = [r###"b?r##".*?"##"###, r##"b?r#".*?"#"##, r#"b?r".*?""#];
    let other_literals = [r#""(?:\\.|[^"\\])*""#, r"'(?:\\.[^']*|[^'\\])'"];
    let code = [r"\w+", "::", r"\S"];
    let alternatives = [&comments[..], &raw_strings, &other_literals, &code].concat();
    Regex::new(&format!("(?s){}", alternatives.join("|"))).unwrap()
});

/// The code of each file, by its path below `src/`.
pub type Sources = BTreeMap<String, String>;

/// The files that each file imports from.
pub type Imports<'a> = BTreeMap<&'a str, BTreeSet<&'a str>>;

/// A list of names, such as `["store", "database"]`.
type ModulePath<'a> = Vec<&'a str>;

/// Whether the code in an inline `mod tests` counts.
#[derive(Clone, Copy, PartialEq)]
pub enum InlineTests {
    Include,
    Skip,
}

/// Follows every path that starts with `crate`, `self`, `super` or a child module, in a `use` or anywhere else.
pub fn imports(sources: &Sources, inline_tests: InlineTests) -> Imports<'_> {
    let files: BTreeMap<ModulePath<'_>, &str> = sources.keys().map(|file| (module_of(file), file.as_str())).collect();
    let mut imports = Imports::new();
    for (file, code) in sources {
        let mut imported_files = BTreeSet::new();
        for path in absolute_paths(&module_of(file), &tokens(code), inline_tests) {
            if let Some(imported) = defining_file(&files, &path)
                && imported != file
            {
                imported_files.insert(imported);
            }
        }
        imports.insert(file, imported_files);
    }
    imports
}

/// Returns the module that a file holds. For `lib.rs` that is the crate's root, whose path is empty.
pub fn module_of(file: &str) -> ModulePath<'_> {
    let mut module: ModulePath<'_> = file.trim_end_matches(".rs").split('/').collect();
    if module == ["lib"] || module.last() == Some(&"mod") {
        module.pop();
    }
    module
}

/// Returns circles such as `a.rs -> b.rs -> a.rs`, enough of them to name every file that is in any.
pub fn circles(imports: &Imports<'_>) -> Vec<String> {
    let mut circles = Vec::new();
    let mut named = BTreeSet::new();
    for &file in imports.keys() {
        if !named.contains(file)
            && let Some(circle) = shortest_circle(imports, file)
        {
            circles.push(circle.join(" -> "));
            named.extend(circle);
        }
    }
    circles
}

fn shortest_circle<'a>(imports: &Imports<'a>, start: &'a str) -> Option<Vec<&'a str>> {
    let mut seen = BTreeSet::new();
    let mut routes = VecDeque::from([vec![start]]);
    while let Some(route) = routes.pop_front() {
        for &next in &imports[route.last().unwrap()] {
            let longer_route = [&route[..], &[next]].concat();
            if next == start {
                return Some(longer_route);
            }
            if seen.insert(next) {
                routes.push_back(longer_route);
            }
        }
    }
    None
}

/// Returns the file of the innermost module on a path.
///
/// A path such as `std::fs::File` is at first taken to start in its own module, and so leads to the file that has it.
fn defining_file<'a>(files: &BTreeMap<ModulePath<'a>, &'a str>, path: &[&'a str]) -> Option<&'a str> {
    (0..=path.len()).rev().find_map(|length| files.get(&path[..length]).copied())
}

/// Splits code into tokens, and drops its comments. A literal is one token.
fn tokens(code: &str) -> Vec<&str> {
    let all = TOKEN.find_iter(code).map(|token| token.as_str());
    all.filter(|token| !token.starts_with("//") && !token.starts_with("/*")).collect()
}

/// Returns every path of two or more names in a module's tokens, as a path from the crate's root.
fn absolute_paths<'a>(module: &[&'a str], mut tokens: &[&'a str], inline_tests: InlineTests) -> Vec<ModulePath<'a>> {
    let mut paths = Vec::new();
    while !tokens.is_empty() {
        match tokens {
            ["mod", name, "{", rest @ ..] => {
                let (body, after) = split_at_closing(rest, "{", "}");
                if *name != "tests" || inline_tests == InlineTests::Include {
                    paths.extend(absolute_paths(&[module, &[*name]].concat(), body, inline_tests));
                }
                tokens = after;
            }
            // A visibility such as `pub(in crate::store)` imports nothing.
            ["pub", "(", "in", rest @ ..] => tokens = split_at_closing(rest, "(", ")").1,
            [_, "::", ..] => {
                for path in take_tree(&mut tokens) {
                    paths.push(make_absolute(module, &path));
                }
            }
            _ => tokens = &tokens[1..],
        }
    }
    paths
}

/// Takes a tree such as `a::{b, c::d}` from the front of `tokens`, and returns its paths: `a::b` and `a::c::d`.
fn take_tree<'a>(tokens: &mut &[&'a str]) -> Vec<Vec<&'a str>> {
    match *tokens {
        ["{", rest @ ..] => {
            let (mut group, after) = split_at_closing(rest, "{", "}");
            *tokens = after;
            let mut paths = Vec::new();
            while !group.is_empty() {
                match group {
                    [",", rest @ ..] | ["as", _, rest @ ..] => group = rest,
                    _ => paths.extend(take_tree(&mut group)),
                }
            }
            paths
        }
        [name, "::", rest @ ..] => {
            *tokens = rest;
            take_tree(tokens).iter().map(|tail| [&[*name], &tail[..]].concat()).collect()
        }
        [name, rest @ ..] => {
            *tokens = rest;
            vec![vec![*name]]
        }
        [] => Vec::new(),
    }
}

/// Splits the tokens that follow an opening bracket into those inside the brackets and those after them.
fn split_at_closing<'t, 'a>(tokens: &'t [&'a str], open: &str, close: &str) -> (&'t [&'a str], &'t [&'a str]) {
    let mut depth = 1;
    for (at, &token) in tokens.iter().enumerate() {
        if token == open {
            depth += 1;
        } else if token == close {
            depth -= 1;
        }
        if depth == 0 {
            return (&tokens[..at], &tokens[at + 1..]);
        }
    }
    panic!("a `{open}` is never closed");
}

fn make_absolute<'a>(module: &[&'a str], path: &[&'a str]) -> ModulePath<'a> {
    let mut absolute = module.to_vec();
    for &name in path {
        match name {
            "crate" => absolute.clear(),
            "super" => _ = absolute.pop(),
            "self" => {}
            _ => absolute.push(name),
        }
    }
    absolute
}
