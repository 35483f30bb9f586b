//! Finds operations and guide pages from a request in plain words. `docs/search.md` says how well.
//!
//! Each API has its own immutable [`Index`], and [`rank`] searches any number of them as one.
//! Nothing here knows any particular API: what it knows of English is in `vocabulary/`.

mod action;
mod index;
mod postings;
mod query;
mod score;
#[cfg(test)]
mod tests;
mod vocabulary;
mod words;

pub use index::Index;
pub use score::rank;
