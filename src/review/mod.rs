//! What an author asks of a tool table: a draft of its config, its readiness for agents, and how it
//! differs from another.
//!
//! Nothing here does I/O. Each answer serialises for programs and displays for people.

mod arguments;
mod auth;
mod diff;
mod draft;
mod lint;
mod mcpgen;

pub use diff::{Diff, diff};
pub use draft::{Draft, Wishes, draft, update};
pub use lint::{Report, lint};
pub use mcpgen::convert;

use crate::config::Risk;
use crate::text;

fn risk_name(risk: Risk) -> &'static str {
    match risk {
        Risk::Read => "read",
        Risk::Write => "write",
        Risk::Destructive => "destructive",
    }
}

/// A spec's text, made unable to end a TOML comment or to command a terminal.
fn one_line(text: &str) -> String {
    const MAX_LENGTH: usize = 400;
    let is_gap =
        |c: char| c.is_control() || c.is_whitespace() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let words: Vec<_> = text.split(is_gap).filter(|word| !word.is_empty()).collect();
    text::shorten(&words.join(" "), MAX_LENGTH).into_owned()
}
