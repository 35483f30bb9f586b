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
/// A name that ends in one of these is that of some cursor, though it does not say for which parameter or page.
const CURSOR_LIKE_ENDINGS: [&str; 13] = [
    "cursor",
    "marker",
    "continue",
    "continuation",
    "continuationtoken",
    "continuetoken",
    "pagetoken",
    "pagingtoken",
    "paginationtoken",
    "resumetoken",
    "startkey",
    "lastkey",
    "evaluatedkey",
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
    /// If it is true, something was left out, which need not be a page.
    IsIncomplete,
    TotalItems,
    /// It counts either all the items or those of this page.
    Count,
    TotalPages,
    PageNumber,
    Offset,
    PageSize,
    /// It gives the positions of the first and last items, and the total, as in `items 0-29/95`.
    Range,
}

/// Drops case and punctuation, so that `pageSize`, `page_size` and `page[size]` are all `pagesize`.
///
/// A name with hyphens also loses its vendor's prefix, so that `x-ms-continuation` is `continuation`.
pub fn usual_name(name: &str) -> String {
    let name = name.strip_prefix("hydra:").unwrap_or(name);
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
        | "nextkey"
        | "nextcursormark"
        | "endcursor"
        | "aftercursor"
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
        "truncated" | "exceededtransferlimit" => Meaning::IsIncomplete,
        "contentrange" => Meaning::Range,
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
    let name = usual_name(name);
    meaning_of(&name).is_some() || is_cursor_like(&name)
}

/// Returns whether a name is that of a cursor that may lead forwards.
pub fn is_cursor_like(name: &str) -> bool {
    let leads_back = name.contains("prev") || name.contains("before") || matches!(name, "startcursor" | "firstcursor");
    !leads_back && CURSOR_LIKE_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// Returns whether a parameter of this name suggests that there are pages, though not how they are turned.
pub fn hints_at_pages(name: &str) -> bool {
    if ["utc", "tz", "time", "zone"].iter().any(|word| name.contains(word)) {
        return false;
    }
    let endings = ["offset", "limit", "pagesize", "pagenumber"];
    is_cursor_like(name) || name.starts_with("pagin") || endings.iter().any(|ending| name.ends_with(ending))
}

/// Returns whether a member of this name says if there is a next page, or where.
pub fn is_about_next_page(key: &str) -> bool {
    matches!(meaning_of(&usual_name(key)), Some(Meaning::Next | Meaning::Cursor | Meaning::HasMore | Meaning::IsLast))
}

/// Returns whether a response header of this name leads to the next page.
pub fn is_next_header(name: &str) -> bool {
    name.eq_ignore_ascii_case("link") || meaning_of(&usual_name(name)) == Some(Meaning::Next)
}

/// Returns whether an object under this key is about the pages, and not about the items.
pub fn is_paging_container(key: &str) -> bool {
    let name = usual_name(key);
    key == "hydra:view"
        || name.starts_with("pagin")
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
                | "resultinfo"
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
            | "member"
    )
}

/// Returns whether a list of this name usually stands beside the items.
pub fn is_side_list(name: &str) -> bool {
    matches!(
        name,
        "errors"
            | "warnings"
            | "links"
            | "facets"
            | "aggregations"
            | "included"
            | "includes"
            | "sort"
            | "schemas"
            | "warningmessages"
            | "errormessages"
    )
}

/// Returns the word that says what an operation lists, such as `run` among the words of `/flow_runs/filter`.
pub fn subject_among(words: &[String]) -> Option<Box<str>> {
    let word = words.iter().rfind(|word| !QUERY_WORDS.contains(&word.as_str()))?;
    Some(singular(word).into())
}

/// Returns whether the words of a path end in a plural, or in a word such as `search`.
pub fn names_many(words: &[String]) -> bool {
    words.last().is_some_and(|word| word.ends_with('s') || QUERY_WORDS.contains(&word.as_str()))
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
