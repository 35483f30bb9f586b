//! The place in a long result that an agent has read up to, which it gives back as `_skip`.
//!
//! A result is read in one fixed order: its main part first, and then the rest as it was written.

use serde_json::Value;

use crate::json::Node;

/// For each level from the top, this has the number of members, items or characters that have been read whole.
#[derive(Default)]
pub struct Position(pub Vec<usize>);

impl Position {
    /// Reads `_skip`. A number counts within the main part, which lies `main_depth` levels down. A text such as
    /// `/1/20` gives every level.
    pub fn read(skip: Option<Node<'_>>, main_depth: usize) -> Self {
        let Some(text) = skip.map(Node::text) else { return Self::default() };
        if let Some(levels) = text.strip_prefix('/') {
            return Self(levels.split('/').map(count).collect());
        }
        if count(&text) == 0 {
            return Self::default();
        }
        let mut levels = vec![0; main_depth];
        levels.push(count(&text));
        Self(levels)
    }

    /// Reads `_skip` for a result that has only one level, as a text does.
    pub fn count_in(skip: Option<Node<'_>>) -> usize {
        Self::read(skip, 0).0.first().copied().unwrap_or(0)
    }

    /// Returns the value of `_skip` that [`Self::read`] takes for this position.
    pub fn to_argument(&self, main_depth: usize) -> Value {
        if let Some((count, outer)) = self.0.split_last()
            && outer.len() == main_depth
            && outer.iter().all(|level| *level == 0)
        {
            return (*count).into();
        }
        let levels: Vec<_> = self.0.iter().map(usize::to_string).collect();
        format!("/{}", levels.join("/")).into()
    }
}

fn count(text: &str) -> usize {
    text.parse::<u32>().unwrap_or_default() as usize
}

/// Chooses `list` if it is over a quarter of the body, or else the innermost member that is over half of it.
pub fn main_part<'a>(body: Node<'a>, list: Option<Node<'a>>) -> Node<'a> {
    let body_bytes = body.raw().len();
    if let Some(list) = list
        && list.raw().len() * 4 > body_bytes
    {
        return list;
    }
    let mut innermost = body;
    while let Some((_, value)) = innermost.entries().find(|(_, value)| value.raw().len() * 2 > body_bytes) {
        innermost = value;
    }
    innermost
}
