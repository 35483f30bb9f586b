//! Divides a read's long JSON into pieces that fit, so that each item of each list is in exactly one of them.
//!
//! A piece has whole items. An item that is too long alone goes on in the next piece if it holds a long list, and is
//! cut otherwise. Throughout this file, `room` is a number of characters that may still be written.

use super::cut::{self, Omission};
use super::paging::is_paging_container;
use super::position::Position;
use crate::json::{self, Kind, Node};

/// A member is small if this many like it fit in a result.
const SMALL_MEMBERS_PER_RESULT: usize = 8;

/// One piece of a result.
pub struct Piece<'a> {
    pub text: String,
    pub omissions: Vec<Omission<'a>>,
    /// The next piece starts here. The last piece has none.
    pub rest: Option<Position>,
    pub starts_inside_item: bool,
}

/// Returns the piece of `wanted` that begins at `start`. `wanted` is `body` with only some fields, and `main` is the
/// part of `body` that is read first.
///
/// Positions count within `body`, so they keep their meaning when other fields are wanted.
pub fn next<'a>(body: Node<'a>, wanted: Node<'a>, main: Node<'a>, start: &Position, max_chars: usize) -> Piece<'a> {
    let mut writer = Writer { main, max_chars, omissions: Vec::new(), has_progress: false, starts_inside_item: false };
    let root = Part { whole: body, wanted, key: None, index: 0, rank: 0, depth: 0 };
    let written = writer.write(root, &start.0, max_chars, Role::Field).unwrap_or_default();
    // A number cannot be cut, and a result cannot be left out.
    let text = if written.text.is_empty() { wanted.raw().into() } else { written.text };
    let Writer { omissions, starts_inside_item, .. } = writer;
    Piece { text, omissions, rest: written.rest.map(Position), starts_inside_item }
}

/// An item or a member, as the API gave it and as it is wanted.
#[derive(Clone, Copy)]
struct Part<'a> {
    whole: Node<'a>,
    wanted: Node<'a>,
    key: Option<Node<'a>>,
    /// Its place in its container, as that was written.
    index: usize,
    /// Its place in its container, in the order of reading.
    rank: usize,
    depth: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// The part is a field of a record. If it is a container, it may begin in the middle of a piece.
    Field,
    /// The part is a member of a map.
    Entry,
    Item,
}

#[derive(Default)]
struct Written {
    /// The text is empty if not even a piece of the part could ever fit.
    text: String,
    /// This is the position within the part at which the next piece starts.
    rest: Option<Vec<usize>>,
}

/// The parts that have been written of one container, each with its index there.
struct Contents {
    texts: Vec<(usize, String)>,
    room: usize,
}

struct Writer<'a> {
    main: Node<'a>,
    max_chars: usize,
    omissions: Vec<Omission<'a>>,
    /// The piece holds something new, so what does not fit can be left to the next one.
    has_progress: bool,
    starts_inside_item: bool,
}

impl<'a> Writer<'a> {
    /// Writes a part from the position `from` within it. Returns `None` if all of it is left to the next piece.
    fn write(&mut self, part: Part<'a>, from: &[usize], room: usize, role: Role) -> Option<Written> {
        if from.is_empty() && cut::fits(part.wanted, room) {
            self.has_progress = true;
            return Some(Written { text: part.wanted.raw().into(), rest: None });
        }
        if self.has_progress && !(role == Role::Field && part.wanted.is_container()) {
            return None;
        }
        if role == Role::Item && !from.is_empty() {
            self.starts_inside_item = true;
        }
        let is_indivisible = role == Role::Item && from.is_empty() && !self.holds_long_list(part.wanted);
        if !is_indivisible && let Some(written) = self.divide(part, from, room) {
            return Some(written);
        }
        if self.has_progress {
            return None;
        }
        self.has_progress = true;
        Some(self.write_cut(part.wanted, from, room))
    }

    /// Returns `None` if no piece of the part fits.
    fn divide(&mut self, part: Part<'a>, from: &[usize], room: usize) -> Option<Written> {
        if room < "[]".len() {
            return None;
        }
        let contents = Contents { texts: Vec::new(), room: room - 1 };
        match part.wanted.kind() {
            Kind::String => self.write_string(part.wanted, from.first().copied().unwrap_or(0), room),
            Kind::Array => self.write_in_turn(part, items(part), from, contents, Role::Item),
            Kind::Object => self.write_object(part, from, contents),
            _ => None,
        }
    }

    /// Writes as much of a value as fits, when the rest of it cannot be asked for.
    fn write_cut(&mut self, value: Node<'a>, from: &[usize], room: usize) -> Written {
        let (text, omissions) = cut::cut(value, room);
        if !from.is_empty() || cut::length(&text) > room {
            self.omissions.push(Omission { node: value, kept: 0, total: cut::length(value.raw()), unit: "characters" });
            return Written::default();
        }
        self.omissions.extend(omissions);
        Written { text, rest: None }
    }

    fn write_string(&mut self, string: Node<'a>, seen: usize, room: usize) -> Option<Written> {
        let text = string.text();
        let unseen = text.char_indices().nth(seen).map_or("", |(start, _)| &text[start..]);
        let shown = cut::start_that_fits(unseen, room);
        let mut rest = None;
        if shown.len() < unseen.len() {
            if shown.is_empty() {
                return None;
            }
            let kept = cut::length(shown);
            self.omissions.push(Omission { node: string, kept, total: cut::length(unseen), unit: "characters" });
            rest = Some(vec![seen + kept]);
        }
        self.has_progress = true;
        Some(Written { text: json::quote(shown), rest })
    }

    /// A record's small fields are all in its first piece. Each member of a map takes its turn.
    fn write_object(&mut self, object: Part<'a>, from: &[usize], mut contents: Contents) -> Option<Written> {
        let main = self.main;
        let small_bytes = self.small_bytes();
        let is_small = move |value: Node<'_>| value.raw().len() <= small_bytes && !holds(value, main);
        let small_members = object.whole.entries().filter(|(_, value)| is_small(*value));
        let all_small_bytes: usize =
            small_members.map(|(key, value)| cut::overhead(Some(key)) + value.raw().len()).sum();
        // Each level gets half as much as the one above, so that together they leave room for the items.
        let room_for_small = (self.max_chars / 3) >> object.depth.min(16);
        let members = members(object, main);
        let surrounds_main = holds(object.whole, main) && object.whole.index() != main.index();
        let is_map_of_items = !surrounds_main && has_only_objects(object.whole);
        if is_map_of_items || all_small_bytes > room_for_small {
            return self.write_in_turn(object, members, from, contents, Role::Entry);
        }

        for member in members.clone().filter(|member| is_small(member.whole)) {
            if from.is_empty() || (surrounds_main && is_about_whole_result(member)) {
                contents.add(member, member.wanted.raw())?;
            }
        }
        self.write_in_turn(object, members.filter(move |member| !is_small(member.whole)), from, contents, Role::Field)
    }

    /// Adds to `contents` as many of `parts` as fit, beginning at `from`, and closes the container.
    fn write_in_turn(
        &mut self,
        container: Part<'a>,
        parts: impl Iterator<Item = Part<'a>> + Clone,
        from: &[usize],
        mut contents: Contents,
        role: Role,
    ) -> Option<Written> {
        let (first_rank, from_within_first) = from.split_first().unwrap_or((&0, &[]));
        let unseen = parts.filter(|part| part.rank >= *first_rank);
        let small_count = contents.texts.len();
        let mut begun_count = 0;
        let mut rest = None;
        for part in unseen.clone() {
            let from = if part.rank == *first_rank { from_within_first } else { &[] };
            let room = contents.room.saturating_sub(cut::overhead(part.key));
            let Some(written) = self.write(part, from, room, role) else {
                if begun_count == 0 {
                    return None;
                }
                rest = Some(vec![part.rank]);
                break;
            };
            begun_count += 1;
            if written.text.is_empty() {
                // Nothing follows a gap, so that the items of a piece are always consecutive.
                contents.room = 0;
            } else {
                contents.add(part, &written.text)?;
            }
            if let Some(rest_within) = written.rest {
                rest = Some([&[part.rank], &rest_within[..]].concat());
                break;
            }
        }
        let unseen_count = unseen.count();
        if begun_count < unseen_count {
            let unit = if role == Role::Item { "items" } else { "members" };
            let kept = small_count + begun_count;
            self.omissions.push(Omission { node: container.wanted, kept, total: small_count + unseen_count, unit });
        }
        Some(Written { text: contents.close(container.wanted), rest })
    }

    fn small_bytes(&self) -> usize {
        self.max_chars / SMALL_MEMBERS_PER_RESULT
    }

    fn holds_long_list(&self, value: Node<'_>) -> bool {
        if value.raw().len() <= self.small_bytes() {
            return false;
        }
        let is_list = value.kind() == Kind::Array || (has_only_objects(value) && value.entries().nth(1).is_some());
        is_list || value.entries().any(|(_, member)| self.holds_long_list(member))
    }
}

impl Contents {
    /// Returns `None`, and adds nothing, if there is no room.
    fn add(&mut self, part: Part<'_>, value: &str) -> Option<()> {
        self.room = self.room.checked_sub(cut::overhead(part.key) + cut::length(value))?;
        let text = match part.key {
            Some(key) => format!("{}:{value}", key.raw()),
            None => value.into(),
        };
        self.texts.push((part.index, text));
        Some(())
    }

    fn close(mut self, container: Node<'_>) -> String {
        self.texts.sort_by_key(|(index, _)| *index);
        let texts: Vec<_> = self.texts.into_iter().map(|(_, text)| text).collect();
        if container.is_object() { format!("{{{}}}", texts.join(",")) } else { format!("[{}]", texts.join(",")) }
    }
}

fn items(array: Part<'_>) -> impl Iterator<Item = Part<'_>> + Clone {
    let depth = array.depth + 1;
    let pairs = array.whole.items().zip(array.wanted.items()).enumerate();
    pairs.map(move |(index, (whole, wanted))| Part { whole, wanted, key: None, index, rank: index, depth })
}

/// Returns the wanted members in the order of reading, in which the one that holds `main` is the first.
fn members<'a>(object: Part<'a>, main: Node<'a>) -> impl Iterator<Item = Part<'a>> + Clone {
    let main_index = object.whole.entries().position(|(_, value)| holds(value, main));
    let mut wanted_members = object.wanted.entries().peekable();
    let as_written = object.whole.entries().enumerate().filter_map(move |(index, (key, whole))| {
        let (_, wanted) = wanted_members.next_if(|(wanted_key, _)| wanted_key.raw() == key.raw())?;
        let rank = match main_index {
            Some(main_index) if index == main_index => 0,
            Some(main_index) if index < main_index => index + 1,
            _ => index,
        };
        Some(Part { whole, wanted, key: Some(key), index, rank, depth: object.depth + 1 })
    });
    let first = as_written.clone().find(|member| member.rank == 0);
    first.into_iter().chain(as_written.filter(|member| member.rank > 0))
}

fn has_only_objects(object: Node<'_>) -> bool {
    object.entries().all(|(_, value)| value.is_object())
}

/// Returns whether `inner` is `outer` or lies within it.
fn holds(outer: Node<'_>, inner: Node<'_>) -> bool {
    outer.range().contains(&inner.range().start)
}

/// Returns whether a small member beside the main part belongs in every piece, as a total or a cursor does.
fn is_about_whole_result(member: Part<'_>) -> bool {
    !member.whole.is_container() || member.key.is_some_and(|key| is_paging_container(&key.text()))
}
