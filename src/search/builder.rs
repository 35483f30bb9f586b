//! Builds an index: it reads each document, and weighs each word by where it stands.

use super::action::Actions;
use super::document::Document;
use super::operation::infer_actions;
use super::postings::{Posting, Postings, rarity};
use super::term::Term;
use super::tokenizer::Tokenizer;
use super::vocabulary::VOCABULARY;
use super::word::{Word, WordClass};
use crate::tool::Tool;

const MAX_SUMMARY_BYTES: usize = 160;
/// The later text of a description is mostly about permissions and limits.
const MAX_DESCRIPTION_BYTES: usize = 600;
const MAX_ARGUMENT_BYTES: usize = 100;
const MAX_HEADING_WORDS: usize = 64;

// These say what one mention of a word counts for, by where it is.
const NAME_WEIGHT: f32 = 0.7;
const SUMMARY_WEIGHT: f32 = 1.5;
const PATH_WEIGHT: f32 = 0.7;
const DESCRIPTION_WEIGHT: f32 = 0.4;
const ARGUMENT_WEIGHT: f32 = 0.3;
/// An argument of an update counts for more, since a request for a change names the field to be changed.
const UPDATE_ARGUMENT_WEIGHT: f32 = 0.7;
const ARGUMENT_DESCRIPTION_WEIGHT: f32 = 0.1;
const PAGE_TITLE_WEIGHT: f32 = 3.0;
const PAGE_TEXT_WEIGHT: f32 = 0.6;
/// In a heading, the weight of a word after a preposition is multiplied by this.
const AFTER_PREPOSITION_FACTOR: f32 = 0.7;
/// This is BM25's k1.
const SATURATION: f32 = 1.0;

// These are the usual lengths of each kind of text, in words. The words of a longer one count for less.
const USUAL_DESCRIPTION_WORDS: f32 = 30.0;
const USUAL_ARGUMENT_NAME_WORDS: f32 = 30.0;
const USUAL_ARGUMENT_DESCRIPTION_WORDS: f32 = 40.0;
const USUAL_PAGE_WORDS: f32 = 200.0;

// These say how much it matters that a query leaves out a word of a heading, where an ordinary word has 1.
const GENERIC_VERB_EMPHASIS: f32 = 0.1;
const AFTER_PREPOSITION_EMPHASIS: f32 = 0.6;

// These move a document's prior.
const DEPRECATED_PRIOR: f32 = 0.7;
/// An operation gains by the number of operations at and below its path. An API's main resources have the most.
const SUBTREE_BONUS: f32 = 0.05;
const MAX_SUBTREE_SIZE: usize = 50;
/// An operation loses by the rare words in its name and its path.
const OBSCURITY_PENALTY: f32 = 0.015;

/// An index that documents can still be added to.
#[derive(Default)]
pub struct IndexBuilder {
    tokenizer: Tokenizer,
    /// The mentions in the document that is being read.
    mentions: Vec<Mention>,
    /// The postings so far. Until [`Self::finish`], their `shares` hold the emphasis in each heading.
    postings: Vec<(Term, Posting)>,
    documents: Vec<Document>,
}

/// The short texts that say what a document is, in the order of [`Posting::shares`].
#[derive(Clone, Copy)]
enum Heading {
    Name,
    Summary,
    Path,
}

/// One occurrence of a term in a document.
struct Mention {
    term: Term,
    weight: f32,
    /// The heading that the term is in, if any, and how much it matters that a query leaves the term out.
    emphasis: Option<(Heading, f32)>,
}

impl IndexBuilder {
    /// Adds an operation. `subtree_size` is the number of operations at and below its path.
    pub fn add_tool(&mut self, tool: &Tool, subtree_size: usize) {
        let route_text;
        let mut description = &tool.description;
        if description.is_empty() {
            route_text = tool.route.to_string();
            description = &route_text;
        }
        let (summary, details) = split_off_summary(description);
        let path: &str = &tool.route.path;

        let name_words = self.tokenizer.identifier(&tool.name);
        let summary_words = self.tokenizer.prose(summary);
        let path_words = self.path_words(path);
        // A query that is just the tool's name finds it by this term.
        self.mentions.push(Mention { term: Term::of_name(&tool.name), weight: NAME_WEIGHT, emphasis: None });
        self.add_heading(Heading::Name, &name_words, NAME_WEIGHT);
        self.add_heading(Heading::Summary, &summary_words, SUMMARY_WEIGHT);
        self.add_heading(Heading::Path, &path_words, PATH_WEIGHT);
        let detail_words = self.tokenizer.prose(truncate(details, MAX_DESCRIPTION_BYTES));
        self.add_body(&detail_words, DESCRIPTION_WEIGHT, USUAL_DESCRIPTION_WORDS);

        let ends_in_placeholder = path.trim_end_matches('/').ends_with('}');
        let last_segment = if ends_in_placeholder { None } else { path_words.last().copied() };
        let actions = infer_actions(&tool.route.verb, last_segment, &summary_words, &name_words);
        let argument_weight = if actions == Actions::UPDATE { UPDATE_ARGUMENT_WEIGHT } else { ARGUMENT_WEIGHT };
        self.add_arguments(tool, argument_weight);

        self.finish_document(Document {
            actions,
            prior: initial_prior(tool, subtree_size),
            is_identity: actions == Actions::GET && !path.contains('{') && last_segment.is_some_and(names_the_caller),
            has_user_in_path: path.contains("{user"),
        });
    }

    /// Adds a page of a guide.
    pub fn add_page(&mut self, title: &str, text: &str) {
        let title_words = self.tokenizer.prose(title);
        self.add_heading(Heading::Summary, &title_words, PAGE_TITLE_WEIGHT);
        let text_words = self.tokenizer.prose(text);
        self.add_body(&text_words, PAGE_TEXT_WEIGHT, USUAL_PAGE_WORDS);
        self.finish_document(Document {
            actions: Actions::empty(),
            prior: 1.0,
            is_identity: false,
            has_user_in_path: false,
        });
    }

    /// Returns the postings and the documents of the finished index.
    pub fn finish(mut self) -> (Postings, Box<[Document]>) {
        self.postings.sort_unstable_by_key(|(term, posting)| u64::from(term.0) << 32 | u64::from(posting.document));
        let totals = turn_emphasis_into_shares(&mut self.postings, self.documents.len());
        for (document, total) in self.documents.iter_mut().zip(totals) {
            let obscurity = total[Heading::Name as usize] + total[Heading::Path as usize];
            document.prior /= 1.0 + OBSCURITY_PENALTY * obscurity;
        }
        (Postings::new(&self.postings), self.documents.into())
    }

    /// Returns the words of a path, without those of its placeholders.
    fn path_words(&mut self, path: &str) -> Vec<Word> {
        let mut words = Vec::new();
        for part in path.split('{') {
            let literal = part.split_once('}').map_or(part, |(_placeholder, literal)| literal);
            words.extend(self.tokenizer.identifier(literal));
        }
        words
    }

    fn add_arguments(&mut self, tool: &Tool, weight: f32) {
        let mut name_words = Vec::new();
        let mut description_words = Vec::new();
        for field in tool.outline() {
            name_words.extend(self.tokenizer.identifier(truncate(field.name, MAX_ARGUMENT_BYTES)));
            for choice in &field.choices {
                name_words.extend(self.tokenizer.identifier(truncate(choice, MAX_ARGUMENT_BYTES)));
            }
            if field.depth <= 1 {
                description_words.extend(self.tokenizer.prose(truncate(field.description, MAX_ARGUMENT_BYTES)));
            }
        }
        self.add_body(&name_words, weight, USUAL_ARGUMENT_NAME_WORDS);
        self.add_body(&description_words, ARGUMENT_DESCRIPTION_WEIGHT, USUAL_ARGUMENT_DESCRIPTION_WORDS);
    }

    /// Adds the words of a heading. A word counts once, however often the heading has it.
    fn add_heading(&mut self, heading: Heading, words: &[Word], weight: f32) {
        let mut is_after_preposition = false;
        for (at, word) in words.iter().enumerate().take(MAX_HEADING_WORDS) {
            if word.class == WordClass::Preposition {
                is_after_preposition = true;
            }
            if word.class != WordClass::Content || words[..at].iter().any(|earlier| earlier.stem == word.stem) {
                continue;
            }
            let emphasis = if VOCABULARY.is_generic_verb(*word) {
                GENERIC_VERB_EMPHASIS
            } else if is_after_preposition {
                AFTER_PREPOSITION_EMPHASIS
            } else {
                1.0
            };
            let weight = if is_after_preposition { weight * AFTER_PREPOSITION_FACTOR } else { weight };
            self.mentions.push(Mention { term: word.stem, weight, emphasis: Some((heading, emphasis)) });
            self.mentions.push(Mention { term: word.spelling, weight, emphasis: None });
        }
    }

    /// Adds the words of a longer text, with BM25's discount for length.
    ///
    /// The discount is against a fixed length and not the average one, so that all indexes score alike.
    fn add_body(&mut self, words: &[Word], weight: f32, usual_length: f32) {
        let content = words.iter().filter(|word| word.class == WordClass::Content);
        let length = content.clone().count() as f32;
        let weight = weight / (0.5 + 0.5 * length / usual_length);
        for word in content {
            self.mentions.push(Mention { term: word.stem, weight, emphasis: None });
        }
    }

    /// Makes one posting of all the mentions of each term in the document that has just been read.
    fn finish_document(&mut self, document: Document) {
        self.mentions.sort_unstable_by_key(|mention| mention.term);
        for mentions in self.mentions.chunk_by(|a, b| a.term == b.term) {
            let mut frequency = 0.0;
            let mut shares = [0; 3];
            for mention in mentions {
                frequency += mention.weight;
                if let Some((heading, emphasis)) = mention.emphasis {
                    shares[heading as usize] = in_255ths(emphasis);
                }
            }
            let strength = in_255ths(frequency / (frequency + SATURATION)).max(1);
            let posting = Posting { document: self.documents.len() as u32, strength, shares };
            self.postings.push((mentions[0].term, posting));
        }
        self.mentions.clear();
        self.documents.push(document);
    }
}

/// Replaces the emphasis in sorted postings with each term's share of its headings' information.
///
/// A term's information is its emphasis times its rarity, since a word that many of the API's
/// headings have says little of any one. This returns the total of each heading of each document.
fn turn_emphasis_into_shares(postings: &mut [(Term, Posting)], document_count: usize) -> Vec<[f32; 3]> {
    let mut totals = vec![[0.0; 3]; document_count];
    let mut weighed = Vec::new();
    for of_one_term in postings.chunk_by_mut(|(a, _), (b, _)| a == b) {
        let in_headings: Vec<_> =
            of_one_term.iter_mut().map(|(_, posting)| posting).filter(|posting| posting.shares != [0; 3]).collect();
        let rarity = rarity(in_headings.len(), document_count);
        for posting in in_headings {
            let information = posting.shares.map(|emphasis| f32::from(emphasis) / 255.0 * rarity);
            for (total, amount) in totals[posting.document as usize].iter_mut().zip(information) {
                *total += amount;
            }
            weighed.push((posting, information));
        }
    }
    for (posting, information) in weighed {
        let total = totals[posting.document as usize];
        posting.shares =
            std::array::from_fn(|heading| in_255ths(information[heading] / total[heading].max(f32::MIN_POSITIVE)));
    }
    totals
}

/// Splits a description after its first sentence, or after its first line if that ends sooner.
fn split_off_summary(description: &str) -> (&str, &str) {
    let first_line = truncate(description.lines().next().unwrap_or_default(), MAX_SUMMARY_BYTES);
    description.split_at(first_line.find(". ").unwrap_or(first_line.len()))
}

fn initial_prior(tool: &Tool, subtree_size: usize) -> f32 {
    let prior = if tool.is_deprecated { DEPRECATED_PRIOR } else { 1.0 };
    prior * (1.0 + SUBTREE_BONUS * (subtree_size.min(MAX_SUBTREE_SIZE) as f32).ln())
}

/// Returns whether a path that ends in this word is about the caller, as `/me` and `/user` are.
fn names_the_caller(word: Word) -> bool {
    word.stem == VOCABULARY.caller || word.spelling == Term::of_spelling("user")
}

fn truncate(text: &str, max_bytes: usize) -> &str {
    &text[..text.floor_char_boundary(max_bytes)]
}

fn in_255ths(fraction: f32) -> u8 {
    (fraction * 255.0 + 0.5) as u8
}
