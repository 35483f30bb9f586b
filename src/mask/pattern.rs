//! One of the operator's regular expressions, and a search for all its matches that takes linear time.
//!
//! One search is linear, but it may read far beyond its match to rule out a longer one, and the next search reads the
//! same text again. So the automaton is stepped here, where what it reads can be counted.

use std::fmt;

use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::hybrid::regex as lazy;
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_automata::util::pool::Pool;
use regex_automata::{Anchored, Input, MatchKind, meta};
use regex_syntax::hir::{Hir, HirKind, Look, Repetition};

use super::marks::Marks;

const MAX_PATTERN_BYTES: usize = 10_000;
/// One `\w` takes tens of kilobytes, since it stands for the letters of every script.
const MAX_AUTOMATON_BYTES: usize = 10 << 20;
/// A text may be read this many times over, and this many bytes more, before the rest of it is masked unread.
const MAX_READINGS: usize = 8;
const SPARE_BYTES: usize = 1024;

type NewCache = Box<dyn Fn() -> lazy::Cache + Send + Sync>;

pub struct Pattern {
    written: String,
    is_anchored: bool,
    /// This clears most texts far more quickly than stepping would, by looking for the pattern's literals.
    quick: meta::Regex,
    automata: lazy::Regex,
    caches: Pool<lazy::Cache, NewCache>,
}

#[derive(Debug, thiserror::Error)]
pub enum PatternError {
    #[error("the pattern is not a regular expression: {0}")]
    Syntax(String),
    #[error("the pattern can match the empty string; make it need at least one character")]
    MatchesEmpty,
    #[error("the pattern is too large; lower its counts, or write `[0-9]` and `[A-Za-z0-9_]` for `\\d` and `\\w`")]
    TooLarge,
}

/// Says that a search was stopped before it had an answer.
struct GaveUp;

impl Pattern {
    pub fn new(written: &str) -> Result<Self, PatternError> {
        if written.len() > MAX_PATTERN_BYTES {
            return Err(PatternError::TooLarge);
        }
        let hir = with_ascii_boundaries(regex_syntax::parse(written).map_err(|error| syntax_error(&error))?);
        if hir.properties().minimum_len() == Some(0) {
            return Err(PatternError::MatchesEmpty);
        }
        let forward = automaton(&hir, false).ok_or(PatternError::TooLarge)?;
        let reverse = automaton(&hir, true).ok_or(PatternError::TooLarge)?;
        let for_caches = lazy::Builder::new().build_from_dfas(forward.clone(), reverse.clone());
        Ok(Self {
            written: written.into(),
            is_anchored: hir.properties().look_set().contains_anchor(),
            quick: meta::Builder::new().build_from_hir(&hir).map_err(|_| PatternError::TooLarge)?,
            automata: lazy::Builder::new().build_from_dfas(forward, reverse),
            caches: Pool::new(Box::new(move || for_caches.create_cache())),
        })
    }

    pub fn as_str(&self) -> &str {
        &self.written
    }

    /// Returns whether the pattern speaks of the start or the end of a text or a line.
    pub(super) fn is_anchored(&self) -> bool {
        self.is_anchored
    }

    pub(super) fn mark(&self, text: &str, marks: &mut Marks) {
        if !self.quick.is_match(text) {
            return;
        }
        let mut searched_to = 0;
        if self.mark_matches(text, &mut searched_to, marks).is_err() {
            marks.add(searched_to..text.len());
            marks.has_given_up = true;
        }
    }

    fn mark_matches(&self, text: &str, searched_to: &mut usize, marks: &mut Marks) -> Result<(), GaveUp> {
        let mut caches = self.caches.get();
        let (forward_cache, reverse_cache) = caches.as_parts_mut();
        let mut bytes_left = MAX_READINGS * text.len() + SPARE_BYTES;
        while let Some(end) = self.end_of_next_match(text, *searched_to, forward_cache, &mut bytes_left)? {
            let up_to_end = Input::new(text).range(*searched_to..end).anchored(Anchored::Yes);
            let start =
                self.automata.reverse().try_search_rev(reverse_cache, &up_to_end).ok().flatten().ok_or(GaveUp)?;
            marks.add(start.offset()..end);
            *searched_to = end;
        }
        Ok(())
    }

    fn end_of_next_match(
        &self,
        text: &str,
        from: usize,
        cache: &mut Cache,
        bytes_left: &mut usize,
    ) -> Result<Option<usize>, GaveUp> {
        let dfa = self.automata.forward();
        let mut state = dfa.start_state_forward(cache, &Input::new(text).range(from..)).map_err(|_| GaveUp)?;
        let mut end = None;
        for position in from..text.len() {
            *bytes_left = bytes_left.checked_sub(1).ok_or(GaveUp)?;
            state = dfa.next_state(cache, state, text.as_bytes()[position]).map_err(|_| GaveUp)?;
            // The automaton reports a match one byte after its end.
            if state.is_match() {
                end = Some(position);
            } else if state.is_dead() {
                return Ok(end);
            }
        }
        let last_state = dfa.next_eoi_state(cache, state).map_err(|_| GaveUp)?;
        Ok(if last_state.is_match() { Some(text.len()) } else { end })
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.written == other.written
    }
}

impl fmt::Debug for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Pattern").field(&self.written).finish()
    }
}

fn syntax_error(error: &regex_syntax::Error) -> PatternError {
    PatternError::Syntax(match error {
        regex_syntax::Error::Parse(error) => error.kind().to_string(),
        regex_syntax::Error::Translate(error) => error.kind().to_string(),
        other => other.to_string(),
    })
}

/// Builds the automaton that finds where a match ends or, in reverse, where it starts.
fn automaton(hir: &Hir, is_reverse: bool) -> Option<DFA> {
    let config = thompson::Config::new()
        .reverse(is_reverse)
        .which_captures(WhichCaptures::None)
        .nfa_size_limit(Some(MAX_AUTOMATON_BYTES));
    let nfa = thompson::Compiler::new().configure(config).build_from_hir(hir).ok()?;
    let match_kind = if is_reverse { MatchKind::All } else { MatchKind::LeftmostFirst };
    // A large automaton gets the larger cache that it needs.
    let config = DFA::config().match_kind(match_kind).skip_cache_capacity_check(true);
    DFA::builder().configure(config).build_from_nfa(nfa).ok()
}

/// The automaton cannot tell the boundaries of words outside ASCII. Each is replaced by one that holds wherever it
/// did, and also next to any other character, as a value in Chinese or Japanese prose needs.
fn with_ascii_boundaries(hir: Hir) -> Hir {
    if !hir.properties().look_set().contains_word_unicode() {
        return hir;
    }
    let start = Hir::look(Look::WordStartHalfAscii);
    let end = Hir::look(Look::WordEndHalfAscii);
    match hir.into_kind() {
        HirKind::Look(Look::WordUnicode) => Hir::alternation(vec![start, end]),
        HirKind::Look(Look::WordStartUnicode | Look::WordStartHalfUnicode) => start,
        HirKind::Look(Look::WordEndUnicode | Look::WordEndHalfUnicode) => end,
        HirKind::Capture(group) => with_ascii_boundaries(*group.sub),
        HirKind::Repetition(repetition) => {
            Hir::repetition(Repetition { sub: Box::new(with_ascii_boundaries(*repetition.sub)), ..repetition })
        }
        HirKind::Concat(parts) => Hir::concat(parts.into_iter().map(with_ascii_boundaries).collect()),
        HirKind::Alternation(parts) => Hir::alternation(parts.into_iter().map(with_ascii_boundaries).collect()),
        // Only `\B` is left, which is taken to hold everywhere.
        _ => Hir::empty(),
    }
}
