//! What is known of how one operation is paged, before any call.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::names::{is_cursor_like, is_paging_container, meaning_of, names_many, subject_among, usual_name};
use super::parameters::PagingParameters;
use super::result_shape::{self, ResultShape};
use crate::config::PagingConfig;
use crate::field_path;
use crate::mask::Masks;
use crate::spec::schema::{SchemaId, Schemas};
use crate::tool::result::answer::PageHints;
use crate::tool::signature::Signature;

/// The members that speak of pages stand before or after a long list, within this many bytes of an end of the reply.
const SEARCHED_BYTES: usize = 4096;

/// One of these occurs in a reply that says that there is more.
const MORE: &str = r#"[nN]ext[A-Za-z_]{0,12}"|has_?[mM]ore"|[tT]runcated":true"#;
const TOTAL: &str = r#"[tT]otal[A-Za-z_]{0,8}"|odata\.count""#;

static MENTION_OF_MORE: LazyLock<Regex> = LazyLock::new(|| Regex::new(MORE).expect("the pattern is a constant"));
static MENTION_OF_MORE_OR_TOTAL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!("{MORE}|{TOTAL}")).expect("the pattern is a constant"));

/// What a backend knows of an operation that bears on its pages.
#[derive(Default)]
pub struct PagingFacts {
    /// Each argument that may turn pages is given by its parameter's name and its index in the signature.
    pub candidates: Vec<(String, usize)>,
    /// The word that says what the operation lists. One that names a single thing has none.
    pub subject: Option<Box<str>>,
    /// The path is that of a collection, so a total in its reply may count items, and not money.
    pub names_many: bool,
    /// The spec declares a response header that leads to the next page.
    pub declares_next_header: bool,
    /// The backend can send the query of a next link.
    pub follows_links: bool,
}

/// How one operation is paged, as far as its spec and config tell.
pub struct Paging {
    pub(super) parameters: PagingParameters,
    pub(super) shape: ResultShape,
    /// The path at which config says that a reply has its next cursor, page or URL.
    pub(super) next_path: Option<Box<str>>,
    /// The spec declares a member or a header that leads to the next page, so a reply without one is the last.
    pub(super) declares_next: bool,
    /// Config hides a field that may be the one that leads to the next page.
    pub(super) may_hide_next: bool,
    /// The next call must show nothing that these hide.
    pub(in crate::tool::result) masks: Masks,
    names_many: bool,
    expects_links: bool,
}

impl PagingFacts {
    /// Returns what the words of a path say of what it lists.
    pub fn of_path(words: &[String]) -> Self {
        Self { subject: subject_among(words), names_many: names_many(words), ..Self::default() }
    }
}

impl Paging {
    pub fn detect(
        facts: &PagingFacts,
        signature: &Signature,
        result: Option<SchemaId>,
        schemas: &Schemas,
        config: &PagingConfig,
    ) -> Self {
        let parameters = PagingParameters::detect(&facts.candidates, signature, schemas, config);
        let declares_next =
            facts.declares_next_header || result.is_some_and(|result| result_shape::declares_next(result, schemas));
        let is_paged = parameters.has_known_purpose() || declares_next;
        let is_described = || result.is_some_and(|result| result_shape::is_informative(result, schemas));
        Self {
            shape: ResultShape::new(facts.subject.clone(), if is_paged { result } else { None }, schemas),
            next_path: config.next.as_deref().map(Into::into),
            may_hide_next: false,
            masks: Masks::default(),
            names_many: facts.names_many,
            expects_links: declares_next || ((is_paged || facts.subject.is_some()) && !is_described()),
            declares_next,
            parameters,
        }
    }

    /// Takes note of the paths that are removed from a reply before its paging is read.
    pub fn allow_for_hidden<'p>(&mut self, hidden_paths: impl Iterator<Item = &'p String>) {
        for path in hidden_paths {
            let key = field_path::steps(path).last().unwrap_or_default();
            let name = usual_name(key);
            let is_configured = self.next_path.as_ref().is_some_and(|next| field_path::steps(next).any(|it| it == key));
            let is_part_of_link = matches!(name.as_str(), "" | "href" | "url" | "uri");
            if is_configured
                || is_part_of_link
                || is_paging_container(key)
                || is_cursor_like(&name)
                || meaning_of(&name).is_some()
            {
                self.may_hide_next = true;
            }
        }
    }

    /// Returns the names in `config` that are no input of the operation.
    pub fn unmatched<'c>(&self, config: &'c PagingConfig) -> Vec<&'c str> {
        self.parameters.unmatched(config)
    }

    /// Returns whether the spec declares a link to the next page, or says too little of a list to rule one out.
    pub fn expects_links(&self) -> bool {
        self.expects_links
    }

    pub fn shape(&self) -> &ResultShape {
        &self.shape
    }

    /// Returns whether a reply is worth parsing for its paging. The answer costs the same however long `text` is.
    pub fn may_apply_to(&self, hints: &PageHints, text: &str) -> bool {
        self.parameters.has_known_purpose()
            || self.parameters.hint_at_pages
            || self.next_path.is_some()
            || self.declares_next
            || hints.next_link.is_some()
            || !hints.headers.is_empty()
            || mentions(if self.names_many { &MENTION_OF_MORE_OR_TOTAL } else { &MENTION_OF_MORE }, text.as_bytes())
    }
}

fn mentions(pattern: &Regex, json: &[u8]) -> bool {
    if !json.starts_with(b"{") {
        return false;
    }
    if json.len() <= 2 * SEARCHED_BYTES {
        return pattern.is_match(json);
    }
    pattern.is_match(&json[..SEARCHED_BYTES]) || pattern.is_match(&json[json.len() - SEARCHED_BYTES..])
}
