//! Searches the schemas of an API for fields of one kind, at any depth up to a limit.
//!
//! What is learnt of an object is kept, so operations that share schemas share the work. The limit on depth ends every
//! cycle.

use std::collections::HashSet;
use std::rc::Rc;

use foldhash::HashMap;

use super::terms::{Term, TermCache};
use crate::field_path::{self, WILDCARD};
use crate::spec::schema::{Rule, Schema, SchemaId, Schemas, Types};

/// A search takes this path for the field itself, and not for something within it.
pub const ITSELF: &str = "";

/// Judges a field by its name and schema. It returns what is wanted: [`ITSELF`], names within the field, or nothing.
pub type Matcher = for<'s> fn(&[Term], SchemaId, &'s Schemas) -> Vec<&'s str>;

/// The way in which the searched values travel.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Input,
    Result,
}

pub struct FieldSearch<'s> {
    schemas: &'s Schemas,
    direction: Direction,
    matcher: Matcher,
    max_depth: usize,
    terms: TermCache,
    objects: HashMap<SchemaId, Rc<ObjectFields<'s>>>,
    answers: HashMap<Question, Option<String>>,
}

/// The answer for a schema depends on the depth that is left, and on the paths that are hidden below it.
#[derive(PartialEq, Eq, Hash)]
struct Question {
    subject: Subject,
    depth: usize,
    hidden: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Subject {
    /// All that a value may be, with its parts, branches and items.
    Value(SchemaId),
    /// Only the fields that this schema itself declares.
    Object(SchemaId),
}

/// What a search needs of one object's fields.
#[derive(Default)]
struct ObjectFields<'s> {
    /// Each wanted field is given with what is wanted within it.
    matches: Vec<(&'s str, &'s str)>,
    /// These are the fields that may hold further objects.
    containers: Vec<(&'s str, SchemaId)>,
}

impl<'s> FieldSearch<'s> {
    pub fn new(schemas: &'s Schemas, direction: Direction, matcher: Matcher, max_depth: usize) -> Self {
        Self {
            schemas,
            direction,
            matcher,
            max_depth,
            terms: TermCache::default(),
            objects: HashMap::default(),
            answers: HashMap::default(),
        }
    }

    /// Returns the dotted path of a wanted field in a value, unless `hidden` names it. A whole body or result has an
    /// empty `name`.
    pub fn find(&mut self, name: &str, id: SchemaId, hidden: &[&str]) -> Option<String> {
        let hidden = if name.is_empty() { hidden.to_vec() } else { hidden_below(hidden, name)? };
        for inner in (self.matcher)(&self.terms.of(name), id, self.schemas) {
            if hidden_below(&hidden, inner).is_some() {
                return Some(join(name, inner));
            }
        }
        let content = innermost(id, self.schemas);
        if !is_container(&self.schemas[content]) {
            return None;
        }
        let inner = self.answer(Subject::Value(content), self.max_depth, &hidden)?;
        Some(join(name, &inner))
    }

    fn answer(&mut self, subject: Subject, depth: usize, hidden: &[&str]) -> Option<String> {
        let question = Question { subject, depth, hidden: hidden.iter().map(ToString::to_string).collect() };
        if let Some(known) = self.answers.get(&question) {
            return known.clone();
        }
        let answer = match subject {
            Subject::Object(id) => self.in_object(id, depth, hidden),
            Subject::Value(id) => {
                self.objects_in(id).into_iter().find_map(|object| self.answer(Subject::Object(object), depth, hidden))
            }
        };
        self.answers.insert(question, answer.clone());
        answer
    }

    fn in_object(&mut self, id: SchemaId, depth: usize, hidden: &[&str]) -> Option<String> {
        let fields = self.fields_of(id);
        for (name, inner) in &fields.matches {
            if let Some(below) = hidden_below(hidden, name)
                && hidden_below(&below, inner).is_some()
            {
                return Some(join(name, inner));
            }
        }
        if depth == 1 {
            return None;
        }
        for (name, schema) in &fields.containers {
            if let Some(below) = hidden_below(hidden, name)
                && let Some(inner) = self.answer(Subject::Value(*schema), depth - 1, &below)
            {
                return Some(join(name, &inner));
            }
        }
        None
    }

    fn fields_of(&mut self, id: SchemaId) -> Rc<ObjectFields<'s>> {
        if let Some(known) = self.objects.get(&id) {
            return known.clone();
        }
        let schemas = self.schemas;
        let mut fields = ObjectFields::default();
        if let Some(object) = schemas[id].object() {
            let declared = object.properties.iter().map(|(name, schema)| (&**name, *schema));
            let by_pattern = object.patterns.iter().map(|(_, schema)| (WILDCARD, *schema));
            for (name, schema) in declared.chain(by_pattern).chain([(WILDCARD, object.others)]) {
                let wanted = (self.matcher)(&self.terms.of(name), schema, schemas);
                let content = innermost(schema, schemas);
                let is_container = is_container(&schemas[content]);
                if (wanted.is_empty() && !is_container) || self.never_travels(schema) || self.never_travels(content) {
                    continue;
                }
                fields.matches.extend(wanted.into_iter().map(|inner| (name, inner)));
                if is_container {
                    fields.containers.push((name, content));
                }
            }
        }
        self.objects.entry(id).insert_entry(Rc::new(fields)).get().clone()
    }

    /// Returns whether the spec says that the value goes only the other way.
    fn never_travels(&self, id: SchemaId) -> bool {
        self.schemas.parts(&[id]).into_iter().any(|part| match self.direction {
            Direction::Input => self.schemas[part].read_only,
            Direction::Result => self.schemas[part].write_only,
        })
    }

    /// Returns the objects that a value may be or list, through parts, branches and items.
    fn objects_in(&self, id: SchemaId) -> Vec<SchemaId> {
        let mut objects = Vec::new();
        let mut seen = HashSet::new();
        let mut pending = vec![id];
        while let Some(id) = pending.pop() {
            let is_only_id = self.direction == Direction::Result && reference_branches(id, self.schemas).is_some();
            let mut inner = Vec::<SchemaId>::new();
            for rule in &self.schemas[id].rules {
                match rule {
                    Rule::Object(_) => objects.push(id),
                    Rule::AllOf(parts) => inner.extend(parts),
                    Rule::AnyOf(branches) if !is_only_id => inner.extend(branches),
                    Rule::Items { prefix, rest } => inner.extend(prefix.iter().chain([rest])),
                    _ => {}
                }
            }
            pending.extend(inner.into_iter().filter(|inner| seen.insert(*inner)));
        }
        objects
    }
}

/// Returns the branches of a value that is either an id or the resource that has this id. Such a field leads to every
/// other resource of its API, and a result has only the id unless more is asked for.
pub fn reference_branches(id: SchemaId, schemas: &Schemas) -> Option<&[SchemaId]> {
    if !schemas[id].name.is_empty() {
        return None;
    }
    let is_resource =
        |branch: &SchemaId| schemas[*branch].object().is_some_and(|object| object.property("id").is_some());
    for rule in &schemas[id].rules {
        if let Rule::AnyOf(branches) = rule
            && branches.iter().any(|branch| is_string(&schemas[*branch]))
            && branches.iter().any(is_resource)
        {
            return Some(branches);
        }
    }
    None
}

/// Returns the schema that a value comes down to, without the lists, references and unions with null around it.
pub fn innermost(mut id: SchemaId, schemas: &Schemas) -> SchemaId {
    /// Such wrappers can form a cycle, so no more than this many are taken off.
    const MAX_WRAPPERS: usize = 8;
    let is_null = |id: SchemaId| matches!(*schemas[id].rules, [Rule::Type(types)] if types == Types::NULL);
    for _ in 0..MAX_WRAPPERS {
        let mut rules = schemas[id].rules.iter().filter(|rule| leads_to_other_schemas(rule));
        id = match (rules.next(), rules.next()) {
            (Some(Rule::AllOf(parts)), None) if parts.len() == 1 => parts[0],
            (Some(Rule::AnyOf(branches)), None) if branches.len() == 2 && is_null(branches[1]) => branches[0],
            (Some(Rule::Items { prefix, rest }), None) if prefix.is_empty() => *rest,
            _ => break,
        };
    }
    id
}

fn is_string(schema: &Schema) -> bool {
    schema.rules.iter().any(|rule| matches!(rule, Rule::Type(types) if *types == Types::STRING))
}

fn is_container(schema: &Schema) -> bool {
    schema.rules.iter().any(leads_to_other_schemas)
}

fn leads_to_other_schemas(rule: &Rule) -> bool {
    matches!(rule, Rule::Object(_) | Rule::AllOf(_) | Rule::AnyOf(_) | Rule::Items { .. })
}

/// Returns what is left of the hidden paths below a field, or `None` if they hide all of it.
fn hidden_below<'p>(hidden: &[&'p str], name: &str) -> Option<Vec<&'p str>> {
    if name == ITSELF {
        return Some(hidden.to_vec());
    }
    let below = field_path::all_below(hidden, name);
    if below.contains(&"") { None } else { Some(below) }
}

fn join(outer: &str, inner: &str) -> String {
    if outer.is_empty() || inner.is_empty() { format!("{outer}{inner}") } else { format!("{outer}.{inner}") }
}
