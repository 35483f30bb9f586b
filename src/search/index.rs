//! Defines the index of one API's operations, or of its guide pages.

use std::sync::Arc;

use super::builder::IndexBuilder;
use super::document::Document;
use super::postings::Postings;
use crate::tool::Tool;

/// The searchable form of a list of documents, which are numbered in the order in which they were given.
pub struct Index {
    pub(super) postings: Postings,
    pub(super) documents: Box<[Document]>,
}

impl Index {
    /// Indexes the tools of one API.
    pub fn of_tools(tools: &[Arc<Tool>]) -> Self {
        let mut paths: Vec<&str> = tools.iter().map(|tool| &*tool.route.path).collect();
        paths.sort_unstable();
        let mut builder = IndexBuilder::default();
        for tool in tools {
            builder.add_tool(tool, count_with_prefix(&paths, &tool.route.path));
        }
        let (postings, documents) = builder.finish();
        Self { postings, documents }
    }

    /// Indexes pages, each of which is a title and a text.
    pub fn of_prose<'a>(pages: impl Iterator<Item = (&'a str, &'a str)>) -> Self {
        let mut builder = IndexBuilder::default();
        for (title, text) in pages {
            builder.add_page(title, text);
        }
        let (postings, documents) = builder.finish();
        Self { postings, documents }
    }

    /// Returns how much memory the index holds.
    pub fn bytes(&self) -> usize {
        size_of::<Self>() + self.postings.bytes() + size_of_val(&*self.documents)
    }
}

fn count_with_prefix(sorted_paths: &[&str], prefix: &str) -> usize {
    let first = sorted_paths.partition_point(|path| *path < prefix);
    sorted_paths[first..].partition_point(|path| path.starts_with(prefix))
}
