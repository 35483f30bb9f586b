//! Finds operations and guide pages from a request in plain words. `docs/search.md` says how well.
//!
//! Each API has its own immutable [`Index`], and [`rank`] searches any number of them as one.
//! Nothing here knows any particular API: what it knows of English is in `vocabulary/`.
//!
//! Text becomes words in `tokenizer`. From there, `builder` makes an index, `query` reads a
//! request, and `score` compares the two.

mod action;
mod builder;
mod concept;
mod document;
mod index;
mod intent;
mod operation;
mod phrases;
mod postings;
mod query;
mod score;
mod split;
mod term;
#[cfg(test)]
mod tests;
mod tokenizer;
mod top;
mod vocabulary;
mod word;

pub use index::Index;
pub use score::{Hit, rank};
