//! As much of Markdown as the manual's pages use.

use super::{captures, entries, repository};

pub struct Page {
    /// From the repository's root.
    pub name: String,
    /// All that is outside fenced blocks.
    pub prose: String,
    /// Each with its language.
    blocks: Vec<(String, String)>,
}

impl Page {
    pub fn all() -> Vec<Self> {
        let files = ["", "docs", "tests/real"].into_iter().flat_map(|folder| entries(&repository().join(folder)));
        let pages = files.filter(|file| file.extension().is_some_and(|ending| ending == "md"));
        pages.map(|file| Self::read(file.strip_prefix(repository()).unwrap().to_str().unwrap())).collect()
    }

    pub fn read(name: &str) -> Self {
        let mut page = Self { name: name.into(), prose: String::new(), blocks: Vec::new() };
        for (n, part) in std::fs::read_to_string(repository().join(name)).unwrap().split("```").enumerate() {
            if n % 2 == 0 {
                page.prose += part;
            } else {
                let (language, text) = part.split_once('\n').unwrap();
                page.blocks.push((language.into(), text.into()));
            }
        }
        page
    }

    pub fn blocks(&self, language: &str) -> Vec<&str> {
        self.blocks.iter().filter(|(own, _)| own == language).map(|(_, text)| text.as_str()).collect()
    }

    pub fn code_spans(&self) -> Vec<&str> {
        captures("`([^`]+)`", &self.prose)
    }

    /// The code that starts each row of its tables.
    pub fn row_heads(&self) -> Vec<&str> {
        captures(r"(?m)^\| `([^`]+)` \|", &self.prose)
    }

    /// As GitHub makes them from headings.
    pub fn anchors(&self) -> Vec<String> {
        let is_kept = |c: &char| c.is_alphanumeric() || "-_".contains(*c);
        let anchor = |heading: &str| heading.to_lowercase().replace(' ', "-").chars().filter(is_kept).collect();
        captures("(?m)^#+ (.*)", &self.prose).into_iter().map(anchor).collect()
    }
}
