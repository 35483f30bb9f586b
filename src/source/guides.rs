//! Reads an API's guides: Markdown files, folders of them, or the pages that an `llms.txt` lists.

use std::path::Path;

use url::Url;

use super::confine::{SpecFiles, as_url};
use crate::catalog::{Guide, Guides};
use crate::diagnostic::{Code, Diagnostic};
use crate::{spec, text};

const MAX_PAGES: usize = 2000;
const MAX_BYTES: usize = 32 << 20;
const MAX_FOLDER_DEPTH: usize = 16;

struct Reader<'a, 'f> {
    files: &'a mut SpecFiles<'f>,
    pages: Vec<Guide>,
    bytes: usize,
}

/// A path that is wrong is an error. A site that is down only costs its guides, until it is back.
pub fn read(
    sources: &[String],
    directory: &Path,
    files: &mut SpecFiles<'_>,
    mut report: impl FnMut(Diagnostic),
) -> Guides {
    let mut reader = Reader { files, pages: Vec::new(), bytes: 0 };
    for source in sources {
        let path = directory.join(source);
        let outcome = match as_url(source) {
            Some(url) => reader.context(&url).map_err(Diagnostic::as_warning),
            None if reader.files.is_folder(&path) => reader.folder(&path, &path, 0),
            None => reader
                .files
                .file(&path)
                .and_then(|file| reader.add(&path.file_name().unwrap_or_default().to_string_lossy(), file)),
        };
        outcome.unwrap_or_else(&mut report);
    }
    Guides::new(reader.pages)
}

impl Reader<'_, '_> {
    fn folder(&mut self, root: &Path, folder: &Path, depth: usize) -> Result<(), Diagnostic> {
        for path in self.files.list(folder)? {
            if self.files.is_folder(&path) && depth < MAX_FOLDER_DEPTH {
                self.folder(root, &path, depth + 1)?;
            } else if path
                .extension()
                .is_some_and(|ending| ["md", "mdx", "markdown"].iter().any(|known| ending.eq_ignore_ascii_case(known)))
            {
                let file = self.files.guide_within(root, &path)?;
                self.add(&path.strip_prefix(root).unwrap_or(&path).to_string_lossy(), file)?;
            }
        }
        Ok(())
    }

    /// Only links to the same origin are followed, as with a spec's references.
    fn context(&mut self, url: &Url) -> Result<(), Diagnostic> {
        let file = self.files.fetch(url, None)?;
        let index = String::from_utf8_lossy(&file.bytes).into_owned();
        self.add(url.path(), file)?;
        let targets = index
            .split("](")
            .skip(1)
            .filter(|_| url.path().ends_with("llms.txt"))
            .filter_map(|rest| rest.split([')', '#', ' ']).next());
        let links: indexmap::IndexSet<_> = targets
            .filter_map(|target| url.join(target).ok())
            .filter(|link| link.origin() == url.origin() && link != url)
            .collect();
        let mut outcome = Ok(());
        for link in links.iter().take(MAX_PAGES) {
            match self.files.fetch(link, Some(&url.origin())) {
                Ok(file) => self.add(link.path(), file)?,
                Err(finding) => outcome = outcome.and(Err(finding)),
            }
        }
        outcome
    }

    fn add(&mut self, path: &str, file: spec::File) -> Result<(), Diagnostic> {
        self.bytes += file.bytes.len();
        if self.pages.len() == MAX_PAGES || self.bytes > MAX_BYTES {
            return Err(Code::BadValue.says(format!(
                "the guides are above the limit of {MAX_PAGES} pages or {}",
                text::byte_size(MAX_BYTES)
            )));
        }
        let text = text::decode(file.bytes.into())
            .map_err(|error| Code::SpecUnreadable.says(format!("cannot read {}: {error}", file.name)))?;
        self.pages.push(Guide::new(path, &text));
        Ok(())
    }
}
