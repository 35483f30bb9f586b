//! Repair, then validate: the arguments that a model sent, made into those that a request is built from.

mod check;
mod explain;

use std::sync::LazyLock;

use super::Failure;
use super::signature::{Role, Signature};
use crate::json::{self, Kind, Node, Tree};
use crate::spec::schema::{Schemas, Types};
use check::{Checker, Finding, What};

/// Text inside text is decoded this many times over.
const MAX_REPAIR_ROUNDS: usize = 8;

/// Calls `then` with the repaired arguments, and the value of each of the signature's arguments, if all are in order.
pub fn with_checked<T>(
    signature: &Signature,
    schemas: &Schemas,
    arguments: Option<Node<'_>>,
    then: impl FnOnce(Node<'_>, &[Option<Node<'_>>]) -> Result<T, Failure>,
) -> Result<T, Failure> {
    static NONE: LazyLock<Tree<'static>> = LazyLock::new(|| Tree::parse("{}", 1).expect("the text is a constant"));
    let given = arguments.filter(|arguments| !arguments.is_null()).unwrap_or_else(|| NONE.root());
    let (mut repaired, mut rounds) = (None, 0);
    loop {
        let root = repaired.as_ref().map_or(given, Tree::root);
        let mut checker = Checker::new(schemas, rounds < MAX_REPAIR_ROUNDS);
        let values = assign(signature, root, &mut checker);
        let findings = checker.finish();
        if findings.is_empty() {
            return then(root, &values);
        }
        match repair(root, &findings) {
            Some(tree) => (repaired, rounds) = (Some(tree), rounds + 1),
            None => return Err(explain::failure(signature, schemas, root, &findings)),
        }
    }
}

fn assign<'s, 'n>(signature: &'s Signature, root: Node<'n>, checker: &mut Checker<'s>) -> Vec<Option<Node<'n>>> {
    let mut values = vec![None; signature.arguments.len()];
    if !root.is_object() {
        checker.mismatch(root, Types::OBJECT);
        return values;
    }
    for (key, value) in root.entries() {
        let Some(slot) = signature.arguments.iter().position(|argument| key.is_text(&argument.name)) else {
            checker.report(value, What::UnknownArgument);
            continue;
        };
        let argument = &signature.arguments[slot];
        if value.is_null() && !(argument.required && matches!(argument.role, Role::Body { .. })) {
            continue;
        }
        if values[slot].replace(value).is_some() {
            checker.report(value, What::Repeated);
        }
        checker.argument(argument, value);
    }
    for (argument, _) in
        signature.arguments.iter().zip(&values).filter(|(argument, value)| argument.required && value.is_none())
    {
        checker.report(root, What::Missing(&argument.name, argument.schema));
    }
    values
}

/// The arguments with every repair made, or `None` if there is none to make.
fn repair(root: Node<'_>, findings: &[Finding<'_>]) -> Option<Tree<'static>> {
    let text = root.tree().text();
    let (mut repaired, mut copied_to) = (String::new(), root.range().start);
    for finding in findings.iter().filter(|finding| matches!(finding.what, What::Repairable)) {
        let node = root.tree().node(finding.node);
        repaired.push_str(&text[copied_to..node.range().start]);
        match node.kind() {
            Kind::Number => repaired.push_str(&check::as_integer(node.raw())?),
            _ => repaired.push_str(&node.text()),
        }
        copied_to = node.range().end;
    }
    Tree::parse(Some(repaired).filter(|text| !text.is_empty())? + &text[copied_to..root.range().end], json::MAX_DEPTH)
        .ok()
}
