//! Walks a value beside its schema, and notes what can be repaired and what the API would surely refuse.
//!
//! This is laxer than JSON Schema on purpose. It runs on the schemas that all tools share, so no
//! validator is built or kept per tool, and a valid call allocates next to nothing.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::problem::{self, ArgumentProblem, ProblemKind};
use super::values;
use crate::json::{Kind, Node};
use crate::spec::schema::{Object, Rule, SchemaId, Schemas, Types};
use crate::text;
use crate::tool::signature::{Argument, ArgumentKind};

/// At most this many schemas are applied within each other. What lies deeper is refused, so that the stack cannot
/// overflow.
const MAX_DEPTH: usize = 600;
/// One call's arguments may take this much work, in rules applied. What is left over is refused.
const MAX_STEPS: usize = 5_000_000;
/// A pass ends once it has found this many problems, so that they take little memory.
const MAX_PROBLEMS: usize = 500_000;
/// Comparing this many names or choices is about one step, and more are worth a hash table.
const NAMES_PER_STEP: usize = 16;
/// The outcome of a branch that took more steps than this is cached, so that a shared branch costs only once.
const MAX_UNCACHED_STEPS: usize = 64;

/// The state of one pass over a call's arguments.
///
/// Where a method takes `whole`, that is the schema which the one being applied is a part or branch of, or is itself.
pub struct Checker<'s> {
    schemas: &'s Schemas,
    may_repair: bool,
    /// If this is false, no object of the arguments needs a search for second spellings.
    may_have_similar_keys: bool,
    problems: Vec<ArgumentProblem<'s>>,
    /// The branches that are being applied to the current value and to those around it. Meeting one again is a cycle.
    active_branches: Vec<BranchKey>,
    cached_branches: HashMap<BranchKey, Vec<ArgumentProblem<'s>>>,
    steps: usize,
    depth: usize,
    /// The argument that is being checked.
    argument: Option<&'s Argument>,
    /// The index of the node that holds that argument's value.
    argument_node: u32,
}

/// One part or branch of a schema, applied to one value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct BranchKey {
    schema: SchemaId,
    node: u32,
}

/// How far a value is from passing one branch of a union. The earlier fields weigh more.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct BranchDistance {
    /// The value as a whole is not the kind of thing that the branch takes.
    is_other_kind: bool,
    /// A property with one allowed value, which is how a spec says which branch is meant, has another.
    has_other_tag: bool,
    unrepairable_problems: usize,
    all_problems: usize,
}

/// The properties that any part or branch of a schema declares. They are collected when they are first needed.
///
/// APIs merge the parts of a schema, so a property is known if any part knows it.
struct KnownProperties<'s> {
    schemas: &'s Schemas,
    whole: SchemaId,
    by_name: OnceCell<HashMap<&'s str, Vec<SchemaId>>>,
}

impl<'s> Checker<'s> {
    pub fn new(schemas: &'s Schemas, may_repair: bool, may_have_similar_keys: bool) -> Self {
        Self {
            schemas,
            may_repair,
            may_have_similar_keys,
            problems: Vec::new(),
            active_branches: Vec::new(),
            cached_branches: HashMap::new(),
            steps: 0,
            depth: 0,
            argument: None,
            argument_node: 0,
        }
    }

    /// Checks the value that was given for one argument.
    pub fn check_argument(&mut self, argument: &'s Argument, value: Node<'_>) {
        self.argument = Some(argument);
        self.argument_node = value.index();
        let earlier_problems = self.problems.len();
        self.check_value(argument.schema, value);
        if self.is_out_of_steps() {
            self.problems.truncate(earlier_problems);
            self.report(value, ProblemKind::TooLarge);
        }
    }

    /// Returns the problems in document order, each once.
    pub fn finish(mut self) -> Vec<ArgumentProblem<'s>> {
        problem::sort_and_dedup(&mut self.problems);
        self.problems
    }

    /// Records a problem with the value at `node`.
    pub fn report(&mut self, node: Node<'_>, kind: ProblemKind<'s>) {
        self.problems.push(ArgumentProblem { node: node.index(), kind });
        if self.problems.len() > MAX_PROBLEMS {
            self.steps = MAX_STEPS + 1;
        }
    }

    /// Records that a value is not of `types`. It is repairable if it only needs to be decoded or written otherwise.
    pub fn report_wrong_type(&mut self, node: Node<'_>, types: Types) {
        let converts = |node: Node<'_>| values::converts_to(node, types);
        let is_repairable = self.may_repair && (converts(node) || values::decodes_to(node, converts));
        self.report(node, if is_repairable { ProblemKind::Repairable } else { ProblemKind::WrongType(types) });
    }

    pub fn is_out_of_steps(&self) -> bool {
        self.steps > MAX_STEPS
    }

    fn check_value(&mut self, id: SchemaId, node: Node<'_>) {
        if id == SchemaId::ANY || self.is_out_of_steps() {
            return;
        }
        if node.is_null() && self.schemas.parts(&[id]).iter().any(|part| self.schemas[*part].nullable) {
            return;
        }
        self.check_keywords(id, node, id);
    }

    fn check_keywords(&mut self, id: SchemaId, node: Node<'_>, whole: SchemaId) {
        let schema = &self.schemas[id];
        if (schema.nullable && node.is_null()) || self.is_out_of_steps() {
            return;
        }
        if self.depth == MAX_DEPTH {
            self.report(node, ProblemKind::TooDeep);
            return;
        }
        self.depth += 1;
        self.steps += 1;
        for rule in &schema.rules {
            match (rule, node.kind()) {
                (Rule::Type(types), _) if !types.contains(values::type_of(node)) => {
                    if types.contains(Types::STRING) && self.lacks_only_quotes(node, whole) {
                        self.report(node, ProblemKind::Repairable);
                    } else {
                        self.report_wrong_type(node, *types);
                    }
                    break;
                }
                (Rule::Enum(choices), _) => self.check_choice(choices, node),
                (Rule::Limit(bound, limit), _) if !values::is_within(node, *bound, limit) => {
                    self.report(node, ProblemKind::OutOfBounds(*bound, limit));
                }
                (Rule::Pattern(pattern), Kind::String) if pattern.matches(&node.text()) == Some(false) => {
                    self.report(node, ProblemKind::PatternMismatch(&pattern.source));
                }
                (Rule::UniqueItems, Kind::Array) if values::has_duplicates(node) => {
                    self.report(node, ProblemKind::DuplicateItems);
                }
                (Rule::Items { prefix, rest }, Kind::Array) => self.check_items(prefix, *rest, node),
                (Rule::Object(object), Kind::Object) => self.check_object(object, node, whole),
                (Rule::Object(_), Kind::String) => self.check_for_encoded(Kind::Object, node, whole),
                (Rule::Items { .. }, Kind::String) => self.check_for_encoded(Kind::Array, node, whole),
                (Rule::AllOf(parts), _) => self.check_parts(parts, node, whole),
                (Rule::AnyOf(branches), _) => self.check_union(branches, node, whole),
                _ => {}
            }
        }
        self.depth -= 1;
    }

    /// Returns whether a value has only one reading as a string, and no branch of `whole` takes its own type.
    fn lacks_only_quotes(&self, node: Node<'_>, whole: SchemaId) -> bool {
        let is_parameter =
            matches!(self.argument_kind(), Some(ArgumentKind::Parameter | ArgumentKind::NullableParameter));
        let has_one_spelling = values::is_exact_integer(node) || (is_parameter && node.kind() == Kind::Boolean);
        self.may_repair && has_one_spelling && !self.schemas.named_types(whole).intersects(values::type_of(node))
    }

    /// Marks a string for repair if it holds JSON of the kind that the schema implies.
    ///
    /// Many specs leave out `type` beside `properties` or `items`. A listing shows the type that those imply.
    fn check_for_encoded(&mut self, implied: Kind, node: Node<'_>, whole: SchemaId) {
        if self.may_repair
            && values::decodes_to(node, |decoded| decoded.kind() == implied)
            && !self.schemas.named_types(whole).contains(Types::STRING)
        {
            self.report(node, ProblemKind::Repairable);
        }
    }

    fn check_choice(&mut self, choices: &'s [Value], node: Node<'_>) {
        self.steps += choices.len() / NAMES_PER_STEP;
        if values::is_among(node, choices) {
            return;
        }
        let is_repairable = self.may_repair
            && !choices.iter().any(Value::is_string)
            && values::decodes_to(node, |decoded| values::is_among(decoded, choices));
        self.report(node, if is_repairable { ProblemKind::Repairable } else { ProblemKind::NotAChoice(choices) });
    }

    fn check_items(&mut self, prefix: &[SchemaId], rest: SchemaId, array: Node<'_>) {
        for (position, item) in array.items().enumerate() {
            self.check_value(prefix.get(position).copied().unwrap_or(rest), item);
        }
    }

    fn check_object(&mut self, object: &'s Object, node: Node<'_>, whole: SchemaId) {
        let known = KnownProperties { schemas: self.schemas, whole, by_name: OnceCell::new() };
        self.check_members(object, node, &known);
        if self.may_have_similar_keys && !object.properties.is_empty() && values::keys_may_differ_only_in_case(node) {
            self.check_spellings(object, node, &known);
        }
        if !self.argument.is_some_and(Argument::is_patch) {
            self.check_required(object, node, &known);
        }
        self.steps += (object.properties.len() + object.required.len()) / NAMES_PER_STEP + known.collected_count();
    }

    fn check_members(&mut self, object: &'s Object, node: Node<'_>, known: &KnownProperties<'s>) {
        let takes_null = matches!(self.argument_kind(), Some(ArgumentKind::Body { takes_null: true, .. }));
        let mut table: Option<HashMap<_, _>> = None;
        if object.properties.len() > NAMES_PER_STEP && node.entries().nth(4 * NAMES_PER_STEP).is_some() {
            table = Some(object.properties.iter().map(|(name, schema)| (&**name, *schema)).collect());
        }
        for (name, value) in node.members() {
            if self.is_out_of_steps() {
                return;
            }
            if takes_null && value.is_null() {
                continue;
            }
            self.steps += 1 + object.patterns.len();
            let declared = match &table {
                Some(table) => table.get(&*name).copied(),
                None => object.property(&name),
            };
            if let Some(schema) = declared.or_else(|| schema_by_pattern(object, &name)) {
                self.check_value(schema, value);
                continue;
            }
            if object.others == SchemaId::ANY || !known.schemas_of(&name).is_empty() {
                continue;
            }
            if object.others == SchemaId::NOTHING {
                self.report(value, ProblemKind::UnknownProperty(known.whole));
            } else {
                self.check_value(object.others, value);
            }
        }
    }

    /// Reports a second spelling of a declared property. A reader that ignores case, as Go's does, would take its
    /// value in place of the one that was checked.
    fn check_spellings(&mut self, object: &'s Object, node: Node<'_>, known: &KnownProperties<'s>) {
        let fold = |name: &str| name.chars().map(text::fold_case).collect::<String>();
        let mut first_spellings: HashMap<String, Option<Cow<'_, str>>> =
            object.properties.iter().map(|(name, _)| (fold(name), None)).collect();
        self.steps += object.properties.len();
        for (name, value) in node.members() {
            let Some(first_spelling) = first_spellings.get_mut(&fold(&name)) else { continue };
            let Some(first) = first_spelling else {
                *first_spelling = Some(name);
                continue;
            };
            if known.schemas_of(first).is_empty() || known.schemas_of(&name).is_empty() {
                self.report(value, ProblemKind::RespelledProperty);
                return;
            }
        }
    }

    /// Reports each required property that is missing, unless the operator or the API sets it.
    fn check_required(&mut self, object: &'s Object, node: Node<'_>, known: &KnownProperties<'s>) {
        let mut given_keys: Option<HashSet<_>> = None;
        if object.required.len() > NAMES_PER_STEP {
            given_keys = Some(node.members().map(|(key, _)| key).collect());
        }
        for name in &object.required {
            let is_given = match &given_keys {
                Some(keys) => keys.contains(&**name),
                None => node.get(name).is_some(),
            };
            if is_given {
                continue;
            }
            let declared = known.schemas_of(name);
            let has_default = object.property(name).is_some_and(|id| self.schemas[id].has_default);
            if !has_default && !self.is_bound(node, name) && !self.is_read_only(declared) {
                self.report(node, ProblemKind::Missing(name, declared.first().copied().unwrap_or(SchemaId::ANY)));
            }
        }
    }

    fn argument_kind(&self) -> Option<&'s ArgumentKind> {
        Some(&self.argument?.kind)
    }

    fn is_bound(&self, object: Node<'_>, name: &str) -> bool {
        object.index() == self.argument_node && self.argument.is_some_and(|argument| argument.hides(name))
    }

    fn is_read_only(&self, ids: &[SchemaId]) -> bool {
        self.schemas.parts(ids).iter().any(|part| self.schemas[*part].read_only)
    }

    fn check_parts(&mut self, parts: &[SchemaId], node: Node<'_>, whole: SchemaId) {
        for &part in parts {
            let problems = self.try_branch(part, node, whole);
            self.problems.extend(problems);
        }
    }

    /// Passes the value if a branch does. Otherwise it reports the problems that the nearest branch found.
    fn check_union(&mut self, branches: &'s [SchemaId], node: Node<'_>, whole: SchemaId) {
        let mut nearest: Option<Vec<ArgumentProblem<'s>>> = None;
        let distance = |problems: &[ArgumentProblem<'_>]| BranchDistance::new(problems, node);
        for &branch in branches {
            let problems = self.try_branch(branch, node, whole);
            if problems.is_empty() {
                return;
            }
            if nearest.as_ref().is_none_or(|nearest| distance(&problems) < distance(nearest)) {
                nearest = Some(problems);
            }
        }
        match nearest {
            Some(problems) if !distance(&problems).is_other_kind => self.problems.extend(problems),
            _ => self.report(node, ProblemKind::NoBranch(branches)),
        }
    }

    /// Applies one part or branch, and returns its problems without recording them.
    fn try_branch(&mut self, id: SchemaId, node: Node<'_>, whole: SchemaId) -> Vec<ArgumentProblem<'s>> {
        let key = BranchKey { schema: id, node: node.index() };
        if self.is_out_of_steps() || self.is_active(key) {
            return Vec::new();
        }
        if let Some(problems) = self.cached_branches.get(&key) {
            self.steps += 1 + problems.len();
            return problems.clone();
        }
        let earlier_problems = self.problems.len();
        let earlier_steps = self.steps;
        self.active_branches.push(key);
        self.check_keywords(id, node, whole);
        self.active_branches.pop();
        let mut problems = self.problems.split_off(earlier_problems);
        problem::sort_and_dedup(&mut problems);
        if self.steps - earlier_steps > MAX_UNCACHED_STEPS {
            self.cached_branches.insert(key, problems.clone());
        }
        problems
    }

    fn is_active(&self, key: BranchKey) -> bool {
        let mut on_same_value = self.active_branches.iter().rev().take_while(|active| active.node == key.node);
        on_same_value.any(|active| *active == key)
    }
}

impl BranchDistance {
    fn new(problems: &[ArgumentProblem<'_>], value: Node<'_>) -> Self {
        use ProblemKind::{NoBranch, NotAChoice, WrongType};
        let mut of_whole_value = problems.iter().filter(|problem| problem.node == value.index());
        Self {
            is_other_kind: of_whole_value
                .any(|problem| matches!(problem.kind, WrongType(_) | NotAChoice(_) | NoBranch(_))),
            has_other_tag: problems.iter().any(|problem| matches!(problem.kind, NotAChoice([_]))),
            unrepairable_problems: problems.iter().filter(|problem| !problem.is_repairable()).count(),
            all_problems: problems.len(),
        }
    }
}

impl<'s> KnownProperties<'s> {
    /// Returns the schemas that are declared for the property `name`. There are none if it is unknown.
    fn schemas_of(&self, name: &str) -> &[SchemaId] {
        self.by_name.get_or_init(|| self.collect()).get(name).map_or(&[][..], Vec::as_slice)
    }

    /// Returns how many properties have been collected, which counts as work done.
    fn collected_count(&self) -> usize {
        self.by_name.get().map_or(0, HashMap::len)
    }

    fn collect(&self) -> HashMap<&'s str, Vec<SchemaId>> {
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for (name, schema) in self.schemas.properties(self.whole) {
            by_name.entry(name).or_default().push(schema);
        }
        by_name
    }
}

/// Returns the schema of the first pattern that `name` matches. A pattern that cannot be compiled lets anything pass.
fn schema_by_pattern(object: &Object, name: &str) -> Option<SchemaId> {
    for (pattern, schema) in &object.patterns {
        let Some(is_match) = pattern.matches(name) else { return Some(SchemaId::ANY) };
        if is_match {
            return Some(*schema);
        }
    }
    None
}
