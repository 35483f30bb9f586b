//! Works out what each placeholder of an operation's path takes, from its template and the operator's rule.

use std::collections::{HashMap, HashSet};

use http::Method;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use super::path_guard::without_query;
use super::path_values::{PathPiece, ValuePlace};
use super::plan::{ParameterPlan, ParameterSource};
use crate::config::{ToolRule, secret_literals};
use crate::spec::{Location, Operation, Operator, Placeholder, Span};

/// A spec's literal path cannot hold these as they are.
const NOT_IN_URI: &AsciiSet =
    &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`').add(b'{').add(b'}').add(b'\\').add(b'^').add(b'|');

pub fn pieces(operation: &Operation, parameters: &[ParameterPlan], rule: &ToolRule) -> Box<[PathPiece]> {
    let mut indexes = HashMap::new();
    for (index, parameter) in parameters.iter().enumerate() {
        if parameter.location == Location::Path {
            indexes.insert(parameter.name.as_str(), index);
        }
    }
    let mut pieces = Vec::with_capacity(operation.path_template.parts.len());
    for part in &operation.path_template.parts {
        let literal = utf8_percent_encode(&part.literal, NOT_IN_URI).to_string().into();
        let mut place = None;
        if let Some(placeholder) = &part.placeholder
            && let Some(&index) = indexes.get(placeholder.name.as_str())
        {
            place = Some(place_of(placeholder, index, rule));
        }
        pieces.push(PathPiece { literal, place });
    }
    allow_folders(&mut pieces, parameters, &operation.method);
    pieces.into()
}

fn place_of(placeholder: &Placeholder, parameter: usize, rule: &ToolRule) -> ValuePlace {
    let shape = match &placeholder.span {
        Span::Shape(shape) => Some(shape.as_str().into()),
        Span::One | Span::Any => None,
    };
    ValuePlace {
        parameter,
        spans_segments: spans_segments(placeholder, rule),
        optional_sign: if placeholder.is_optional { Some(placeholder.leading_sign()) } else { None },
        shape,
        is_quoted: placeholder.is_quoted,
        is_secret: secret_literals::is_secret_in_path(&placeholder.name),
        ..ValuePlace::default()
    }
}

fn spans_segments(placeholder: &Placeholder, rule: &ToolRule) -> bool {
    placeholder.span != Span::One || rule.allow_slashes.contains(&placeholder.name)
}

/// Stops requiring the parameters of the optional placeholders that end the path.
pub fn allow_leaving_out(operation: &mut Operation, rule: &ToolRule) {
    let template = &operation.path_template;
    // After a value of several segments, nothing would show that a later one is left out.
    if template.placeholders().any(|placeholder| !placeholder.is_optional && spans_segments(placeholder, rule)) {
        return;
    }
    let is_read = matches!(operation.method, Method::GET | Method::HEAD);
    let mut names = HashSet::new();
    for part in template.parts.iter().rev() {
        let Some(placeholder) = &part.placeholder else {
            if part.literal.starts_with('?') {
                continue;
            }
            break;
        };
        // A write from which a model left out an id by mistake must not change or delete everything.
        let is_harmless = is_read || placeholder.operator == Operator::Label;
        if !placeholder.is_optional || placeholder.is_in_query || !is_harmless {
            break;
        }
        names.insert(&placeholder.name);
        if part.literal != placeholder.leading_sign() {
            break;
        }
    }
    for parameter in &mut operation.parameters {
        if parameter.location == Location::Path && names.contains(&parameter.name) {
            parameter.required = false;
        }
    }
}

/// Lets an argument name a folder, if it spans the last segments of the path.
fn allow_folders(pieces: &mut [PathPiece], parameters: &[ParameterPlan], method: &Method) {
    let in_path = pieces.iter().take_while(|piece| piece.place.is_some() && !piece.literal.contains('?')).count();
    let (pieces, later) = pieces.split_at_mut(in_path);
    let ending = later.first().map_or("", |piece| without_query(&piece.literal));
    let Some((last, earlier)) = pieces.split_last_mut() else { return };
    let Some(place) = &mut last.place else { return };
    let is_argument = matches!(parameters[place.parameter].source, ParameterSource::Argument { .. });
    if !is_argument || !place.spans_segments || place.shape.is_some() || !matches!(ending, "" | "/") {
        return;
    }
    place.takes_folder = true;
    place.precedes_slash = ending == "/";
    // Beside another value of several segments, nothing would show that this one is empty.
    let is_alone = earlier.iter().filter_map(|piece| piece.place.as_ref()).all(|place| !place.spans_segments);
    // A value that a model left empty by mistake must not change or delete everything.
    place.takes_root = is_alone && last.literal.ends_with('/') && matches!(*method, Method::GET | Method::HEAD);
}
