//! What is known of how one operation is paged, before any call.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::names::{is_paging_container, meaning_of, usual_name};
use super::parameters::PagingParameters;
use super::result_shape::{self, ResultShape};
use crate::config::PagingConfig;
use crate::field_path;
use crate::spec::schema::{SchemaId, Schemas};
use crate::tool::result::answer::PageHints;
use crate::tool::signature::Signature;

/// The members that speak of pages stand before or after a long list, within this many bytes of an end of the reply.
const SEARCHED_BYTES: usize = 4096;

static MENTION_OF_MORE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?-u)[nN]ext[A-Za-z_]{0,12}"|has_?[mM]ore""#).expect("the pattern is a constant"));

/// What a backend knows of an operation that bears on its pages.
#[derive(Default)]
pub struct PagingFacts {
    /// Each argument that may turn pages is given by its parameter's name and its index in the signature.
    pub candidates: Vec<(String, usize)>,
    /// The word that says what the operation lists. One that names a single thing has none.
    pub subject: Option<Box<str>>,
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
    expects_links: bool,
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
            if is_configured || is_part_of_link || is_paging_container(key) || meaning_of(&name).is_some() {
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
            || self.next_path.is_some()
            || self.declares_next
            || hints.next_link.is_some()
            || !hints.headers.is_empty()
            || mentions_more(text.as_bytes())
    }
}

fn mentions_more(json: &[u8]) -> bool {
    if !json.starts_with(b"{") {
        return false;
    }
    if json.len() <= 2 * SEARCHED_BYTES {
        return MENTION_OF_MORE.is_match(json);
    }
    MENTION_OF_MORE.is_match(&json[..SEARCHED_BYTES]) || MENTION_OF_MORE.is_match(&json[json.len() - SEARCHED_BYTES..])
}
