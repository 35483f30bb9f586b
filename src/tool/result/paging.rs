//! How to get the next page, as changes to the arguments of this call.
//!
//! What the API states is believed before what can be counted: Relay's page info or a `Link` header, then a
//! next cursor or URL in the reply, then the id of the last item, and only then page numbers and offsets.

use std::borrow::Cow;

use url::form_urlencoded;

use super::answer::PageHints;
use super::paging_parameters::{Change, PagingParameter, PagingParameters, Purpose, is_named};
use crate::config::PagingConfig;
use crate::field_path;
use crate::json::{self, Kind, Node};

/// Names in a reply, the likeliest first. One that is too plain alone is given with its parent's.
const NEXT: &[&str] = &[
    "nextcursor",
    "nextpagetoken",
    "nexttoken",
    "nextpagecursor",
    "nextmarker",
    "endcursor",
    "continue",
    "continuationtoken",
    "nextpageurl",
    "nextpageuri",
    "nexturl",
    "nextlink",
    "odatanextlink",
    "nextoffset",
    "nextpagestart",
    "nextpage",
    "next",
    "nexthref",
    "after",
    "cursor",
];
const HAS_MORE: &[&str] = &["hasmore", "hasnextpage", "hasnext", "more", "istruncated"];
const IS_LAST: &[&str] = &["islast", "islastpage", "last"];
const TOTAL_ITEMS: &[&str] = &["totalcount", "total", "totalresults", "totalitems", "totalelements", "odatacount"];
const TOTAL_PAGES: &[&str] = &["totalpages", "pagecount"];
/// Cursors that take the id of an item.
const ID_CURSORS: &[&str] = &["startingafter", "afterid", "after", "pageafter", "marker"];

pub struct Paging {
    knobs: PagingParameters,
    /// Where config says that a reply has its next cursor, page or URL.
    next_at: Option<String>,
}

/// One reply to one call.
#[derive(Clone, Copy)]
pub struct Page<'a> {
    pub paging: &'a Paging,
    pub hints: &'a PageHints,
    pub arguments: Node<'a>,
    pub body: Node<'a>,
    pub list: Option<Node<'a>>,
}

pub enum Next {
    /// The API said that there is more.
    Certain(Vec<Change>),
    /// The page is full, and nothing says that it is the last.
    Likely(Vec<Change>),
    /// The API said that there is more, but no argument leads there.
    OutOfReach,
    End,
}

impl Paging {
    /// `None` if the operation has nothing to turn pages with.
    pub fn detect(knobs: Vec<PagingParameter>, config: &PagingConfig) -> Option<Self> {
        (!knobs.is_empty())
            .then(|| Self { knobs: PagingParameters::detect(knobs, config), next_at: config.next.clone() })
    }

    /// Whether the reply is worth parsing for its paging.
    pub fn may_apply_to(&self, hints: &PageHints) -> bool {
        self.knobs.show_paging() || self.next_at.is_some() || hints.has_links
    }
}

impl<'a> Page<'a> {
    pub fn next(self) -> Next {
        if let Some(next) = self.by_page_info() {
            return next;
        }
        let (link, has_more) = (self.hints.next_link.as_deref(), self.has_more());
        if let Some(changes) = link.and_then(|url| self.follow(url)) {
            return Next::Certain(changes);
        }
        let links_only_back = link.is_none() && self.hints.has_other_page_links;
        let stated = self.stated_next();
        let is_stated_last = stated.as_ref().is_some_and(|(_, next)| next.is_empty());
        if !has_more.unwrap_or(!links_only_back && !is_stated_last) {
            return Next::End;
        }
        let has_more = has_more.is_some() || link.is_some();
        let by_cursor = stated.as_ref().filter(|_| !is_stated_last).and_then(|(name, next)| self.go_to(name, next));
        if let Some(changes) = by_cursor.or_else(|| self.by_id().filter(|_| has_more)) {
            return Next::Certain(changes);
        }
        match self.by_counting(has_more) {
            Some(next) => next,
            None if has_more || stated.is_some_and(|(_, next)| is_url(&next)) => Next::OutOfReach,
            None => Next::End,
        }
    }

    /// The offset that goes on after `count` items of this page, unless the call is paged in another way.
    pub fn offset_after(self, count: u64) -> Option<Change> {
        let knob = self.offset_knob()?;
        Some(knob.set_to(&self.position(knob).unwrap_or(0).saturating_add(count).to_string()))
    }

    /// A Relay connection. The cursor at the far end stays, as it bounds the range.
    fn by_page_info(self) -> Option<Next> {
        let [has_more, cursor, parameter] = match self.is_from_the_end() {
            true => ["hasPreviousPage", "startCursor", "before"],
            false => ["hasNextPage", "endCursor", "after"],
        };
        let info = self.body.get("pageInfo").filter(|_| self.paging.next_at.is_none())?;
        let knob = self.paging.knobs.named(parameter)?;
        if info.get(has_more)?.raw() != "true" {
            return Some(Next::End);
        }
        let turned = knob.turned_to(&info.get_str(cursor)?, self.arguments)?;
        Some(Next::Certain(
            self.knob(Purpose::Offset).map(PagingParameter::unset).into_iter().chain([turned]).collect(),
        ))
    }

    fn is_from_the_end(self) -> bool {
        let is_given = |name| self.paging.knobs.named(name).is_some_and(|knob| knob.given(self.arguments).is_some());
        self.body.get("pageInfo").is_some() && is_given("last") && !is_given("first")
    }

    fn offset_knob(self) -> Option<&'a PagingParameter> {
        let offset = self.knob(Purpose::Offset).filter(|_| !self.is_from_the_end())?;
        let mut others = self.paging.knobs.positions().filter(|knob| knob.parameter != offset.parameter);
        others.all(|knob| knob.given(self.arguments).is_none()).then_some(offset)
    }

    fn knob(self, purpose: Purpose) -> Option<&'a PagingParameter> {
        self.paging.knobs.of(purpose)
    }

    fn has_more(self) -> Option<bool> {
        let flag = |names| Some(hint(self.body, names, &[Kind::Boolean])?.1.raw() == "true");
        flag(HAS_MORE).or_else(|| flag(IS_LAST).map(|is_last| !is_last))
    }

    /// The next cursor, page or URL, with the name that it came under. It is empty on the last page.
    fn stated_next(self) -> Option<(&'static str, Cow<'a, str>)> {
        let text = |node: Node<'a>| if matches!(node.raw(), "null" | "0" | "false") { "".into() } else { node.text() };
        if let Some(path) = &self.paging.next_at {
            return Some(("next", field_path::find(self.body, path).map(text).unwrap_or_default()));
        }
        if let Some((name, node)) = hint(self.body, NEXT, &[Kind::String, Kind::Number, Kind::Null]) {
            return Some((name, text(node)));
        }
        if let Some(cursor) = &self.hints.next_cursor {
            return Some(("nextcursor", cursor.into()));
        }
        Some(("nextpage", self.hints.next_page.as_ref()?.into()))
    }

    fn go_to(self, name: &str, next: &str) -> Option<Vec<Change>> {
        use Purpose::{Cursor, Offset, Page};
        if is_url(next) {
            return self.follow(next);
        }
        let purposes: &[_] = match name {
            _ if !json::is_number(next) => &[Cursor],
            "nextpage" => &[Page, Cursor, Offset],
            "nextoffset" | "nextpagestart" => &[Offset, Cursor],
            _ => &[Cursor, Page, Offset],
        };
        self.turn(purposes.iter().find_map(|purpose| self.knob(*purpose))?, next)
    }

    /// Takes from a URL the arguments that differ from this call's. The URL itself is never called.
    fn follow(self, url: &str) -> Option<Vec<Change>> {
        let knobs = &self.paging.knobs;
        let query = form_urlencoded::parse(url.split('#').next()?.split_once('?')?.1.as_bytes());
        let wanted: Vec<_> = query
            .filter_map(|(name, value)| Some((knobs.named(&name).filter(|knob| knob.is_scalar())?, value)))
            .collect();
        let changed = || wanted.iter().filter_map(|(knob, value)| Some((knob, knob.turned_to(value, self.arguments)?)));
        // A new page size alone would give the same items again.
        let size = self.knob(Purpose::Size).map(|size| &size.parameter);
        changed().find(|(knob, _)| Some(&knob.parameter) != size)?;
        let stale = knobs.positions().filter(|knob| wanted.iter().all(|(kept, _)| kept.parameter != knob.parameter));
        Some(stale.map(PagingParameter::unset).chain(changed().map(|(_, change)| change)).collect())
    }

    /// Goes on from the last item, or from the first if the call goes backwards.
    fn by_id(self) -> Option<Vec<Change>> {
        let (knob, item) = match self.knob(Purpose::BackwardCursor).filter(|knob| knob.given(self.arguments).is_some())
        {
            Some(backward) => (backward, self.list?.items().next()?),
            None => {
                let takes_id = |knob: &&PagingParameter| ID_CURSORS.iter().any(|name| is_named(&knob.parameter, name));
                (self.knob(Purpose::Cursor).filter(takes_id)?, self.list?.items().last()?)
            }
        };
        self.turn(knob, &item.get("id")?.text())
    }

    /// Sets one position, and takes the others away, as APIs refuse two at once or add them up.
    fn turn(self, knob: &PagingParameter, value: &str) -> Option<Vec<Change>> {
        let others = self.paging.knobs.positions().filter(|other| other.parameter != knob.parameter);
        Some(others.map(PagingParameter::unset).chain([knob.turned_to(value, self.arguments)?]).collect())
    }

    /// `None` if there is nothing to count with.
    fn by_counting(self, has_more: bool) -> Option<Next> {
        let count = self.list?.items().count() as u64;
        let total = self.number(TOTAL_ITEMS).or(self.hints.total_count);
        let size = self.knob(Purpose::Size).and_then(|size| size.given_number(self.arguments).or(size.default));
        let is_full = size.is_none_or(|size| count >= size);
        let (change, is_short_of_total) = if let Some(knob) = self.offset_knob() {
            let before = self.position(knob).unwrap_or(0).saturating_sub(first_position(knob).unwrap_or(0));
            (self.offset_after(count)?, total.map(|total| before.saturating_add(count) < total))
        } else {
            let knob = self.knob(Purpose::Page)?;
            let number = self.position(knob).unwrap_or(1);
            let pages = number.saturating_add(1).saturating_sub(first_position(knob).unwrap_or(1)).max(1);
            // A short page may be the last, or as long as the server allows. So this is never too high.
            let by_items = total.map(|total| pages.saturating_mul(count) < total);
            let by_pages = self.number(TOTAL_PAGES).map(|total| pages < total);
            (knob.set_to(&number.saturating_add(1).to_string()), by_pages.or(by_items))
        };
        Some(match is_short_of_total {
            _ if count == 0 => Next::End,
            _ if has_more => Next::Certain(vec![change]),
            Some(true) if is_full => Next::Certain(vec![change]),
            Some(true) => Next::Likely(vec![change]),
            None if is_full => Next::Likely(vec![change]),
            _ => Next::End,
        })
    }

    /// Where this page starts: as the call says, as the reply repeats, or where the spec says that pages begin.
    fn position(self, knob: &PagingParameter) -> Option<u64> {
        let repeated = || self.body.get(&knob.parameter)?.raw().parse().ok().filter(|number| *number <= 1);
        knob.given_number(self.arguments).or_else(repeated).or_else(|| first_position(knob))
    }

    fn number(self, names: &'static [&str]) -> Option<u64> {
        hint(self.body, names, &[Kind::Number, Kind::String])?.1.text().parse().ok()
    }
}

/// Whether counting starts at 0 or at 1, if that is known.
fn first_position(knob: &PagingParameter) -> Option<u64> {
    let by_convention = is_named(&knob.parameter, "startindex").then_some(1);
    knob.default.or(knob.minimum).map(|first| first.min(1)).or(by_convention)
}

fn is_url(text: &str) -> bool {
    text.starts_with("https://") || text.starts_with("http://") || (text.contains('?') && text.contains('='))
}

/// The value with the likeliest of `names` and one of `kinds`, at the top of the body or in an object near it.
fn hint<'a>(body: Node<'a>, names: &'static [&str], kinds: &[Kind]) -> Option<(&'static str, Node<'a>)> {
    const LEVELS: usize = 3;
    const MEMBERS: usize = 100;
    let (mut level, mut best) = (vec![(Cow::from(""), body)], None);
    for _ in 0..LEVELS {
        let mut deeper = Vec::new();
        for (parent, object) in &level {
            for (key, value) in object.members().take(MEMBERS) {
                if value.is_object() {
                    deeper.push((key, value));
                } else if kinds.contains(&value.kind()) {
                    let in_full = parent.starts_with("next").then(|| format!("{parent}{key}"));
                    let is_it = |name: &&str| is_named(&key, name) || in_full.iter().any(|full| is_named(full, name));
                    let rank = names.iter().position(is_it).filter(|rank| best.is_none_or(|(known, _)| *rank < known));
                    best = rank.map(|rank| (rank, value)).or(best);
                }
            }
        }
        level = deeper;
    }
    best.map(|(rank, value)| (names[rank], value))
}
