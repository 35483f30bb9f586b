//! The code against the table of modules in docs/architecture.md.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::page::Page;
use super::{assert_none, captures, entries, repository};

fn rust_files(path: &Path) -> Vec<PathBuf> {
    match path.is_dir() {
        true => entries(path).iter().flat_map(|inner| rust_files(inner)).collect(),
        false => Vec::from_iter(path.extension().is_some_and(|ending| ending == "rs").then(|| path.into())),
    }
}

#[test]
fn a_module_uses_only_those_above_it() {
    let page = Page::read("docs/architecture.md");
    let (table, source) = (page.row_heads(), repository().join("src"));
    let library = std::fs::read_to_string(source.join("lib.rs")).unwrap();
    assert_eq!(BTreeSet::from_iter(&table), captures(r"mod (\w+);", &library).iter().collect());

    let mut faults = Vec::new();
    for file in rust_files(&source) {
        let name = file.strip_prefix(&source).unwrap();
        let module = Path::new(name.iter().next().unwrap()).file_stem().unwrap();
        if module == "lib" || module == "main" {
            continue;
        }
        let below = &table[table.iter().position(|row| *row == module).unwrap() + 1..];
        let code = std::fs::read_to_string(&file).unwrap();
        let paths = captures(r"\bcrate::(\w+|\{[^;]*)", &code).join(" ");
        for used in captures(r"(?:^|[ {])(\w+)", &paths).into_iter().filter(|used| below.contains(used)) {
            faults.push(format!("{} uses `{used}`, which is below it", name.display()));
        }
    }
    assert_none(&faults);
}
