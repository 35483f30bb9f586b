//! One tool's whole contract as an outline, for `read_docs`. Unlike a listing it folds nothing
//! away for good: whatever is not shown can be opened by its path.

use std::fmt::Write;

use indexmap::{IndexMap, IndexSet};
use serde_json::{Value, json};

use super::failure::{Failure, Issue};
use super::model::Tool;
use super::signature::{Argument, Role};
use crate::config::Confirm;
use crate::diagnostic::nearest;
use crate::field_path::{self, KeyMatch};
use crate::spec::schema::{Rule, Schema, SchemaId, Schemas, Types};
use crate::text;

/// Nested fields are shown level by level for as long as the outline stays this short.
const ARGUMENT_LINES: usize = 80;
const RESULT_LINES: usize = 40;
const MAX_LEVELS: usize = 6;
/// Bytes of description for a field at each level, and for one that was opened by its path.
const PROSE: [usize; 3] = [600, 240, 120];
const OPENED_PROSE: usize = 100_000;
const MORE_INSIDE: &str = " […]";

/// A named place in the arguments or the result.
#[derive(Clone)]
struct Field<'a> {
    name: &'a str,
    schemas: Vec<SchemaId>,
    description: &'a str,
    required: bool,
    /// Set at the top of an argument, which may hide some of its fields.
    argument: Option<&'a Argument>,
}

struct Outline<'a> {
    schemas: &'a Schemas,
    /// Arguments get prose and leave out read-only fields. Results get neither treatment.
    is_input: bool,
}

impl Tool {
    /// `name` is the one that the caller knows the tool by. `path` opens one part, such as `body.address`.
    /// `backend_section` is what the tool's backend adds to the page.
    pub fn contract(&self, name: &str, path: Option<&str>, backend_section: &str) -> Result<String, Failure> {
        let schemas = &*self.schemas;
        let (input, output) = (Outline { schemas, is_input: true }, Outline { schemas, is_input: false });
        let arguments: Vec<_> = self
            .signature
            .arguments
            .iter()
            .filter(|argument| argument.role != Role::Skip)
            .map(Field::of_argument)
            .collect();
        let result = self.returns.map(|id| Field {
            name: "result",
            schemas: vec![id],
            description: "",
            required: false,
            argument: None,
        });
        let mut out = format!("# {name}\n\n");
        if let Some(path) = path {
            let is_result =
                field_path::first_step(path) == "result" && arguments.iter().all(|argument| argument.name != "result");
            let (outline, roots) = if is_result { (output, result.into_iter().collect()) } else { (input, arguments) };
            let path = field_path::to_dotted(path);
            // Models often leave out `body.`.
            let in_body = |failure| outline.find(roots.clone(), &format!("body.{path}")).map_err(|_| failure);
            let field = outline.find(roots.clone(), &path).or_else(in_body)?;
            _ = writeln!(out, "{path}: {}\n", outline.line(&field, OPENED_PROSE));
            outline.write(&mut out, &outline.children(&field), ARGUMENT_LINES);
            return Ok(out);
        }
        let (risk, scopes) = (format!("{:?}", self.risk).to_lowercase(), self.access_rule.scopes.join(", "));
        _ = writeln!(
            out,
            "{}\n\n{}\nRisk: {risk}\nScopes: {scopes}\n\n## Arguments\n",
            text::abridge(&self.shown_description(), 4000),
            self.route
        );
        input.write(&mut out, &arguments, ARGUMENT_LINES);
        let mut example = json!({"operation": name, "arguments": input.example_object(&arguments, 0)});
        if self.confirm == Confirm::Argument {
            example["confirm"] = true.into();
        }
        _ = writeln!(
            out,
            "\n## Example call\n\nOf execute; a listed tool takes `arguments` alone.\n\n{example}\n\n## Result\n"
        );
        match result {
            Some(result) => {
                _ = writeln!(out, "{}", output.line(&result, 200));
                output.write(&mut out, &output.children(&result), RESULT_LINES);
            }
            None => out.push_str("The spec does not describe it.\n"),
        }
        out.push_str(backend_section);
        if out.contains(MORE_INSIDE) {
            out.push_str("\nA field marked […] has more inside: open it with `path`, such as \"body.name\" or \"result.name\".\n");
        }
        Ok(out)
    }
}

impl<'a> Field<'a> {
    fn of_argument(argument: &'a Argument) -> Self {
        Self {
            name: &argument.name,
            schemas: vec![argument.schema],
            description: &argument.description,
            required: argument.required,
            argument: Some(argument),
        }
    }
}

impl<'a> Outline<'a> {
    fn find(&self, mut fields: Vec<Field<'a>>, mut path: &str) -> Result<Field<'a>, Failure> {
        loop {
            let rest_below = |field: &Field<'_>| field_path::match_key(path, field.name);
            let Some((n, rest)) = fields.iter().enumerate().find_map(|(n, field)| Some((n, rest_below(field)?))) else {
                let names: Vec<_> = fields.iter().map(|field| field.name).collect();
                let suggestion = nearest(field_path::first_step(path), names.iter().copied())
                    .map(|name| format!("Did you mean `{name}`?"));
                let expected = format!("one of: {}", text::shorten(&names.join(", "), 1000));
                return Err(Issue {
                    suggestion,
                    ..Issue::new("path", format!("`{}` is not there", text::shorten(path, 100)), expected)
                }
                .into());
            };
            let field = fields.swap_remove(n);
            let KeyMatch::Prefix { rest } = rest else { return Ok(field) };
            (fields, path) = (self.children(&field), rest);
        }
    }

    fn all(&self, ids: &[SchemaId]) -> impl Iterator<Item = &'a Schema> + use<'a> {
        let schemas = self.schemas;
        ids.iter().flat_map(|id| schemas.parts_and_branches(*id)).collect::<Vec<_>>().into_iter()
    }

    fn items(&self, ids: &[SchemaId]) -> Vec<SchemaId> {
        self.all(ids)
            .flat_map(|schema| &schema.rules)
            .filter_map(|rule| if let Rule::Items { rest, .. } = rule { Some(*rest) } else { None })
            .collect()
    }

    /// The properties of the field, or of its items.
    fn children(&self, field: &Field<'a>) -> Vec<Field<'a>> {
        let items = self.items(&field.schemas);
        let holders = [&field.schemas[..], &items, &self.items(&items)].concat();
        let mut declared = IndexMap::<&str, Vec<SchemaId>>::new();
        for (name, id) in holders.iter().flat_map(|id| self.schemas.properties(*id)) {
            declared.entry(name).or_default().push(id);
        }
        let always: Vec<_> = self
            .schemas
            .parts(&holders)
            .into_iter()
            .filter_map(|id| self.schemas[id].object())
            .flat_map(|object| &object.required)
            .collect();
        let is_shown = |(name, ids): &(&str, Vec<SchemaId>)| {
            let is_read_only = self.is_input && self.all(ids).any(|schema| schema.read_only);
            !is_read_only && !field.argument.is_some_and(|argument| argument.hides(name))
        };
        let child = |(name, schemas): (&'a str, _)| Field {
            name,
            schemas,
            description: "",
            required: always.iter().any(|required| ***required == *name),
            argument: None,
        };
        declared.into_iter().filter(is_shown).map(child).collect()
    }

    fn write(&self, out: &mut String, fields: &[Field<'a>], max_lines: usize) {
        let (mut levels, mut lines, mut level) =
            (1, fields.len(), fields.iter().flat_map(|field| self.children(field)).collect::<Vec<_>>());
        // The fields of a body are what an agent came for, however many they are.
        while !level.is_empty()
            && levels < MAX_LEVELS
            && (lines + level.len() <= max_lines
                || (levels == 1 && fields.iter().any(|field| field.argument.is_some())))
        {
            (levels, lines) = (levels + 1, lines + level.len());
            level = level.iter().flat_map(|field| self.children(field)).take(max_lines + 1).collect();
        }
        self.write_level(out, fields, 0, levels);
    }

    fn write_level(&self, out: &mut String, fields: &[Field<'a>], level: usize, levels: usize) {
        for field in fields {
            let children = self.children(field);
            let is_closed = level + 1 == levels && !children.is_empty();
            let prose = if self.is_input { PROSE[level.min(PROSE.len() - 1)] } else { 0 };
            _ = writeln!(
                out,
                "{}- {}{}: {}",
                "  ".repeat(level),
                field.name,
                if is_closed { MORE_INSIDE } else { "" },
                self.line(field, prose)
            );
            if !is_closed {
                self.write_level(out, &children, level + 1, levels);
            }
        }
    }

    fn types(&self, ids: &[SchemaId]) -> Types {
        let named: Types = ids.iter().map(|id| self.schemas.named_types(*id)).collect();
        if named.is_empty() && self.all(ids).any(|schema| schema.object().is_some()) { Types::OBJECT } else { named }
    }

    /// Whether only listed values pass. Beside an open branch, an `enum` only adds special values.
    fn is_enumerated(&self, id: SchemaId, depth: usize) -> bool {
        let inner = |id: &SchemaId| depth < MAX_LEVELS && self.is_enumerated(*id, depth + 1);
        self.schemas[id].rules.iter().any(|rule| match rule {
            Rule::Enum(_) => true,
            Rule::Type(types) => *types == Types::NULL,
            Rule::Items { rest, .. } => inner(rest),
            Rule::AllOf(parts) => parts.iter().any(inner),
            Rule::AnyOf(branches) => branches.iter().all(inner),
            _ => false,
        })
    }

    /// The field's type, constraints and up to `prose` bytes of its description.
    fn line(&self, field: &Field<'a>, prose: usize) -> String {
        let items = self.items(&field.schemas);
        let names = |types: Types| {
            if types.is_empty() {
                "any".into()
            } else {
                types.each().map(|(name, _)| name).collect::<Vec<_>>().join(" or ")
            }
        };
        let mut facts = vec![
            names(self.types(&field.schemas)).replace("array", &format!("array of {}", names(self.types(&items)))),
        ];
        facts.extend((field.required && self.is_input).then(|| "required".into()));
        let mut choices = IndexSet::new();
        for schema in self.all(&[&field.schemas[..], &items].concat()).filter(|_| prose > 0) {
            facts.extend(
                schema.binary.then(|| "bytes as base64, or a data: URL with `;name=` for a file's name".into()),
            );
            facts.extend((schema.nullable && !facts[0].contains("null")).then(|| "may be null".into()));
            for rule in &schema.rules {
                match rule {
                    Rule::Enum(values) => choices.extend(values.iter().map(Value::to_string)),
                    Rule::Bound(bound, limit) => facts.push(format!("{} {limit}", bound.keyword())),
                    Rule::Pattern(pattern) => facts.push(format!("matches {}", text::shorten(&pattern.source, 200))),
                    Rule::Note(keyword @ ("format" | "default"), value) => {
                        facts.push(format!("{keyword} {}", text::shorten(&value.to_string(), 100)))
                    }
                    _ => {}
                }
            }
        }
        facts.dedup();
        facts.truncate(12);
        if !choices.is_empty() {
            let is_closed = field.schemas.iter().all(|id| self.is_enumerated(*id, 0));
            let choices = choices.into_iter().collect::<Vec<_>>().join(", ");
            let lead = if is_closed { "one of" } else { "also takes" };
            facts.push(format!("{lead} {}", text::shorten(&choices, prose.max(400))));
        }
        let described = std::iter::once(field.description)
            .chain(self.all(&field.schemas).map(|schema| &*schema.description))
            .find(|text| !text.is_empty());
        let description = text::abridge(described.unwrap_or_default(), prose).replace('\n', " ");
        if description.is_empty() { facts.join(", ") } else { format!("{}. {description}", facts.join(", ")) }
    }

    /// With the required fields, and a body even if it is optional.
    fn example_object(&self, fields: &[Field<'a>], depth: usize) -> Value {
        let is_wanted = |field: &&Field<'_>| {
            field.required || field.argument.is_some_and(|argument| matches!(argument.role, Role::Body { .. }))
        };
        let wanted = fields.iter().filter(is_wanted).take([60, 30, 8, 4, 0][depth.min(4)]);
        wanted.map(|field| (field.name, self.example(field, depth))).collect()
    }

    fn example(&self, field: &Field<'a>, depth: usize) -> Value {
        let stated = self.all(&field.schemas).flat_map(|schema| &schema.rules).find_map(|rule| match rule {
            Rule::Enum(choices) => choices.iter().find(|choice| !choice.is_null() && **choice != "").cloned(),
            Rule::Note("example" | "default", value) if !value.is_object() => Some((**value).clone()),
            _ => None,
        });
        stated.unwrap_or_else(|| match self.types(&field.schemas).each().next().map(|(name, _)| name) {
            Some("object") => self.example_object(&self.children(field), depth + 1),
            Some("array") if depth < 4 => {
                json!([self.example(&Field { schemas: self.items(&field.schemas), ..*field }, depth + 1)])
            }
            Some("array") => json!([]),
            Some("number" | "integer") => 1.into(),
            Some("boolean") => true.into(),
            _ => format!("<{}>", field.name).into(),
        })
    }
}
