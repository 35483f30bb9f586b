//! Checks the code's imports: they follow the table of modules in docs/architecture.md, and form no circle.

use std::collections::BTreeSet;

use super::imports::{InlineTests, Sources, circles, imports, module_of};
use super::page::Page;
use super::{assert_none, captures, entries, repository};

#[test]
fn a_module_uses_only_those_above_it() {
    let page = Page::read("docs/architecture.md");
    let table = page.row_heads();
    let sources = library_sources();
    assert_eq!(BTreeSet::from_iter(&table), captures(r"mod (\w+);", &sources["lib.rs"]).iter().collect());
    assert_none(&uses_of_lower_modules(&sources, &table));
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    assert_none(&circles(&imports(&library_sources(), InlineTests::Skip)));
}

#[test]
fn a_circle_is_found_through_every_kind_of_path() {
    let closing_imports = [
        "use crate::shop::Shop;",
        "use crate::{text::{self, Word as Token}, shop::{Shop}};",
        "use super::super::*;",
        "fn open() -> super::super::Shop { todo!() }",
        "fn open() { let quote = '\"'; Vec::<crate::shop::Shop>::new(); let text = \"\"; }",
        "mod inner { use super::super::super::Shop; }",
        "mod tests { fn brace() -> char { '}' } } use crate::shop::Shop;",
    ];
    for code in closing_imports {
        let expected = "shop/cart/item.rs -> shop/mod.rs -> shop/cart/mod.rs -> shop/cart/item.rs";
        assert_eq!(circles(&imports(&shop_with_item(code), InlineTests::Skip)), [expected], "{code}");
    }
}

#[test]
fn what_only_looks_like_an_import_makes_no_circle() {
    let harmless_code = [
        "use crate::shop::price::Price; use super::super::price::{self, Price};",
        "use std::fmt; use other::shop::Shop;",
        "/// See [`crate::shop::Shop`].\nstruct Item;",
        r##"const HELP: [&str; 2] = ["a \" crate::shop::Shop", r#"a " crate::shop::Shop"#];"##,
        "pub(super) struct Item; pub(in crate::shop) fn new() {}",
        "#[cfg(test)] mod tests { fn first() {} use crate::shop::Shop; }",
    ];
    for code in harmless_code {
        assert_none(&circles(&imports(&shop_with_item(code), InlineTests::Skip)));
    }
}

#[test]
fn a_use_of_a_lower_module_is_found_however_it_is_written() {
    let wrong_imports = [
        "use crate::{\n    text::{a, b},\n    shop::{price::Price},\n};",
        "use super::shop::Shop;",
        "mod tests { use super::super::shop::Shop; }",
    ];
    for code in wrong_imports {
        let mut sources = shop_with_item("use crate::text::Word;");
        sources.insert("text.rs".into(), code.into());
        let faults = uses_of_lower_modules(&sources, &["text", "shop"]);
        assert_eq!(faults, ["text.rs uses `shop`, which is below it"], "{code}");
    }
}

/// Returns a made-up crate in which `shop` imports from `cart`, and `cart` from `item`, which has this code.
fn shop_with_item(code: &str) -> Sources {
    let files = [
        ("lib.rs", "mod shop; mod text;"),
        ("text.rs", ""),
        ("shop/mod.rs", "mod cart; mod price; pub use cart::Cart;"),
        ("shop/price.rs", ""),
        ("shop/cart/mod.rs", "mod item; fn add() { item::new(); }"),
        ("shop/cart/item.rs", code),
    ];
    files.into_iter().map(|(file, code)| (file.into(), code.into())).collect()
}

/// Reads every Rust file under `src/` except `main.rs`, which is a crate of its own.
fn library_sources() -> Sources {
    let root = repository().join("src");
    let mut sources = Sources::new();
    let mut unread = entries(&root);
    while let Some(path) = unread.pop() {
        let name = path.strip_prefix(&root).unwrap().to_str().unwrap();
        if path.is_dir() {
            unread.extend(entries(&path));
        } else if name.ends_with(".rs") && name != "main.rs" {
            sources.insert(name.into(), std::fs::read_to_string(&path).unwrap());
        }
    }
    sources
}

/// Describes each import from a top-level module that comes later in `table` than the importing file's own.
fn uses_of_lower_modules(sources: &Sources, table: &[&str]) -> Vec<String> {
    let mut faults = Vec::new();
    for (file, imported_files) in imports(sources, InlineTests::Include) {
        let Some(own_row) = row_of(file, table) else { continue };
        let used_rows: BTreeSet<usize> = imported_files.iter().filter_map(|imported| row_of(imported, table)).collect();
        for &row in used_rows.range(own_row + 1..) {
            faults.push(format!("{file} uses `{}`, which is below it", table[row]));
        }
    }
    faults
}

/// Returns the position in `table` of the top-level module that a file is part of. `lib.rs` is part of none.
fn row_of(file: &str, table: &[&str]) -> Option<usize> {
    let module = *module_of(file).first()?;
    Some(table.iter().position(|row| *row == module).expect("every module has a row"))
}
