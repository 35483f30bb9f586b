//! How to get the next page, as changes to the arguments of this call.

use serde_json::Value;
use url::form_urlencoded;

use super::{Reply, paths};
use crate::config::PagingConfig;
use crate::json::{self, Kind, Node};
use crate::spec::schema::{Rule, Schemas, Types};
use crate::tool::signature::Argument;

// Names are compared in lower case, without their signs.
const CURSORS: [&str; 16] = [
    "cursor",
    "pagetoken",
    "nexttoken",
    "nextpagetoken",
    "pagecursor",
    "nextcursor",
    "startcursor",
    "continue",
    "continuationtoken",
    "paginationtoken",
    "marker",
    "skiptoken",
    "startingafter",
    "pageafter",
    "after",
    "next",
];
const PAGES: [&str; 5] = ["page", "pagenumber", "pagenum", "pageno", "pageindex"];
const OFFSETS: [&str; 6] = ["offset", "skip", "startat", "startindex", "pageoffset", "start"];
const SIZES: [&str; 10] =
    ["perpage", "pagesize", "limit", "pagelimit", "maxresults", "maxitems", "top", "first", "size", "count"];
/// In a reply, the likeliest first.
const NEXT: [&str; 19] = [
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
    "nextpage",
    "next",
    "after",
    "cursor",
    "href",
];
const HAS_MORE: [&str; 5] = ["hasmore", "hasnextpage", "hasnext", "more", "istruncated"];
const TOTALS: [&str; 6] = ["totalcount", "total", "totalresults", "totalitems", "totalelements", "odatacount"];

/// An argument that goes into the query.
pub struct Knob {
    parameter: String,
    argument: String,
    is_number: bool,
    default: Option<u64>,
}

impl Knob {
    pub fn new(parameter: &str, argument: &Argument, schemas: &Schemas) -> Self {
        let mut rules = schemas.parts_and_branches(argument.schema).flat_map(|schema| &schema.rules);
        let default =
            rules.find_map(|rule| if let Rule::Note("default", value) = rule { value.as_u64() } else { None });
        let is_number = schemas.named_types(argument.schema).intersects(Types::NUMBER);
        Self { parameter: parameter.into(), argument: argument.name.clone(), is_number, default }
    }
}

pub struct Paging {
    knobs: Vec<Knob>,
    cursor: Option<usize>,
    page: Option<usize>,
    offset: Option<usize>,
    size: Option<usize>,
    next_at: Option<String>,
}

/// One reply to one call.
#[derive(Clone, Copy)]
pub struct Page<'a> {
    pub reply: &'a Reply,
    pub arguments: Node<'a>,
    pub body: Node<'a>,
    pub list: Option<Node<'a>>,
}

pub struct Next {
    pub changes: Vec<(String, Value)>,
    /// Whether the API said that there is more, as opposed to our counting.
    pub is_certain: bool,
}

fn is_named(name: &str, wanted: &str) -> bool {
    name.bytes().filter(u8::is_ascii_alphanumeric).map(|byte| byte.to_ascii_lowercase()).eq(wanted.bytes())
}

impl Paging {
    /// `None` if the operation shows no sign of being paged.
    pub fn detect(knobs: Vec<Knob>, config: &PagingConfig) -> Option<Self> {
        let find = |given: &Option<String>, usual: &[&str], fits: fn(&Knob) -> bool| match given {
            Some(name) => knobs.iter().position(|knob| knob.parameter == *name),
            None => usual
                .iter()
                .find_map(|wanted| knobs.iter().position(|knob| fits(knob) && is_named(&knob.parameter, wanted))),
        };
        let (page, offset) =
            (find(&config.page, &PAGES, |knob| knob.is_number), find(&config.offset, &OFFSETS, |knob| knob.is_number));
        // Some APIs call their opaque cursor `page` or `offset`.
        let cursor = find(&config.cursor, &CURSORS, |_| true)
            .or_else(|| find(&None, &["page", "offset"], |knob| !knob.is_number));
        let size = find(&config.size, &SIZES, |_| true);
        cursor.or(page).or(offset).or(size).map(|_| Self {
            knobs,
            cursor,
            page,
            offset,
            size,
            next_at: config.next.clone(),
        })
    }

    pub fn next(&self, page: Page<'_>) -> Option<Next> {
        let certain = |changes| Some(Next { changes, is_certain: true });
        let links =
            || page.reply.headers.get_all(http::header::LINK).into_iter().filter_map(|value| value.to_str().ok());
        if let Some(changes) = links().find_map(next_link).and_then(|url| self.changes_for(url, page)) {
            return certain(changes);
        }
        let has_more =
            hint(page.body, &HAS_MORE).filter(|flag| flag.kind() == Kind::Boolean).map(|flag| flag.raw() == "true");
        if has_more == Some(false)
            || links().any(|links| ["prev", "first", "last"].iter().any(|relation| links.contains(relation)))
        {
            return None;
        }
        let stated = self.next_at.as_ref().map_or_else(|| hint(page.body, &NEXT), |path| paths::find(page.body, path));
        let in_header =
            || ["x-next-cursor", "x-next-page"].iter().find_map(|name| page.reply.header(*name)).map(Into::into);
        if let Some(next) = stated.map(|next| if next.is_null() { "".into() } else { next.text() }).or_else(in_header) {
            let is_url = next.contains('?') && next.contains('=');
            let knob = if json::is_number(&next) { self.cursor.or(self.page).or(self.offset) } else { self.cursor };
            let changes = if is_url {
                self.changes_for(&next, page)
            } else {
                knob.and_then(|knob| self.change(knob, &next, page)).map(|change| vec![change])
            };
            return changes.filter(|_| !next.is_empty()).and_then(certain);
        }
        let count = page.list?.items().count() as u64;
        match self.cursor {
            // The cursor is the id of the last item.
            Some(cursor) if has_more == Some(true) => {
                certain(vec![self.change(cursor, &page.list?.items().last()?.get("id")?.text(), page)?])
            }
            _ if count == 0 => None,
            _ => self.by_counting(page, count, has_more == Some(true)),
        }
    }

    /// The change that goes on after `kept` items of this page, if the API counts items.
    pub fn after(&self, kept: u64, arguments: Node<'_>) -> Option<(String, Value)> {
        let offset = self.offset?;
        Some((
            self.knobs[offset].argument.clone(),
            self.given(offset, arguments).unwrap_or(0).saturating_add(kept).into(),
        ))
    }

    fn by_counting(&self, page: Page<'_>, count: u64, has_more: bool) -> Option<Next> {
        let size = self.size.and_then(|size| self.given(size, page.arguments));
        let (change, seen) = match (self.after(count, page.arguments), self.page) {
            (Some((name, end)), _) => ((name, end.clone()), end.as_u64()?),
            (None, Some(knob)) => {
                let first = self.knobs[knob].default.unwrap_or(1).min(1);
                let number = self.given(knob, page.arguments).unwrap_or(first).max(first);
                // If the server's pages are shorter than were asked for, this is too low, and never too high.
                (
                    (self.knobs[knob].argument.clone(), number.saturating_add(1).into()),
                    (number - first + 1).saturating_mul(count),
                )
            }
            (None, None) => return None,
        };
        let total =
            hint(page.body, &TOTALS).map(Node::text).or_else(|| page.reply.header("x-total-count").map(Into::into));
        let is_full = size.is_none_or(|size| count >= size);
        match total.and_then(|total| total.parse::<u64>().ok()).map(|total| seen < total) {
            Some(false) => None,
            by_total => (has_more || is_full || by_total.is_some())
                .then(|| Next { changes: vec![change], is_certain: has_more || (is_full && by_total.is_some()) }),
        }
    }

    fn given(&self, knob: usize, arguments: Node<'_>) -> Option<u64> {
        arguments
            .get(&self.knobs[knob].argument)
            .and_then(|value| value.text().parse().ok())
            .or(self.knobs[knob].default)
    }

    /// `None` if the call already had this value, which would make a loop.
    fn change(&self, knob: usize, text: &str, page: Page<'_>) -> Option<(String, Value)> {
        let Knob { argument, is_number, .. } = &self.knobs[knob];
        let value = text.parse().ok().filter(|_| *is_number).map_or_else(|| text.into(), Value::Number);
        page.arguments.get(argument).is_none_or(|given| given.text() != text).then(|| (argument.clone(), value))
    }

    /// The arguments that the URL's query gives differently from this call.
    fn changes_for(&self, url: &str, page: Page<'_>) -> Option<Vec<(String, Value)>> {
        let query = url.split('#').next()?.split_once('?')?.1;
        let change = |(name, value): (std::borrow::Cow<'_, str>, std::borrow::Cow<'_, str>)| {
            let knob = self.knobs.iter().position(|knob| knob.parameter == name)?;
            self.change(knob, &value, page)
        };
        Some(form_urlencoded::parse(query.as_bytes()).filter_map(change).collect::<Vec<_>>())
            .filter(|changes| !changes.is_empty())
    }
}

/// The target of the link with the relation `next` (RFC 8288).
fn next_link(header: &str) -> Option<&str> {
    let is_next = |parameters: &str| {
        let relations = parameters.split(';').filter_map(|parameter| parameter.trim().strip_prefix("rel="));
        relations
            .flat_map(|relations| relations.split(['"', ' ', ',']))
            .any(|relation| relation.eq_ignore_ascii_case("next"))
    };
    header
        .split('<')
        .filter_map(|link| link.split_once('>'))
        .find(|(_, parameters)| is_next(parameters))
        .map(|(url, _)| url)
}

/// The scalar with the likeliest of `names`, at the top of the body or in an object near it.
fn hint<'a>(body: Node<'a>, names: &[&str]) -> Option<Node<'a>> {
    fn gather<'a>(
        object: Node<'a>,
        parent: &str,
        depth: usize,
        names: &[&str],
        best: &mut Option<((usize, usize), Node<'a>)>,
    ) {
        for (key, value) in object.members().take(100) {
            if value.is_object() && depth < 2 {
                gather(value, &key, depth + 1, names, best);
            } else if let Some(rank) =
                names.iter().position(|name| is_named(&key, name) && (*name != "href" || parent == "next"))
                && !value.is_container()
                && best.is_none_or(|(known, _)| (rank, depth) < known)
            {
                *best = Some(((rank, depth), value));
            }
        }
    }
    let mut best = None;
    gather(body, "", 0, names, &mut best);
    best.map(|(_, value)| value)
}
