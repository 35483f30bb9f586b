//! Refuses a path of `remove` that cannot be meant as it is written, because it would hide nothing in silence.

use std::collections::HashSet;

use super::hidden::{last_key, readings};
use crate::diagnostic::{Code, Diagnostic};
use crate::field_path::{self, ANY_DEPTH, WILDCARD};
use crate::spec::schema::{Rule, SchemaId, Schemas, Types};

/// Other languages of paths select, filter or list with these, and a dotted path would take them for part of a key.
const FOREIGN_CHARACTERS: [char; 13] = ['[', ']', '{', '}', '(', ')', '?', ',', '|', '"', '\'', '\\', '`'];

/// Why a text is not a path.
#[derive(Debug, thiserror::Error)]
enum SpellingError {
    #[error("it has an empty step")]
    EmptyStep,
    #[error("a step starts or ends with white space")]
    StraySpace,
    #[error("`{0}` has no meaning in a dotted path")]
    Foreign(char),
    #[error("`*` must be a whole step, and `**.` can only lead a path")]
    MisplacedWildcard,
}

/// The results that one list of paths applies to.
pub struct DescribedResults<'a> {
    pub schemas: &'a Schemas,
    pub roots: Vec<SchemaId>,
    /// The spec does not describe the result of some read, which may have any field.
    pub has_undescribed: bool,
    pub is_selective: bool,
}

impl DescribedResults<'_> {
    /// Checks one path of `remove`.
    pub fn check(&self, written: &str) -> Result<(), Diagnostic> {
        if let Err(error) = check_spelling(written) {
            let finding = Code::BadValue.says(format!("`{written}` in `remove` is not a path: {error}"));
            return Err(finding.remedy("join keys with dots, as in `items.email`; `**.email` is that key at any depth"));
        }
        let paths = readings(written, self.is_selective);
        if self.has_undescribed || paths.iter().any(|path| self.may_have(path)) {
            return Ok(());
        }
        // Specs leave fields out, so only a field that the spec has in another place shows a mistake.
        let Some(key) = self.declared_key_like(last_key(&paths[0])) else { return Ok(()) };
        let message = format!("`{written}` in `remove` matches no field of a result, and `{key}` is shown elsewhere");
        let remedy = format!("give its whole path from the root of the result, or write `{ANY_DEPTH}{key}`");
        Err(Code::BadValue.says(message).remedy(remedy))
    }

    fn may_have(&self, path: &str) -> bool {
        let mut places = Vec::new();
        match path.strip_prefix(ANY_DEPTH) {
            None => places.extend(self.roots.iter().map(|root| (*root, path))),
            Some(rest) => {
                for id in self.all_schemas() {
                    places.extend(self.steps_into_members(id, rest));
                }
            }
        }
        let mut seen = HashSet::new();
        while let Some((id, rest)) = places.pop() {
            if rest.is_empty() || self.is_free_form(id) {
                return true;
            }
            if seen.insert((id, rest)) {
                places.extend(self.steps_into_members(id, rest));
                places.extend(self.steps_into_parts(id, rest));
            }
        }
        false
    }

    /// Returns the members that the path leads into, each with what is left of it.
    fn steps_into_members<'p>(&self, id: SchemaId, path: &'p str) -> Vec<(SchemaId, &'p str)> {
        let mut places = Vec::new();
        let Some(object) = self.schemas[id].object() else { return places };
        for (key, schema) in &object.properties {
            for rest in field_path::all_below_any_spelling(&[path], key) {
                places.push((*schema, rest));
            }
        }
        places
    }

    /// Returns the parts, the items and the values of a map, each with what is left of the path there.
    fn steps_into_parts<'p>(&self, id: SchemaId, path: &'p str) -> Vec<(SchemaId, &'p str)> {
        let (step, after_step) = path.split_once('.').unwrap_or((path, ""));
        let mut places = Vec::new();
        for rule in &self.schemas[id].rules {
            match rule {
                Rule::AllOf(parts) | Rule::AnyOf(parts) => places.extend(parts.iter().map(|part| (*part, path))),
                Rule::Items { prefix, rest } => {
                    for item in prefix.iter().chain([rest]) {
                        places.push((*item, path));
                        if step == WILDCARD || step.parse::<usize>().is_ok() {
                            places.push((*item, after_step));
                        }
                    }
                }
                Rule::Object(object) => {
                    places.extend(object.patterns.iter().map(|(_, schema)| (*schema, after_step)));
                    if object.others != SchemaId::ANY && object.others != SchemaId::NOTHING {
                        places.push((object.others, after_step));
                    }
                }
                _ => {}
            }
        }
        places
    }

    /// Returns whether the value may be an object of which the schema says nothing.
    fn is_free_form(&self, id: SchemaId) -> bool {
        self.schemas[id].rules.iter().all(|rule| match rule {
            Rule::Type(types) => types.contains(Types::OBJECT),
            Rule::Object(object) => object.properties.is_empty() && object.others == SchemaId::ANY,
            Rule::AllOf(_) | Rule::AnyOf(_) | Rule::Items { .. } | Rule::Enum(_) => false,
            _ => true,
        })
    }

    /// Returns a key that some result has at any depth, and that is `key` in some spelling.
    fn declared_key_like(&self, key: &str) -> Option<&str> {
        let objects = self.all_schemas().into_iter().filter_map(|id| self.schemas[id].object());
        let mut declared = objects.flat_map(|object| &object.properties).map(|(name, _)| &**name);
        declared.find(|name| field_path::is_same_name(name, key))
    }

    /// Returns the schemas of the results and of all that they hold.
    fn all_schemas(&self) -> Vec<SchemaId> {
        let mut found = Vec::new();
        let mut seen = HashSet::new();
        let mut waiting = self.roots.clone();
        while let Some(id) = waiting.pop() {
            if seen.insert(id) {
                found.push(id);
                waiting.extend(self.steps_into_members(id, WILDCARD).into_iter().map(|(inner, _)| inner));
                waiting.extend(self.steps_into_parts(id, WILDCARD).into_iter().map(|(inner, _)| inner));
            }
        }
        found
    }
}

fn check_spelling(written: &str) -> Result<(), SpellingError> {
    // JSONPath's `$..email` would lose its dots, and so its meaning.
    if written.contains("..") {
        return Err(SpellingError::EmptyStep);
    }
    let path = field_path::to_dotted(written);
    if let Some(foreign) = path.chars().find(|character| FOREIGN_CHARACTERS.contains(character)) {
        return Err(SpellingError::Foreign(foreign));
    }
    if path.starts_with('/') || path.starts_with("#/") {
        return Err(SpellingError::Foreign('/'));
    }
    for step in field_path::steps(path.strip_prefix(ANY_DEPTH).unwrap_or(&path)) {
        match step {
            "" => return Err(SpellingError::EmptyStep),
            "$" => return Err(SpellingError::Foreign('$')),
            "@" => return Err(SpellingError::Foreign('@')),
            _ if step.trim() != step => return Err(SpellingError::StraySpace),
            _ if step.contains('*') && step != WILDCARD => return Err(SpellingError::MisplacedWildcard),
            _ => {}
        }
    }
    Ok(())
}
