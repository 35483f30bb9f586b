//! Shortens JSON that is too long. It drops whole items from the largest parts, and what is left is still valid.
//!
//! Throughout this file, `room` is a number of characters that may still be written.

use crate::json::{self, Kind, Node};

/// A member of an object that would get fewer characters than this is not worth showing cut.
const SMALLEST_SHARE: usize = 200;
/// If more members of an object than this would have to be cut, its first members are kept whole instead.
const MAX_CUT_MEMBERS: usize = 8;

/// One place where something was left out.
pub struct Omission<'a> {
    pub node: Node<'a>,
    pub kept: usize,
    pub total: usize,
    /// What `kept` and `total` count, as the agent reads it.
    pub unit: &'static str,
}

/// Counts the characters of `text`.
pub fn length(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.chars().count() }
}

/// Returns the text of `node`, which must be compact, cut to `max_chars`, and the places where it was cut.
///
/// The text exceeds `max_chars` only if that leaves no room for anything.
pub fn cut(node: Node<'_>, max_chars: usize) -> (String, Vec<Omission<'_>>) {
    let mut cutter = Cutter { out: String::with_capacity(max_chars.min(node.raw().len())), omissions: Vec::new() };
    cutter.write_value(node, max_chars);
    (cutter.out, cutter.omissions)
}

/// Returns as much of the start of `text` as fits in `room` when it is written as a JSON string.
pub fn start_that_fits(text: &str, room: usize) -> &str {
    let mut used = r#""""#.len();
    let mut end = 0;
    for character in text.chars() {
        used += escaped_length(character);
        if used > room {
            break;
        }
        end += character.len_utf8();
    }
    &text[..end]
}

/// The text that has been written so far, and what was left out of it.
struct Cutter<'a> {
    out: String,
    omissions: Vec<Omission<'a>>,
}

impl<'a> Cutter<'a> {
    fn write_value(&mut self, node: Node<'a>, room: usize) {
        if fits(node, room) {
            self.out.push_str(node.raw());
            return;
        }
        match node.kind() {
            Kind::String => self.write_string(node, room),
            Kind::Array => self.write_first_parts(node, node.items().map(|item| (None, item)), room),
            Kind::Object => self.write_object(node, room),
            _ => self.out.push_str(node.raw()),
        }
    }

    fn write_string(&mut self, node: Node<'a>, room: usize) {
        let text = node.text();
        let kept = start_that_fits(&text, room);
        self.out.push_str(&json::quote(kept));
        self.omissions.push(Omission { node, kept: length(kept), total: length(&text), unit: "characters" });
    }

    /// Writes as many whole parts from the start of a container as fit. If not even one does, the first is cut.
    ///
    /// A part is a key, which an item does not have, and a value.
    fn write_first_parts(
        &mut self,
        node: Node<'a>,
        parts: impl Iterator<Item = (Option<Node<'a>>, Node<'a>)> + Clone,
        room: usize,
    ) {
        let is_object = node.is_object();
        self.out.push(if is_object { '{' } else { '[' });
        let mut room = room.saturating_sub(1);
        let mut kept = 0;
        for (key, value) in parts.clone() {
            let Some(value_room) = room.checked_sub(overhead(key)) else { break };
            if !fits(value, value_room) {
                let can_be_cut = value_room >= 2 && (value.is_container() || value.kind() == Kind::String);
                if kept == 0 && can_be_cut {
                    self.write_part(kept, key, value, value_room);
                    kept += 1;
                }
                break;
            }
            self.write_part(kept, key, value, value_room);
            kept += 1;
            room = value_room - length(value.raw());
        }
        self.out.push(if is_object { '}' } else { ']' });
        let total = parts.count();
        if kept < total {
            self.omissions.push(Omission { node, kept, total, unit: if is_object { "members" } else { "items" } });
        }
    }

    fn write_object(&mut self, node: Node<'a>, room: usize) {
        let members: Vec<_> = node.entries().take(room).collect();
        let Some(share) = share_of_large_members(&members, room) else {
            self.write_first_parts(node, node.entries().map(|(key, value)| (Some(key), value)), room);
            return;
        };
        self.out.push('{');
        for (position, (key, value)) in members.into_iter().enumerate() {
            self.write_part(position, Some(key), value, share);
        }
        self.out.push('}');
    }

    fn write_part(&mut self, position: usize, key: Option<Node<'a>>, value: Node<'a>, value_room: usize) {
        if position > 0 {
            self.out.push(',');
        }
        if let Some(key) = key {
            self.out.push_str(key.raw());
            self.out.push(':');
        }
        self.write_value(value, value_room);
    }
}

/// Returns the room that each large member of an object gets, or `None` if it is better not to show every member.
///
/// Small members, such as counts and cursors, stay whole. The large ones share equally what room is left.
fn share_of_large_members(members: &[(Node<'_>, Node<'_>)], room: usize) -> Option<usize> {
    let all_overhead: usize = members.iter().map(|(key, _)| overhead(Some(*key))).sum();
    let mut room_left = room.saturating_sub(1 + all_overhead);
    let mut sizes: Vec<_> = members.iter().map(|(_, value)| length(value.raw())).collect();
    sizes.sort_unstable();
    let mut large_count = sizes.len();
    for size in sizes {
        if size > room_left / large_count {
            break;
        }
        room_left -= size;
        large_count -= 1;
    }
    let share = room_left / large_count.max(1);
    let smallest_share = SMALLEST_SHARE.min(room / 4).max("false".len());
    if share < smallest_share || large_count > MAX_CUT_MEMBERS {
        return None;
    }
    // A number cannot be cut.
    if members.iter().any(|(_, value)| value.kind() == Kind::Number && !fits(*value, share)) {
        return None;
    }
    Some(share)
}

/// Counts the characters that a part takes besides its value: a key with its colon, and a comma or closing bracket.
pub fn overhead(key: Option<Node<'_>>) -> usize {
    match key {
        Some(key) => length(key.raw()) + 2,
        None => 1,
    }
}

/// Counts the characters that `character` takes in a JSON string, at most.
fn escaped_length(character: char) -> usize {
    match character {
        '"' | '\\' | '\n' | '\r' | '\t' => 2,
        ..'\u{20}' => 6,
        _ => 1,
    }
}

pub fn fits(node: Node<'_>, room: usize) -> bool {
    let text = node.raw();
    // A character has one to four bytes, so most texts need not be counted.
    text.len() <= room || (text.len() / 4 <= room && length(text) <= room)
}
