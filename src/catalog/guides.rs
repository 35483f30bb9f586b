//! An API's guides, which are pages of Markdown that agents search and read beside its operations.

use std::collections::HashMap;

use crate::search::Index;
use crate::text;

/// The title of a page is looked for in this many lines at its start.
const TITLE_LINES: usize = 50;
const MAX_TITLE_BYTES: usize = 160;

/// One page of an API's guides.
pub struct Guide {
    /// The path of the page without its extension, which is what `read_docs` takes.
    pub name: String,
    pub title: String,
    pub text: String,
}

/// All the guides of one API, with their search index.
pub struct Guides {
    pub pages: Vec<Guide>,
    pub index: Index,
}

impl Guide {
    /// Makes a page from a file, whose `path` is relative to where the guides were found.
    pub fn new(path: &str, markdown: &str) -> Self {
        let stem = without_extension(path).trim_matches('/');
        let title = find_title(markdown).unwrap_or(stem);
        Self {
            name: format!("guides/{stem}"),
            title: text::shorten(title, MAX_TITLE_BYTES).into_owned(),
            text: markdown.replace("\r\n", "\n"),
        }
    }
}

impl Guides {
    /// Sorts and indexes the pages. A page whose name is taken gets a number after it.
    pub fn new(mut pages: Vec<Guide>) -> Self {
        pages.sort_by(|a, b| a.name.cmp(&b.name));
        let mut uses_of_name = HashMap::new();
        for page in &mut pages {
            let uses = uses_of_name.entry(page.name.clone()).or_insert(0);
            *uses += 1;
            if *uses > 1 {
                page.name += &format!("-{uses}");
            }
        }
        let index = Index::of_prose(pages.iter().map(|page| (&*page.title, &*page.text)));
        Self { pages, index }
    }
}

fn without_extension(path: &str) -> &str {
    match path.rsplit_once('.') {
        Some((stem, extension)) if !extension.contains('/') => stem,
        _ => path,
    }
}

/// Returns the first heading of a page, or the `title` in its front matter.
fn find_title(markdown: &str) -> Option<&str> {
    let mut lines = markdown.lines().take(TITLE_LINES);
    let title = lines.find_map(|line| line.strip_prefix("# ").or_else(|| line.strip_prefix("title:")))?;
    Some(title.trim().trim_matches('"'))
}
