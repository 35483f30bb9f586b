//! Works out whether a read has another page, and which call gives it.
//!
//! [`Paging`] is what the spec and config say of an operation. A [`Page`] adds what one reply says of itself.

mod counting;
mod links;
mod lists;
mod names;
mod operation;
mod page;
mod parameter;
mod parameters;
mod result_shape;
mod statements;

pub use links::{LinkQuery, NextLinks};
pub use lists::PagedList;
pub use names::{is_next_header, is_paging_container, is_paging_header, subject_among};
pub use operation::{Paging, PagingFacts};
pub use page::{NextPage, Page};
