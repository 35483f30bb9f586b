//! The names that APIs usually give to the parameters, members and headers by which they are paged.
//!
//! Every name here is written as [`usual_name`] gives it.

use crate::text;

/// A header that ends in one of these means the same whatever its vendor puts before it.
const CURSOR_ENDINGS: [&str; 9] = [
    "continuationtoken",
    "continuation",
    "nextpagetoken",
    "nexttoken",
    "nextcursor",
    "nextmarker",
    "nextpage",
    "nextlink",
    "cursor",
];
const HEADER_PREFIXES: [&str; 6] = ["x", "ms", "amz", "wp", "pagination", "paging"];
/// These words of a path say how its things are asked for, and not what they are.
const QUERY_WORDS: [&str; 9] = ["search", "list", "filter", "query", "find", "get", "all", "paginate", "json"];

/// What a member or a header of a reply says of its pages.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Meaning {
    /// It holds the next cursor, page, offset or URL.
    Next,
    /// It often holds the next cursor, but may repeat the one that was sent.
    Cursor,
    HasMore,
    IsLast,
    TotalItems,
    /// It counts either all the items or those of this page.
    Count,
    TotalPages,
    PageNumber,
    Offset,
    PageSize,
}

/// Drops case and punctuation, so that `pageSize`, `page_size` and `page[size]` are all `pagesize`.
///
/// A name with hyphens also loses its vendor's prefix, so that `x-ms-continuation` is `continuation`.
pub fn usual_name(name: &str) -> String {
    if !name.contains('-') {
        return letters_and_digits(name);
    }
    let is_prefix = |word: &&str| HEADER_PREFIXES.iter().any(|prefix| word.eq_ignore_ascii_case(prefix));
    let plain: String = name.split('-').skip_while(is_prefix).map(letters_and_digits).collect();
    match CURSOR_ENDINGS.into_iter().find(|ending| plain.ends_with(ending)) {
        Some(ending) if !plain.contains("prev") => ending.into(),
        _ => plain,
    }
}

fn letters_and_digits(name: &str) -> String {
    let mut kept = String::with_capacity(name.len());
    kept.extend(name.chars().filter(char::is_ascii_alphanumeric).map(|letter| letter.to_ascii_lowercase()));
    kept
}

pub fn meaning_of(name: &str) -> Option<Meaning> {
    Some(match name {
        "nextcursor"
        | "nextpagetoken"
        | "nexttoken"
        | "nextpagecursor"
        | "nextmarker"
        | "endcursor"
        | "continue"
        | "continuationtoken"
        | "continuation"
        | "nextcontinuationtoken"
        | "nextpageurl"
        | "nextpageuri"
        | "nextpagelink"
        | "nexturl"
        | "nexturi"
        | "nextlink"
        | "nexthref"
        | "odatanextlink"
        | "nextrecordsurl"
        | "nextoffset"
        | "nextpagestart"
        | "nextpage"
        | "nextpagenumber"
        | "next" => Meaning::Next,
        "after" | "cursor" | "bookmark" | "scrollid" | "paginationtoken" => Meaning::Cursor,
        "hasmore" | "hasnextpage" | "hasnext" | "more" | "istruncated" | "hasmorepages" | "hasmoreresults"
        | "moreresults" => Meaning::HasMore,
        "islast" | "islastpage" | "last" => Meaning::IsLast,
        "totalcount" | "total" | "totalresults" | "totalitems" | "totalelements" | "totalrecords" | "totalentries"
        | "totalsize" | "odatacount" => Meaning::TotalItems,
        "count" | "itemcount" => Meaning::Count,
        "totalpages" | "pagecount" | "pages" | "nbpages" => Meaning::TotalPages,
        "page" | "number" | "pagenumber" | "currentpage" | "pageindex" | "pagenum" | "pageno" => Meaning::PageNumber,
        "offset" | "skip" | "startat" | "startindex" | "start" => Meaning::Offset,
        "perpage" | "pagesize" | "limit" | "size" | "maxresults" | "itemsperpage" | "hitsperpage" => Meaning::PageSize,
        _ => return None,
    })
}

/// Returns whether a response header of this name says something of pages.
pub fn is_paging_header(name: &str) -> bool {
    meaning_of(&usual_name(name)).is_some()
}

/// Returns whether a response header of this name leads to the next page.
pub fn is_next_header(name: &str) -> bool {
    name.eq_ignore_ascii_case("link") || meaning_of(&usual_name(name)) == Some(Meaning::Next)
}

/// Returns whether an object under this key is about the pages, and not about the items.
pub fn is_paging_container(key: &str) -> bool {
    let name = usual_name(key);
    name.starts_with("pagin")
        || name.starts_with("next")
        || name.ends_with("metadata")
        || matches!(
            name.as_str(),
            "meta"
                | "page"
                | "pages"
                | "pager"
                | "pageinfo"
                | "pageable"
                | "pagedetails"
                | "links"
                | "cursor"
                | "cursors"
        )
}

/// Returns whether APIs give their items under this name, whatever they are.
pub fn is_usual_list(name: &str) -> bool {
    matches!(
        name,
        "data"
            | "items"
            | "results"
            | "result"
            | "value"
            | "values"
            | "content"
            | "records"
            | "resources"
            | "entries"
            | "elements"
            | "rows"
            | "hits"
            | "list"
            | "nodes"
            | "edges"
    )
}

/// Returns whether a list of this name usually stands beside the items.
pub fn is_side_list(name: &str) -> bool {
    matches!(
        name,
        "errors" | "warnings" | "links" | "facets" | "aggregations" | "included" | "includes" | "sort" | "schemas"
    )
}

/// Returns the word that says what an operation lists, such as `run` among the words of `/flow_runs/filter`.
pub fn subject_among(words: &[String]) -> Option<Box<str>> {
    let word = words.iter().rfind(|word| !QUERY_WORDS.contains(&word.as_str()))?;
    Some(singular(word).into())
}

/// Returns whether a key or the name of a type ends in `subject`, in the singular or the plural.
pub fn names_subject(name: &str, subject: Option<&str>) -> bool {
    let Some(subject) = subject else { return false };
    text::words(name).last().is_some_and(|word| singular(word) == subject)
}

/// Drops the endings by which a plural differs from its singular. The result need not be a word.
fn singular(word: &str) -> &str {
    word.trim_end_matches(['s', 'e', 'i', 'y'])
}
