//! Repairs and validates the arguments that a model sent.

mod check;
mod explain;
mod problem;
mod values;

use std::borrow::Cow;
use std::sync::LazyLock;

use super::failure::{Failure, Issue};
use super::signature::{ArgumentKind, Signature};
use crate::json::{self, Kind, Node, Tree};
use crate::spec::schema::{Schemas, Types};
use crate::text;
use check::Checker;
use problem::{ArgumentProblem, ProblemKind};

/// JSON that came as text inside text is decoded at most this many times over.
const MAX_REPAIR_ROUNDS: usize = 8;
/// Repair may add this much to the arguments. It adds only where it quotes a number, or writes out one such as `1e9`.
const MAX_REPAIR_GROWTH: usize = 256 << 10;
const MAX_FIELD_PATHS: usize = 200;

/// Gemini CLI and n8n add these arguments to calls, for their own use.
const ADDED_BY_CLIENTS: [&str; 2] = ["wait_for_previous", "toolCallId"];
/// n8n may add these beside its `toolCallId`. Without that, they are more likely a model's mistake.
const ADDED_WITH_CALL_ID: [&str; 4] = ["sessionId", "action", "chatInput", "tool"];

static NO_ARGUMENTS: LazyLock<Tree<'static>> = LazyLock::new(|| Tree::parse("{}", 1).expect("the text is a constant"));

/// Arguments that fit their tool's signature.
pub struct CheckedArguments<'a> {
    signature: &'a Signature,
    given: Node<'a>,
    /// Most arguments need no repair, and are read where they lie in the request.
    repaired: Option<Tree<'static>>,
    /// For each argument of the signature, this has the index of the node that holds its value.
    value_nodes: Vec<Option<u32>>,
}

impl<'a> CheckedArguments<'a> {
    pub(super) fn new(signature: &'a Signature, schemas: &Schemas, given: Option<Node<'a>>) -> Result<Self, Failure> {
        let given = match given {
            Some(given) if !given.is_null() => given,
            _ => NO_ARGUMENTS.root(),
        };
        let mut repaired: Option<Tree<'static>> = None;
        let mut rounds = 0;
        loop {
            let root = repaired.as_ref().map_or(given, Tree::root);
            let may_have_similar_keys = root.may_have_similar_keys();
            if may_have_similar_keys && let Some(key) = root.repeated_key() {
                let problem = ArgumentProblem { node: key.index(), kind: ProblemKind::RepeatedKey };
                return Err(explain::failure(signature, schemas, root, &[problem]));
            }
            let mut checker = Checker::new(schemas, rounds < MAX_REPAIR_ROUNDS, may_have_similar_keys);
            let value_nodes = check_each(signature, root, &mut checker);
            let problems = checker.finish();
            if problems.is_empty() {
                let checked = Self { signature, given, repaired, value_nodes };
                checked.check_field_count()?;
                return Ok(checked);
            }
            let Some(tree) = repair(root, &problems, given.raw().len() + MAX_REPAIR_GROWTH)? else {
                return Err(explain::failure(signature, schemas, root, &problems));
            };
            repaired = Some(tree);
            rounds += 1;
        }
    }

    /// Returns the object that holds all the arguments.
    pub fn root(&self) -> Node<'_> {
        self.repaired.as_ref().map_or(self.given, Tree::root)
    }

    /// Returns the memory that a repaired copy of the arguments takes.
    pub fn owned_bytes(&self) -> usize {
        self.repaired.as_ref().map_or(0, Tree::owned_bytes)
    }

    /// Returns the value of the signature's argument with this index. A null counts as not given.
    pub fn value(&self, index: usize) -> Option<Node<'_>> {
        Some(self.root().tree().node(self.value_nodes[index]?))
    }

    pub fn named(&self, name: &str) -> Option<Node<'_>> {
        self.value(self.signature.arguments.iter().position(|argument| argument.name == name)?)
    }

    /// Returns the paths of the result that the call asks for, as they were written.
    pub fn fields(&self) -> Option<Vec<String>> {
        let paths = self.value_of_kind(&ArgumentKind::Fields)?;
        Some(paths.items().map(|path| path.text().into_owned()).collect())
    }

    /// Returns `fields`, or another name if the API has a parameter of that one.
    pub fn fields_argument(&self) -> &str {
        self.signature.name_of(&ArgumentKind::Fields).unwrap_or_default()
    }

    pub fn is_confirmed(&self) -> bool {
        self.value_of_kind(&ArgumentKind::Confirm).is_some_and(|flag| flag.raw() == "true")
    }

    /// Returns how much of a cut result the agent has already seen, if it has seen any.
    pub fn skip(&self) -> Option<Node<'_>> {
        self.value_of_kind(&ArgumentKind::Skip)
    }

    /// Returns the token that stands for a link to the next page. An empty one counts as not given.
    pub fn continuation(&self) -> Option<Cow<'_, str>> {
        self.value(self.continuation_index()?)?.as_str().filter(|token| !token.is_empty())
    }

    /// Returns `_continue`, or another name if the API has a parameter of that one.
    pub fn continuation_argument(&self) -> Option<&str> {
        Some(&self.signature.arguments[self.continuation_index()?].name)
    }

    /// Returns the given arguments that are the API's own, in the order of the signature.
    pub fn sent_to_api(&self) -> impl Iterator<Item = (&str, Node<'_>)> {
        let of_api = self.signature.arguments.iter().enumerate().filter(|(_, argument)| argument.is_sent_to_api());
        of_api.filter_map(|(index, argument)| Some((argument.name.as_str(), self.value(index)?)))
    }

    /// Returns the key and the value of each argument that is sent, the undeclared ones included.
    pub fn members_for_api(&self) -> impl Iterator<Item = (Node<'_>, Node<'_>)> {
        let root = self.root();
        // A key comes just before its value.
        let declared = self.sent_to_api().map(move |(_, value)| (root.tree().node(value.index() - 1), value));
        declared.chain(self.undeclared())
    }

    /// Returns the key and the value of each argument that is sent although the tool does not declare it.
    pub fn undeclared(&self) -> impl Iterator<Item = (Node<'_>, Node<'_>)> {
        let root = self.root();
        let takes_others = self.signature.index_of(&ArgumentKind::Others).is_some();
        root.entries().filter(move |(key, _)| {
            takes_others && self.signature.index_named(*key).is_none() && !is_added_by_client(&key.text(), root)
        })
    }

    fn continuation_index(&self) -> Option<usize> {
        self.signature.arguments.iter().rposition(|argument| matches!(argument.kind, ArgumentKind::Continuation { .. }))
    }

    fn value_of_kind(&self, kind: &ArgumentKind) -> Option<Node<'_>> {
        self.value(self.signature.index_of(kind)?)
    }

    fn check_field_count(&self) -> Result<(), Failure> {
        // The size of a list counts the list itself.
        if self.value_of_kind(&ArgumentKind::Fields).is_some_and(|paths| paths.size() > MAX_FIELD_PATHS + 1) {
            let expected = format!("at most {MAX_FIELD_PATHS}");
            return Err(Issue::new(self.fields_argument(), "too many paths", expected).into());
        }
        Ok(())
    }
}

/// Checks each member of `root` as the argument of its name, and returns where each argument's value is.
fn check_each<'s>(signature: &'s Signature, root: Node<'_>, checker: &mut Checker<'s>) -> Vec<Option<u32>> {
    let mut value_nodes = vec![None; signature.arguments.len()];
    if !root.is_object() {
        checker.report_wrong_type(root, Types::OBJECT);
        return value_nodes;
    }
    for (key, value) in root.entries() {
        let Some(index) = signature.index_named(key) else {
            if !is_added_by_client(&key.text(), root) {
                check_undeclared(signature, &key.text(), value, checker);
            }
            if checker.is_out_of_steps() {
                break;
            }
            continue;
        };
        let argument = &signature.arguments[index];
        // Models write null for what they leave out, but null can be the whole of a required body.
        let is_required_body = argument.required && matches!(argument.kind, ArgumentKind::Body { .. });
        if value.is_null() && !is_required_body && argument.kind != ArgumentKind::NullableParameter {
            continue;
        }
        value_nodes[index] = Some(value.index());
        checker.check_argument(argument, value);
    }
    for (argument, node) in signature.arguments.iter().zip(&value_nodes) {
        if argument.required && node.is_none() {
            checker.report(root, ProblemKind::Missing(&argument.name, argument.schema));
        }
    }
    value_nodes
}

fn check_undeclared<'s>(signature: &'s Signature, name: &str, value: Node<'_>, checker: &mut Checker<'s>) {
    // A server that ignores case would take the value for that of a declared argument, which it has not been checked as.
    let is_respelled = || signature.arguments.iter().any(|argument| text::is_same_but_for_case(&argument.name, name));
    match signature.index_of(&ArgumentKind::Others) {
        Some(index) if !is_respelled() => checker.check_argument(&signature.arguments[index], value),
        _ => checker.report(value, ProblemKind::UnknownArgument),
    }
}

fn is_added_by_client(name: &str, arguments: Node<'_>) -> bool {
    ADDED_BY_CLIENTS.contains(&name) || (ADDED_WITH_CALL_ID.contains(&name) && arguments.get("toolCallId").is_some())
}

/// Returns the arguments with every repair made, or `None` if there is none to make.
fn repair(
    root: Node<'_>,
    problems: &[ArgumentProblem<'_>],
    max_bytes: usize,
) -> Result<Option<Tree<'static>>, Failure> {
    let text = root.tree().text();
    let mut repaired = String::new();
    let mut copied_to = root.range().start;
    for problem in problems {
        if !problem.is_repairable() {
            continue;
        }
        let node = root.tree().node(problem.node);
        repaired.push_str(&text[copied_to..node.range().start]);
        if matches!(values::type_of(node), Types::INTEGER | Types::BOOLEAN) {
            repaired.extend(["\"", node.raw(), "\""]);
        } else if node.kind() == Kind::Number {
            let Some(integer) = values::as_integer(node.raw()) else { return Ok(None) };
            repaired.push_str(&integer);
        } else {
            repaired.push_str(&node.text());
        }
        copied_to = node.range().end;
        if repaired.len() + (root.range().end - copied_to) > max_bytes {
            let problem = "they grow too large when their numbers are written out";
            return Err(Issue::new("arguments", problem, "integers in plain digits").into());
        }
    }
    if repaired.is_empty() {
        return Ok(None);
    }
    repaired.push_str(&text[copied_to..root.range().end]);
    Ok(Tree::parse(repaired, json::MAX_DEPTH).ok())
}
