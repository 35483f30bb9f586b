//! Works out whether a read has another page, and which call gives it.
//!
//! [`Paging`] is what the spec and config say of an operation. A [`Page`] adds what one reply says of itself.

mod counting;
mod cursors;
mod links;
mod lists;
mod names;
mod next_page;
mod operation;
mod page;
mod parameter;
mod parameters;
mod relay;
mod result_shape;
mod statements;

pub use links::{LinkQuery, NextLinks};
pub use lists::PagedList;
pub use names::{is_about_next_page, is_next_header, is_paging_container, is_paging_header};
pub use next_page::NextPage;
pub use operation::{Paging, PagingFacts};
pub use page::Page;
