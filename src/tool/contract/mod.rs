//! Writes the page that `read_docs` gives for one tool: its arguments, an example call and its result.
//!
//! Unlike a listing, the page leaves nothing out for good. Whatever is not shown can be opened by its path.

mod example;
mod field;
mod field_list;

use std::fmt::Write;

use serde_json::json;

use super::failure::Failure;
use super::model::Tool;
use crate::config::Confirm;
use crate::{field_path, text};
use field::{ContractField, RESULT};
use field_list::MORE_INSIDE;

/// Nested fields are shown level by level for as long as their list has no more lines than this.
const MAX_ARGUMENT_LINES: usize = 80;
const MAX_RESULT_LINES: usize = 40;
const TOOL_DESCRIPTION_BYTES: usize = 4000;
const RESULT_DESCRIPTION_BYTES: usize = 200;
/// A field that was opened by its path is given this much of its description.
const OPENED_DESCRIPTION_BYTES: usize = 100_000;

impl Tool {
    /// Returns the tool's page, or the page of the one field at `path`, such as `body.address`.
    ///
    /// `name` is the one that the caller knows the tool by. `backend_section` is what the tool's backend adds.
    pub fn contract(&self, name: &str, path: Option<&str>, backend_section: &str) -> Result<String, Failure> {
        let mut page = format!("# {name}\n\n");
        match path {
            Some(path) => write_one_field(&mut page, self, path)?,
            None => write_whole_tool(&mut page, self, name, backend_section),
        }
        Ok(page)
    }
}

fn write_whole_tool(page: &mut String, tool: &Tool, name: &str, backend_section: &str) {
    let description = text::abridge(&tool.shown_description(), TOOL_DESCRIPTION_BYTES);
    let risk = format!("{:?}", tool.risk).to_lowercase();
    let scopes = tool.access_rule.scopes.join(", ");
    _ = writeln!(page, "{description}\n\n{}\nRisk: {risk}\nScopes: {scopes}", tool.route);

    page.push_str("\n## Arguments\n\n");
    let arguments = argument_fields(tool);
    field_list::write(page, &arguments, MAX_ARGUMENT_LINES);

    page.push_str("\n## Example call\n\n");
    let mut call = json!({"operation": name, "arguments": example::arguments(&arguments)});
    if tool.confirm == Confirm::Argument {
        call["confirm"] = true.into();
    }
    _ = writeln!(page, "Of execute; a listed tool takes `arguments` alone.\n\n{call}");

    page.push_str("\n## Result\n\n");
    match result_field(tool) {
        Some(result) => {
            _ = writeln!(page, "{}", field_list::describe(&result, RESULT_DESCRIPTION_BYTES));
            field_list::write(page, &result.children(), MAX_RESULT_LINES);
        }
        None => page.push_str("The spec does not describe it.\n"),
    }

    page.push_str(backend_section);
    if page.contains(MORE_INSIDE) {
        page.push_str(
            "\nA field marked […] has more inside: open it with `path`, such as \"body.name\" or \"result.name\".\n",
        );
    }
}

fn write_one_field(page: &mut String, tool: &Tool, path: &str) -> Result<(), Failure> {
    let arguments = argument_fields(tool);
    let is_in_result =
        field_path::first_step(path) == RESULT && arguments.iter().all(|argument| argument.name != RESULT);
    let roots = if is_in_result { Vec::from_iter(result_field(tool)) } else { arguments };
    let path = field_path::to_dotted(path);
    let field = match field::find(roots.clone(), &path) {
        Ok(field) => field,
        // Models often leave out `body.`.
        Err(failure) => field::find(roots, &format!("body.{path}")).map_err(|_| failure)?,
    };
    _ = writeln!(page, "{path}: {}\n", field_list::describe(&field, OPENED_DESCRIPTION_BYTES));
    field_list::write(page, &field.children(), MAX_ARGUMENT_LINES);
    Ok(())
}

fn argument_fields(tool: &Tool) -> Vec<ContractField<'_>> {
    let listed = tool.signature.arguments.iter().filter(|argument| argument.is_listed());
    listed.map(|argument| ContractField::of_argument(argument, &tool.schemas)).collect()
}

fn result_field(tool: &Tool) -> Option<ContractField<'_>> {
    Some(ContractField::of_result(tool.returns?, &tool.schemas))
}
