//! JSON that is too long, cut on whole items wherever its bulk lies, and still valid.

use crate::json::{self, Kind, Node};

/// A part of an object that would get fewer characters than this is not worth showing cut.
const SMALLEST_SHARE: usize = 200;

/// One place where something was left out.
pub struct Omission<'a> {
    pub node: Node<'a>,
    pub kept: usize,
    pub total: usize,
    pub unit: &'static str,
}

pub fn length(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.chars().count() }
}

/// `node` must be compact. The text exceeds `max_chars` only if that leaves no room for anything.
pub fn cut(node: Node<'_>, max_chars: usize) -> (String, Vec<Omission<'_>>) {
    let mut cutter = Cutter { out: String::with_capacity(max_chars.min(node.raw().len())), omissions: Vec::new() };
    cutter.value(node, max_chars);
    (cutter.out, cutter.omissions)
}

struct Cutter<'a> {
    out: String,
    omissions: Vec<Omission<'a>>,
}

impl<'a> Cutter<'a> {
    fn value(&mut self, node: Node<'a>, room: usize) {
        match node.kind() {
            _ if fits(node, room) => self.out.push_str(node.raw()),
            Kind::String => self.string(node, room),
            Kind::Array => self.first_of(node, node.items().map(|item| (None, item)), room),
            Kind::Object => self.object(node, room),
            _ => self.out.push_str(node.raw()),
        }
    }

    fn string(&mut self, node: Node<'a>, room: usize) {
        let (text, mut used) = (node.text(), 2);
        let escaped_length = |c: char| match c {
            '"' | '\\' | '\n' | '\r' | '\t' => 2,
            ..'\u{20}' => 6,
            _ => 1,
        };
        let fitting = text.chars().take_while(|c| {
            used += escaped_length(*c);
            used <= room
        });
        let kept: String = fitting.collect();
        self.out.push_str(&json::quote(&kept));
        self.omissions.push(Omission { node, kept: length(&kept), total: length(&text), unit: "characters" });
    }

    /// As many whole parts from the start as fit. If not even one does, the first is cut.
    fn first_of(
        &mut self,
        node: Node<'a>,
        parts: impl Iterator<Item = (Option<Node<'a>>, Node<'a>)> + Clone,
        room: usize,
    ) {
        let (open, close, unit) = if node.is_object() { ('{', '}', "members") } else { ('[', ']', "items") };
        let (mut room, mut kept) = (room.saturating_sub(1), 0);
        self.out.push(open);
        for (key, value) in parts.clone() {
            let Some(left) = room.checked_sub(key.map_or(1, |key| length(key.raw()) + 2)) else { break };
            let is_whole = fits(value, left);
            if is_whole || (kept == 0 && left >= 2 && (value.is_container() || value.kind() == Kind::String)) {
                self.member(kept, key, value, left);
                kept += 1;
            }
            if !is_whole {
                break;
            }
            room = left - length(value.raw());
        }
        self.out.push(close);
        let total = parts.count();
        self.omissions.extend((kept < total).then_some(Omission { node, kept, total, unit }));
    }

    /// Small members, such as counts and cursors, stay whole. The large ones share what room is left.
    fn object(&mut self, node: Node<'a>, room: usize) {
        let entries: Vec<_> = node.entries().take(room).collect();
        let mut sizes: Vec<_> = entries.iter().map(|(_, value)| length(value.raw())).collect();
        sizes.sort_unstable();
        let mut left = room.saturating_sub(1 + entries.iter().map(|(key, _)| length(key.raw()) + 2).sum::<usize>());
        let mut large = sizes.len();
        for size in sizes {
            if size > left / large {
                break;
            }
            (left, large) = (left - size, large - 1);
        }
        let share = left / large.max(1);
        let is_long_number = |(_, value): &(_, Node<'_>)| value.kind() == Kind::Number && !fits(*value, share);
        if share < SMALLEST_SHARE.min(room / 4).max(5) || large > 8 || entries.iter().any(is_long_number) {
            return self.first_of(node, node.entries().map(|(key, value)| (Some(key), value)), room);
        }
        self.out.push('{');
        for (n, (key, value)) in entries.into_iter().enumerate() {
            self.member(n, Some(key), value, share);
        }
        self.out.push('}');
    }

    fn member(&mut self, position: usize, key: Option<Node<'a>>, value: Node<'a>, room: usize) {
        self.out.extend((position > 0).then_some(','));
        self.out.extend(key.into_iter().flat_map(|key| [key.raw(), ":"]));
        self.value(value, room);
    }
}

fn fits(node: Node<'_>, room: usize) -> bool {
    let text = node.raw();
    text.len() <= room || (text.len() / 4 <= room && length(text) <= room)
}
