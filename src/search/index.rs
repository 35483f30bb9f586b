//! Builds the index of one API's operations, or of its guide pages.

use std::sync::Arc;

use super::action::Actions;
use super::postings::{Posting, Postings, rarity};
use super::vocabulary::{Class, VOCABULARY};
use super::words::{Reader, Term, Word};
use crate::tool::Tool;

/// Later text is mostly about permissions and limits.
const DESCRIPTION_BYTES: usize = 600;
const ARGUMENT_BYTES: usize = 100;
const HEADING_WORDS: usize = 64;

// What one mention of a word counts for, by where it is.
const NAME: f32 = 0.7;
const SUMMARY: f32 = 1.5;
const PATH: f32 = 0.7;
const DESCRIPTION: f32 = 0.4;
const ARGUMENT: f32 = 0.3;
/// An argument of an update, since a request for a change names the field to be changed.
const CHANGED_FIELD: f32 = 0.7;
const ARGUMENT_DESCRIPTION: f32 = 0.1;
const PAGE_TITLE: f32 = 3.0;
const PAGE_TEXT: f32 = 0.6;
/// BM25's k1.
const SATURATION: f32 = 1.0;

// What moves a document's prior.
const DEPRECATED: f32 = 0.7;
const FAMILY: f32 = 0.05;
const OBSCURITY: f32 = 0.015;

/// Documents are numbered in the order in which they were given.
pub struct Index {
    pub(super) postings: Postings,
    pub(super) documents: Box<[Document]>,
}

pub(super) struct Document {
    /// Empty for prose.
    pub actions: Actions,
    /// How likely it is to be wanted, whatever the query.
    pub prior: f32,
    /// It says who the caller is, as `GET /me` does.
    pub is_identity: bool,
    pub has_user_in_path: bool,
}

/// The short texts that say what a document is.
#[derive(Clone, Copy)]
enum Heading {
    Name,
    Summary,
    Path,
}

impl Index {
    pub fn of_tools(tools: &[Arc<Tool>]) -> Self {
        let mut builder = Builder::default();
        let mut paths: Vec<_> = tools.iter().map(|tool| route(tool).1).collect();
        paths.sort_unstable();
        for tool in tools {
            let path = route(tool).1;
            let from_here = &paths[paths.partition_point(|other| *other < path)..];
            builder.tool(tool, from_here.partition_point(|other| other.starts_with(path)));
        }
        builder.finish()
    }

    /// Each page is a title and a text.
    pub fn of_prose<'a>(pages: impl Iterator<Item = (&'a str, &'a str)>) -> Self {
        let mut builder = Builder::default();
        pages.for_each(|(title, text)| builder.page(title, text));
        builder.finish()
    }

    /// The memory that it holds.
    pub fn bytes(&self) -> usize {
        size_of::<Self>() + self.postings.bytes() + size_of_val(&*self.documents)
    }
}

#[derive(Default)]
struct Builder {
    reader: Reader,
    /// Of the document being read.
    mentions: Vec<Mention>,
    /// Until `finish`, their shares hold emphasis.
    entries: Vec<(Term, Posting)>,
    documents: Vec<Document>,
}

struct Mention {
    term: Term,
    weight: f32,
    /// In a heading, how much it matters that a query leaves the word out.
    emphasis: Option<(Heading, f32)>,
}

impl Builder {
    /// `family` counts the operations at and below its path. An API's main resources have the largest.
    fn tool(&mut self, tool: &Tool, family: usize) {
        let route_text;
        let mut description = &tool.description;
        if description.is_empty() {
            route_text = tool.route.to_string();
            description = &route_text;
        }
        let first_line = start(description.lines().next().unwrap_or_default(), 160);
        let (summary, details) = description.split_at(first_line.find(". ").unwrap_or(first_line.len()));
        let (method, path) = route(tool);
        let literals = path.split('{').map(|part| part.split_once('}').map_or(part, |(_, literal)| literal));

        let (name, summary) = (self.reader.name(&tool.name), self.reader.prose(summary));
        let segments: Vec<_> = literals.flat_map(|literal| self.reader.name(literal)).collect();
        // A query that is just this name finds it by this term.
        self.mentions.push(Mention { term: Term::of_name(&tool.name), weight: NAME, emphasis: None });
        self.heading(Heading::Name, &name, NAME);
        self.heading(Heading::Summary, &summary, SUMMARY);
        self.heading(Heading::Path, &segments, PATH);
        self.text(start(details, DESCRIPTION_BYTES), DESCRIPTION, 30.0);

        let last_segment = segments.last().copied().filter(|_| !path.trim_end_matches('/').ends_with('}'));
        let actions = Actions::of_operation(method, last_segment, &summary, &name);
        self.arguments(tool, if actions == Actions::UPDATE { CHANGED_FIELD } else { ARGUMENT });

        let prior = if tool.is_deprecated { DEPRECATED } else { 1.0 };
        let prior = prior * (1.0 + FAMILY * (family.min(50) as f32).ln());
        let is_caller = |word: Word| word.stem == VOCABULARY.me || word.spelling == Term::of_spelling("user");
        let is_identity = actions == Actions::GET && !path.contains('{') && last_segment.is_some_and(is_caller);
        self.close(Document { actions, prior, is_identity, has_user_in_path: path.contains("{user") });
    }

    fn arguments(&mut self, tool: &Tool, weight: f32) {
        let (mut names, mut descriptions) = (Vec::new(), Vec::new());
        for field in tool.outline() {
            for name in [field.name].iter().chain(&field.choices) {
                names.extend(self.reader.name(start(name, ARGUMENT_BYTES)));
            }
            if field.depth <= 1 {
                descriptions.extend(self.reader.prose(start(field.description, ARGUMENT_BYTES)));
            }
        }
        self.body(&names, weight, 30.0);
        self.body(&descriptions, ARGUMENT_DESCRIPTION, 40.0);
    }

    fn page(&mut self, title: &str, text: &str) {
        let title = self.reader.prose(title);
        self.heading(Heading::Summary, &title, PAGE_TITLE);
        self.text(text, PAGE_TEXT, 200.0);
        self.close(Document { actions: Actions::empty(), prior: 1.0, is_identity: false, has_user_in_path: false });
    }

    /// A word counts once, however often the heading has it.
    fn heading(&mut self, heading: Heading, words: &[Word], weight: f32) {
        let mut is_setting = false;
        for (at, word) in words.iter().enumerate().take(HEADING_WORDS) {
            is_setting |= word.class == Class::Preposition;
            if word.class != Class::Content || words[..at].iter().any(|earlier| earlier.stem == word.stem) {
                continue;
            }
            let emphasis = match () {
                () if VOCABULARY.is_generic_verb(*word) => 0.1,
                () if is_setting => 0.6,
                () => 1.0,
            };
            let weight = if is_setting { weight * 0.7 } else { weight };
            self.mentions.push(Mention { term: word.stem, weight, emphasis: Some((heading, emphasis)) });
            self.mentions.push(Mention { term: word.spelling, weight, emphasis: None });
        }
    }

    fn text(&mut self, text: &str, weight: f32, usual_length: f32) {
        let words = self.reader.prose(text);
        self.body(&words, weight, usual_length);
    }

    /// BM25's discount for length, against a fixed length so that all indexes score alike.
    fn body(&mut self, words: &[Word], weight: f32, usual_length: f32) {
        let content = words.iter().filter(|word| word.class == Class::Content);
        let weight = weight / (0.5 + 0.5 * content.clone().count() as f32 / usual_length);
        self.mentions.extend(content.map(|word| Mention { term: word.stem, weight, emphasis: None }));
    }

    fn close(&mut self, document: Document) {
        self.mentions.sort_unstable_by_key(|mention| mention.term);
        for same in self.mentions.chunk_by(|a, b| a.term == b.term) {
            let frequency: f32 = same.iter().map(|mention| mention.weight).sum();
            let mut shares = [0; 3];
            for (heading, emphasis) in same.iter().filter_map(|mention| mention.emphasis) {
                shares[heading as usize] = in_255ths(emphasis);
            }
            let strength = in_255ths(frequency / (frequency + SATURATION)).max(1);
            self.entries.push((same[0].term, Posting { document: self.documents.len() as u32, strength, shares }));
        }
        self.mentions.clear();
        self.documents.push(document);
    }

    /// Turns emphasis into shares. A word that many of the API's headings have says little of any one.
    fn finish(mut self) -> Index {
        self.entries.sort_unstable_by_key(|(term, posting)| u64::from(term.0) << 32 | u64::from(posting.document));
        let mut totals = vec![[0.0; 3]; self.documents.len()];
        let mut masses = Vec::new();
        for same in self.entries.chunk_by_mut(|a, b| a.0 == b.0) {
            let headed: Vec<_> = same.iter_mut().map(|(_, posting)| posting).filter(|p| p.shares != [0; 3]).collect();
            let rarity = rarity(headed.len(), totals.len());
            for posting in headed {
                let mass = posting.shares.map(|emphasis| f32::from(emphasis) / 255.0 * rarity);
                totals[posting.document as usize].iter_mut().zip(mass).for_each(|(total, mass)| *total += mass);
                masses.push((posting, mass));
            }
        }
        for (posting, mass) in masses {
            let total = totals[posting.document as usize];
            posting.shares = std::array::from_fn(|n| in_255ths(mass[n] / total[n].max(f32::MIN_POSITIVE)));
        }
        for (document, total) in self.documents.iter_mut().zip(totals) {
            document.prior /= 1.0 + OBSCURITY * (total[Heading::Name as usize] + total[Heading::Path as usize]);
        }
        Index { postings: Postings::new(&self.entries), documents: self.documents.into() }
    }
}

fn route(tool: &Tool) -> (&str, &str) {
    (&tool.route.verb, &tool.route.path)
}

fn start(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

fn in_255ths(fraction: f32) -> u8 {
    (fraction * 255.0 + 0.5) as u8
}
