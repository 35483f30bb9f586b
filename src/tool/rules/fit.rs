//! Looks in a tool's schemas for the inputs that a rule names.

use crate::expression::{Expression, Reference, Root, Scalar, Step, Usage};
use crate::field_path::{self, is_same_name};
use crate::spec::schema::Types;
use crate::tool::call_rule::{CallRule, Fit, Lacking, Namesake, Place};
use crate::tool::inspect::{Input, Inputs};
use crate::tool::model::Tool;

/// What a tool's signature does not show of its operation's inputs.
#[derive(Default)]
pub struct OtherInputs {
    /// These are the names under `bind` that set one of its inputs.
    pub bound: Vec<String>,
    /// Each pair is the API's name for a parameter, and the other name that it has as an argument.
    pub renamed: Vec<(String, String)>,
    /// The fields of its arguments count as those of a body do, as in GraphQL's input objects.
    pub has_input_objects: bool,
}

/// Whether a tool has what a path of an expression names. A later variant is nearer to having it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Presence {
    Absent,
    OfOtherType,
    Bound,
    Declared,
}

/// All the inputs of one tool.
pub struct ToolInputs<'a> {
    arguments: Inputs<'a>,
    others: &'a OtherInputs,
}

impl<'a> ToolInputs<'a> {
    pub fn new(tool: &'a Tool, others: &'a OtherInputs) -> Self {
        Self { arguments: tool.inputs(), others }
    }

    /// Fits a rule to the tool, or says what the tool lacks.
    pub fn fit(&self, rule: &CallRule) -> Result<Fit, Lacking> {
        let names = &rule.config.arguments;
        let mut places: Vec<_> = names.iter().flat_map(|name| self.places_of(name)).collect();
        if places.is_empty() && !names.is_empty() {
            return Err(Lacking(format!("`{}`", names.join("` or `"))));
        }
        self.drop_objects(&mut places)?;
        let mut fit = Fit { places, bound_variables: Vec::new(), namesakes: Vec::new() };
        let Some(expression) = &rule.expression else { return Ok(fit) };
        self.check_references(expression)?;
        for (index, variable) in expression.variables.iter().enumerate() {
            if variable.root != Root::Args {
                continue;
            }
            let steps = variable.fields.iter().cloned().map(Step::Field).collect();
            if self.presence_of(&Reference { root: Root::Args, steps, usage: Usage::Value }) == Presence::Bound {
                fit.bound_variables.push(index);
            } else {
                fit.namesakes.extend(self.namesakes_of(&variable.fields, expression));
            }
        }
        Ok(fit)
    }

    /// An object is never one of the allowed values, so the rule must name a field within it.
    fn drop_objects(&self, places: &mut Vec<Place>) -> Result<(), Lacking> {
        let paths: Vec<_> = places.iter().filter_map(Place::path).map(<[_]>::to_vec).collect();
        for path in &paths {
            let input = path[1..].iter().try_fold(self.arguments[path[0].as_str()], |input, field| {
                fields_through_list(input).get(field.as_str()).copied()
            });
            if input.is_some_and(|input| input.types() - Types::NULL == Types::OBJECT) {
                if !paths.iter().any(|longer| longer.len() > path.len() && longer.starts_with(path)) {
                    return Err(Lacking(format!("`{}` as a single value", path.join("."))));
                }
                places.retain(|place| place.path() != Some(path));
            }
        }
        Ok(())
    }

    /// Returns the parameters and the fields at the top of the body that an API could take for the input at `read`.
    fn namesakes_of(&self, read: &[String], expression: &Expression) -> Vec<Namesake> {
        let top = if read[0] == "body" { read.get(..2) } else { read.get(..1) };
        let Some(top @ [.., name]) = top else { return Vec::new() };
        let mut namesakes = Vec::new();
        for place in self.places_of(name) {
            let Place::Argument(path) = place else { continue };
            let is_read = expression
                .variables
                .iter()
                .any(|variable| variable.root == Root::Args && variable.fields.starts_with(&path));
            // A field of a GraphQL input object cannot pass for a variable.
            if !is_read && (path.len() == 1 || path[0] == "body") {
                namesakes.push(Namesake { unread: path, read: top.to_vec() });
            }
        }
        namesakes
    }

    /// Returns each place that an entry of `arguments` names, however the spec cases and joins its words.
    pub fn places_of(&self, name: &str) -> Vec<Place> {
        let mut places = Vec::new();
        for bound in self.others.bound.iter().filter(|bound| is_same_name(bound, name)) {
            places.push(Place::Bound(bound.clone()));
        }
        let steps: Vec<_> = field_path::steps(name).collect();
        for (&argument, &input) in &self.arguments {
            let is_renamed =
                self.others.renamed.iter().any(|(of_api, own)| own == argument && is_same_name(of_api, name));
            let mut paths = Vec::new();
            if is_renamed {
                paths.push(Vec::new());
            } else if is_same_name(argument, steps[0]) && !(input.is_body() && steps.len() == 1) {
                paths = paths_within(input, &steps[1..]);
            }
            if input.is_body() || (self.others.has_input_objects && !fields_through_list(input).is_empty()) {
                paths.extend(paths_within(input, &steps));
            }
            for path in paths {
                places.push(Place::Argument([argument].into_iter().chain(path).map(String::from).collect()));
            }
        }
        places
    }

    /// A tool needs every field that an expression reads. Of those that it tests with `has`, it needs only one.
    fn check_references(&self, expression: &Expression) -> Result<(), Lacking> {
        let references: Vec<_> =
            expression.references.iter().filter(|reference| reference.root == Root::Args).collect();
        let mut optional_and_absent = None;
        let mut has_any = false;
        for reference in &references {
            let is_tested = references.iter().any(|test| {
                matches!(test.usage, Usage::Presence | Usage::FieldOrItem) && reference.steps.starts_with(&test.steps)
            });
            let leads_on = references
                .iter()
                .any(|longer| longer.steps.len() > reference.steps.len() && longer.steps.starts_with(&reference.steps));
            match (self.presence_of(reference), &reference.usage) {
                (Presence::OfOtherType, Usage::ValueOf(kind)) => {
                    return Err(Lacking(format!("`{reference}` as a {kind}")));
                }
                // The value in which `in` looks does not have what the operator adds to it.
                (Presence::Bound, Usage::FieldOrItem) => return Err(Lacking(format!("`{reference}` as an argument"))),
                (Presence::Absent, _) if is_tested => optional_and_absent = Some(reference),
                (Presence::Absent, _) => return Err(Lacking(format!("`{reference}`"))),
                _ => has_any |= !leads_on,
            }
        }
        match optional_and_absent {
            Some(reference) if !has_any => Err(Lacking(format!("`{reference}`"))),
            _ => Ok(()),
        }
    }

    pub fn presence_of(&self, reference: &Reference) -> Presence {
        let mut holder: Option<Input<'_>> = None;
        for (position, step) in reference.steps.iter().enumerate() {
            let is_last = position + 1 == reference.steps.len();
            let inner = match (holder, step) {
                (None, Step::Field(name)) => self.arguments.get(name.as_str()).copied(),
                (None, Step::Items) => None,
                (Some(input), _) if is_open_at(input, step) => return Presence::Declared,
                (Some(input), _) if is_last && reference.usage == Usage::FieldOrItem && !is_object(input) => {
                    return Presence::Declared;
                }
                (Some(input), Step::Items) if is_last && is_object(input) => return Presence::Declared,
                (Some(input), Step::Field(name)) => input.fields().get(name.as_str()).copied(),
                (Some(input), Step::Items) => input.items(),
            };
            if inner.is_none() {
                let is_bound = matches!(step, Step::Field(name) if self.others.bound.contains(name));
                return if is_last && is_bound { Presence::Bound } else { Presence::Absent };
            }
            holder = inner;
        }
        match (holder, &reference.usage) {
            (Some(input), Usage::ValueOf(kind)) if !input.types().intersects(types_of(*kind)) => Presence::OfOtherType,
            _ => Presence::Declared,
        }
    }

    /// Returns the dotted paths of the arguments and of the fields at their tops.
    pub fn top_paths(&self) -> Vec<String> {
        let mut paths = Vec::new();
        for (name, input) in &self.arguments {
            paths.push((*name).to_owned());
            paths.extend(input.fields().keys().map(|field| format!("{name}.{field}")));
        }
        paths
    }
}

/// Returns the fields of an object, or of the objects in a list.
fn fields_through_list(input: Input<'_>) -> Inputs<'_> {
    let mut fields = input.fields();
    if let Some(items) = input.items() {
        fields.extend(items.fields());
    }
    fields
}

/// Returns each way in which the schema spells these steps below an input.
fn paths_within<'a>(input: Input<'a>, steps: &[&'a str]) -> Vec<Vec<&'a str>> {
    let [step, later_steps @ ..] = steps else { return vec![Vec::new()] };
    if is_open_at(input, &Step::Field((*step).into())) {
        return vec![steps.to_vec()];
    }
    let mut paths = Vec::new();
    for (name, field) in fields_through_list(input) {
        if is_same_name(name, step) {
            paths.extend(paths_within(field, later_steps).into_iter().map(|rest| [vec![name], rest].concat()));
        }
    }
    paths
}

/// Returns whether the schema allows this step and says no more of it, as a table of labels does.
///
/// A body that declares nothing does not count, or a new operation could take the same input under another name.
fn is_open_at(input: Input<'_>, step: &Step) -> bool {
    match step {
        Step::Field(_) => !input.is_body() && is_object(input) && input.fields().is_empty() && input.items().is_none(),
        Step::Items => !input.is_body() && input.types().contains(Types::ARRAY) && input.items().is_none(),
    }
}

fn is_object(input: Input<'_>) -> bool {
    input.types().contains(Types::OBJECT)
}

fn types_of(kind: Scalar) -> Types {
    match kind {
        Scalar::Boolean => Types::BOOLEAN,
        Scalar::Number => Types::NUMBER,
        Scalar::String => Types::STRING,
    }
}
