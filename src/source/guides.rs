//! Reads an API's guides: Markdown files, folders of them, or the pages that an `llms.txt` lists.

use std::path::Path;

use indexmap::IndexSet;
use url::Url;

use super::address::as_url;
use super::spec_files::SpecFiles;
use crate::catalog::{Guide, Guides};
use crate::diagnostic::{Code, Diagnostic};
use crate::{spec, text};

const MAX_PAGES: usize = 2000;
const MAX_BYTES: usize = 32 << 20;
const MAX_FOLDER_DEPTH: usize = 16;
const MARKDOWN_ENDINGS: [&str; 3] = ["md", "mdx", "markdown"];

struct GuideReader<'a, 'f> {
    files: &'a mut SpecFiles<'f>,
    pages: Vec<Guide>,
    /// The size of all pages so far.
    bytes: usize,
}

/// Reads the guides at these paths and URLs. A relative path starts from `directory`.
///
/// A path that is wrong is reported as an error. A site that is down only costs its guides, until it is back.
pub fn read(
    addresses: &[String],
    directory: &Path,
    files: &mut SpecFiles<'_>,
    mut report: impl FnMut(Diagnostic),
) -> Guides {
    let mut reader = GuideReader { files, pages: Vec::new(), bytes: 0 };
    for address in addresses {
        let outcome = match as_url(address) {
            Some(url) => reader.read_site(&url).map_err(Diagnostic::as_warning),
            None => reader.read_path(&directory.join(address)),
        };
        if let Err(finding) = outcome {
            report(finding);
        }
    }
    Guides::new(reader.pages)
}

impl GuideReader<'_, '_> {
    fn read_path(&mut self, path: &Path) -> Result<(), Diagnostic> {
        if self.files.is_folder(path) {
            return self.read_folder(path, path, 0);
        }
        let file = self.files.file(path)?;
        self.add(&path.file_name().unwrap_or_default().to_string_lossy(), file)
    }

    /// Reads the Markdown files of `folder`, which is `depth` levels below the `root` that config names.
    fn read_folder(&mut self, root: &Path, folder: &Path, depth: usize) -> Result<(), Diagnostic> {
        for path in self.files.list(folder)? {
            if self.files.is_folder(&path) && depth < MAX_FOLDER_DEPTH {
                self.read_folder(root, &path, depth + 1)?;
            } else if is_markdown(&path) {
                let file = self.files.guide_within(root, &path)?;
                self.add(&path.strip_prefix(root).unwrap_or(&path).to_string_lossy(), file)?;
            }
        }
        Ok(())
    }

    /// Reads a page and, if it is an `llms.txt`, all that it lists and that can be fetched.
    fn read_site(&mut self, url: &Url) -> Result<(), Diagnostic> {
        let file = self.files.fetch(url, None)?;
        let content = file.bytes.clone();
        self.add(url.path(), file)?;
        if !url.path().ends_with("llms.txt") {
            return Ok(());
        }
        let mut first_failure = None;
        for link in links_to_follow(url, &String::from_utf8_lossy(&content)).iter().take(MAX_PAGES) {
            match self.files.fetch(link, Some(&url.origin())) {
                Ok(file) => self.add(link.path(), file)?,
                Err(finding) => _ = first_failure.get_or_insert(finding),
            }
        }
        match first_failure {
            Some(finding) => Err(finding),
            None => Ok(()),
        }
    }

    fn add(&mut self, path: &str, file: spec::File) -> Result<(), Diagnostic> {
        self.bytes += file.bytes.len();
        if self.pages.len() == MAX_PAGES || self.bytes > MAX_BYTES {
            let size = text::byte_size(MAX_BYTES);
            return Err(Code::BadValue.says(format!("the guides are above the limit of {MAX_PAGES} pages or {size}")));
        }
        let text = text::decode(file.bytes.into())
            .map_err(|error| Code::SpecUnreadable.says(format!("cannot read {}: {error}", file.name)))?;
        self.pages.push(Guide::new(path, &text));
        Ok(())
    }
}

fn is_markdown(path: &Path) -> bool {
    let Some(ending) = path.extension() else { return false };
    MARKDOWN_ENDINGS.iter().any(|known| ending.eq_ignore_ascii_case(known))
}

/// Returns the targets of a page's Markdown links. Only the same origin is followed, as with a spec's references.
fn links_to_follow(page: &Url, markdown: &str) -> IndexSet<Url> {
    let mut links = IndexSet::new();
    for after_label in markdown.split("](").skip(1) {
        let target = after_label.split([')', '#', ' ']).next().unwrap_or_default();
        let Ok(link) = page.join(target) else { continue };
        if link.origin() == page.origin() && link != *page {
            links.insert(link);
        }
    }
    links
}
