//! An API's guides: pages of Markdown that agents search and read beside its operations.

use crate::search::Index;

pub struct Guide {
    /// Its path without the ending, which is what `read_docs` takes.
    pub name: String,
    pub title: String,
    pub text: String,
}

pub struct Guides {
    pub pages: Vec<Guide>,
    pub index: Index,
}

impl Guide {
    /// `path` is relative to where the guides were found.
    pub fn new(path: &str, text: &str) -> Self {
        let stem = path
            .rsplit_once('.')
            .filter(|(_, ending)| !ending.contains('/'))
            .map_or(path, |(stem, _)| stem)
            .trim_matches('/');
        let heading =
            text.lines().take(50).find_map(|line| line.strip_prefix("# ").or_else(|| line.strip_prefix("title:")));
        let title =
            crate::text::shorten(heading.map_or(stem, |heading| heading.trim().trim_matches('"')), 160).into_owned();
        Self { name: format!("guides/{stem}"), title, text: text.replace("\r\n", "\n") }
    }
}

impl Guides {
    pub fn new(mut pages: Vec<Guide>) -> Self {
        pages.sort_by(|a, b| a.name.cmp(&b.name));
        let mut taken = std::collections::HashMap::new();
        for page in &mut pages {
            if let repeat @ 2.. = *taken.entry(page.name.clone()).and_modify(|count| *count += 1).or_insert(1) {
                page.name += &format!("-{repeat}");
            }
        }
        Self { index: Index::of_prose(pages.iter().map(|page| (&*page.title, &*page.text))), pages }
    }
}
