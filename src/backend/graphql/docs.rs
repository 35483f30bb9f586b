//! What `read_docs` says of a GraphQL tool's selection, and of the named types that it leads to.

use std::collections::HashSet;
use std::fmt::Write;

use super::barred::BarredTypes;
use super::plan::GraphqlPlan;
use crate::spec::graphql::{Field, TypeId, TypeKind};
use crate::spec::schema::{Rule, Schemas};
use crate::text;

/// Returns the section of a tool's page that shows what it selects by default.
pub fn selection_section(plan: &GraphqlPlan) -> Option<String> {
    if !plan.is_selective() {
        return None;
    }
    let root = plan.root_field()?;
    let selection = plan.default_selection(root).as_ref().ok()?;
    Some(format!(
        "\n## Selection\n\nUnless `fields` gives other paths into the result, this is selected:{}\n\n\
         Each named type is a page of these docs, starting with \"{}\".\n",
        text::shorten(&selection.text, 2000),
        plan.view.graph.name(root.returns),
    ))
}

/// Returns the page of a type, if the tool's arguments or its result can hold that type.
pub fn type_page(plan: &GraphqlPlan, name: &str, schemas: &Schemas) -> Option<String> {
    let graph = &plan.view.graph;
    let id = graph.find(name)?;
    // A named operation has no selection to make, and so leads only to the types of its variables.
    let none_barred = BarredTypes::default();
    let barred = plan.root_field().map_or(&none_barred, |root| root.barriers.for_anyone(graph));
    if !is_reachable(plan, barred, id) {
        return None;
    }
    let named = &graph[id];
    let schema = &schemas[named.schema];
    let mut page =
        format!("# {name}\n\n{}. {}\n\n", describe_kind(named.kind), text::abridge(&schema.description, 2000));
    for field in &named.fields {
        if graph.is_selectable(field) && !plan.pins.holds(id, field) {
            write_field(&mut page, field);
        }
    }
    let mut choices = Vec::new();
    for rule in &schema.rules {
        if let Rule::Enum(values) = rule {
            choices.extend(values.iter().filter_map(serde_json::Value::as_str));
        }
    }
    choices.extend(barred.open_members(graph, id).map(|member| graph.name(member)));
    if !choices.is_empty() {
        _ = writeln!(page, "\nIt is one of: {}", choices.join(", "));
    }
    Some(page)
}

fn describe_kind(kind: TypeKind) -> &'static str {
    match kind {
        TypeKind::Scalar => "A scalar",
        TypeKind::Enum => "An enum",
        TypeKind::Object => "An object",
        TypeKind::Interface => "An interface",
        TypeKind::Union => "A union",
        TypeKind::Input => "An input object",
        TypeKind::OneOf => "An input object that takes exactly one of its fields",
    }
}

fn write_field(page: &mut String, field: &Field) {
    _ = write!(page, "- {}: {}", field.name, field.type_text);
    if let Some(default) = &field.default {
        _ = write!(page, " = {default}");
    }
    if field.is_deprecated {
        page.push_str(" (deprecated)");
    }
    let description = text::abridge(&field.description, 240).replace('\n', " ");
    if !description.is_empty() {
        _ = write!(page, ". {description}");
    }
    page.push('\n');
}

/// Returns whether fields lead to `goal` from one of the tool's variables or from its result.
fn is_reachable(plan: &GraphqlPlan, barred: &BarredTypes, goal: TypeId) -> bool {
    let graph = &plan.view.graph;
    let mut waiting: Vec<_> = plan.variables.iter().map(|variable| variable.field.type_id).collect();
    if let Some(root) = plan.root_field() {
        waiting.push(root.returns);
    }
    let mut seen = HashSet::new();
    while let Some(id) = waiting.pop() {
        if id == goal {
            return true;
        }
        let is_open = |field: &&Field| graph.is_selectable(field) && barred.allows(graph, id, field);
        let of_fields = graph[id].fields.iter().filter(is_open).map(|field| field.type_id);
        for next in of_fields.chain(barred.open_members(graph, id)) {
            if seen.insert(next) {
                waiting.push(next);
            }
        }
    }
    false
}
