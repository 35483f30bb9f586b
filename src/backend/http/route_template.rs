//! The whole path of a known route, by which a redirect to it is held to the values that the operator binds.

use super::path_reading::{Segment, Segments, fold_literal, fold_segment};
use crate::backend::bound_input::Bindings;
use crate::spec::{Operation, Span, bare_name};
use crate::text;

/// This stands before the name of a placeholder whose value spans segments. No name has it.
const SPANS: char = '\0';

/// A path with only a name between the braces of each placeholder, and without its query.
#[derive(PartialEq)]
pub struct RouteTemplate(Box<str>);

/// What a route asks of a path at one position.
#[derive(PartialEq)]
enum Expected {
    /// One segment, which may be anything.
    Free,
    /// One segment that holds a bound value, and must fit this pattern.
    Bound(String),
    AnyNumber,
}

impl RouteTemplate {
    pub fn new(base_path: &str, operation: &Operation) -> Self {
        let mut template = base_path.to_owned();
        for part in &operation.path_template.parts {
            if let Some((before_query, _)) = part.literal.split_once('?') {
                template.push_str(before_query);
                break;
            }
            template.push_str(&part.literal);
            let Some(placeholder) = &part.placeholder else { continue };
            template.push('{');
            if placeholder.span != Span::One {
                template.push(SPANS);
            }
            // A name may be written with its shape, whose slashes divide no segments here.
            template.push_str(placeholder.name.split('/').next().unwrap_or_default());
            template.push('}');
        }
        Self(template.into())
    }

    pub fn ends_with_slash(&self) -> bool {
        self.0.ends_with('/')
    }

    /// Returns whether a path of this route has the bound value in each placeholder whose name is bound.
    pub fn has_bound_values(&self, segments: &Segments<'_>, bindings: Bindings<'_>) -> bool {
        let mut expected = Vec::new();
        for template in self.0.split('/').filter(|template| !template.is_empty()) {
            if !add_expected(template, bindings, &mut expected) {
                return false;
            }
        }
        let is_any_number = |expected: &Expected| *expected == Expected::AnyNumber;
        let segments = &segments.list;
        let (Some(first), Some(last)) =
            (expected.iter().position(is_any_number), expected.iter().rposition(is_any_number))
        else {
            // A bound value of several segments must not be only the start of a longer one.
            if self.0.contains(SPANS) && segments.len() > expected.len() {
                return false;
            }
            return all_fit(expected.iter(), segments.iter());
        };
        // Between two values of any length, the place of a bound one is not known.
        all_fit(expected[..first].iter(), segments.iter())
            && all_fit(expected[first..last].iter(), std::iter::empty())
            && all_fit(expected[last + 1..].iter().rev(), segments.iter().rev())
    }
}

/// Adds what one segment of a template asks for. Returns false if that cannot be known.
fn add_expected(template: &str, bindings: Bindings<'_>, expected: &mut Vec<Expected>) -> bool {
    let mut pattern = String::new();
    let mut is_bound = false;
    let mut takes_any_number = false;
    for part in template.split_inclusive('}') {
        let (literal, placeholder) = part.split_once('{').unwrap_or((part, ""));
        pattern.push_str(&fold_literal(literal));
        let Some(name) = placeholder.strip_suffix('}') else { continue };
        let spans_segments = name.starts_with(SPANS);
        let name = name.trim_start_matches(SPANS);
        let Some(name) = [name, bare_name(name)].into_iter().find(|name| bindings.values.contains_key(*name)) else {
            pattern.push('*');
            takes_any_number |= spans_segments;
            continue;
        };
        let Some(value) = bindings.text(name) else { return false };
        if spans_segments {
            pattern.push_str(&value.split('/').map(fold_segment).collect::<Vec<_>>().join("/"));
        } else {
            pattern.push_str(&fold_segment(&value));
        }
        is_bound = true;
    }
    match (is_bound, takes_any_number) {
        (true, true) => return false,
        (true, false) => expected.extend(pattern.split('/').map(|segment| Expected::Bound(segment.into()))),
        (false, true) => expected.push(Expected::AnyNumber),
        (false, false) => expected.push(Expected::Free),
    }
    true
}

fn all_fit<'e, 's>(
    mut expected: impl Iterator<Item = &'e Expected>,
    mut segments: impl Iterator<Item = &'s Segment<'s>>,
) -> bool {
    expected.all(|expected| match (expected, segments.next()) {
        (Expected::Bound(pattern), Some(segment)) => text::matches_glob(pattern, segment.text),
        (Expected::Bound(_), None) => false,
        (Expected::Free | Expected::AnyNumber, _) => true,
    })
}
