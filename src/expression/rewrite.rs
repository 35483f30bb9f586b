//! Walks a parsed expression, checks its names, and puts a variable in place of each path.

use cel::IdedExpr;
use cel::common::ast::{CallExpr, ComprehensionExpr, EntryExpr, Expr, LiteralValue, operators};
use regex::Regex;

use super::equality;
use super::error::CompileError;
use super::functions::{self, Callable};
use super::paths::{Form, Reference, Root, Scalar, Step, Usage, Variable};

/// No name in an expression's text can start with this.
const VARIABLE_MARK: char = '#';

const COMPARISONS: [&str; 6] = [
    operators::EQUALS,
    operators::NOT_EQUALS,
    operators::LESS,
    operators::LESS_EQUALS,
    operators::GREATER,
    operators::GREATER_EQUALS,
];
const LOGIC: [&str; 3] = [operators::LOGICAL_AND, operators::LOGICAL_OR, operators::LOGICAL_NOT];
const ARITHMETIC: [&str; 6] = [
    operators::ADD,
    operators::SUBSTRACT,
    operators::MULTIPLY,
    operators::DIVIDE,
    operators::MODULO,
    operators::NEGATE,
];

/// What a walk has found.
#[derive(Default)]
pub struct Found {
    pub variables: Vec<Variable>,
    pub references: Vec<Reference>,
    pub patterns: Vec<Regex>,
    pub has_loop: bool,
}

#[derive(Clone)]
struct Path {
    root: Root,
    steps: Vec<Step>,
}

#[derive(Default)]
struct Rewriter {
    found: Found,
    /// These are the variables of the loops around the current part, each with the path of its values if that is known.
    locals: Vec<(String, Option<Path>)>,
}

/// Rewrites each tree. They share their variables and patterns.
pub fn rewrite_conditions<const N: usize>(trees: [&mut IdedExpr; N]) -> Result<Found, CompileError> {
    let mut rewriter = Rewriter::default();
    for tree in trees {
        if !may_be_boolean(&tree.expr) {
            return Err(CompileError::NoCondition);
        }
        rewriter.expect(&tree.expr, Scalar::Boolean);
        rewriter.rewrite(tree)?;
    }
    Ok(rewriter.found)
}

/// Returns the index of the variable that has this name in a rewritten expression.
pub fn variable_index(name: &str) -> Option<usize> {
    name.strip_prefix(VARIABLE_MARK)?.parse().ok()
}

impl Rewriter {
    fn rewrite(&mut self, node: &mut IdedExpr) -> Result<(), CompileError> {
        // Without their numbers, parts that read the same are equal.
        node.id = 0;
        let part = &mut node.expr;
        if let Some((path, usage)) = self.reference_in(part) {
            self.note(path.clone(), usage.clone());
            if let Some(variable) = path.into_variable(&usage) {
                *part = self.name_of(variable);
                return Ok(());
            }
        }
        match part {
            Expr::Ident(name) if self.local(name).is_some() || functions::is_type_name(name) => Ok(()),
            Expr::Ident(name) if variable_index(name).is_some() => Ok(()),
            Expr::Ident(name) => Err(CompileError::UnknownName(name.clone())),
            Expr::Struct(literal) => Err(CompileError::UnknownName(literal.type_name.clone())),
            Expr::Select(select) => self.rewrite(&mut select.operand),
            Expr::Call(call) => self.rewrite_call(call),
            Expr::Comprehension(comprehension) => self.rewrite_loop(comprehension),
            Expr::List(list) => list.elements.iter_mut().try_for_each(|item| self.rewrite(item)),
            Expr::Map(map) => {
                for entry in &mut map.entries {
                    if let EntryExpr::MapEntry(entry) = &mut entry.expr {
                        self.rewrite(&mut entry.key)?;
                        self.rewrite(&mut entry.value)?;
                    }
                }
                Ok(())
            }
            Expr::Literal(_) | Expr::Unspecified => Ok(()),
        }
    }

    fn rewrite_call(&mut self, call: &mut CallExpr) -> Result<(), CompileError> {
        if call.func_name == "matches" {
            self.compile_pattern(call)?;
        } else if is_operator(&call.func_name) {
            self.note_expected_kinds(call);
            self.read_claim_as_list(call);
            // A value of any type may be tested for being null.
            let tests_for_null = call.args.iter().any(|operand| operand.expr == Expr::Literal(LiteralValue::Null));
            if !tests_for_null && let Some(replacement) = equality::replacement_of(&call.func_name) {
                call.func_name = replacement.into();
            }
        } else {
            match functions::is_callable(call) {
                Callable::Yes => {}
                Callable::NotInThisWay => return Err(CompileError::WrongCall(call.func_name.clone())),
                Callable::Unknown => return Err(CompileError::UnknownFunction(call.func_name.clone())),
            }
        }
        let mut operands = call.target.as_deref_mut().into_iter().chain(&mut call.args);
        operands.try_for_each(|operand| self.rewrite(operand))
    }

    /// Lets `in` take a claim of any shape, as `one_of` does.
    fn read_claim_as_list(&mut self, call: &mut CallExpr) {
        if call.func_name == operators::IN
            && let Some(path) = self.path_of(&call.args[1].expr)
            && path.root == Root::Caller
            && let Some(variable) = path.clone().into_variable(&Usage::Value)
        {
            self.note(path, Usage::Value);
            call.args[1].expr = self.name_of(Variable { form: Form::List, ..variable });
        }
    }

    /// Turns `text.matches("pattern")` into a call of a function that holds the compiled pattern.
    fn compile_pattern(&mut self, call: &mut CallExpr) -> Result<(), CompileError> {
        if let Some(target) = call.target.take() {
            call.args.insert(0, *target);
        }
        let [text, pattern] = &call.args[..] else { return Err(CompileError::WrongCall(call.func_name.clone())) };
        let pattern = Regex::new(string_in(&pattern.expr).ok_or(CompileError::ComputedPattern)?)?;
        self.expect(&text.expr, Scalar::String);
        call.args.pop();
        let patterns = &mut self.found.patterns;
        let index = patterns.iter().position(|known| known.as_str() == pattern.as_str()).unwrap_or(patterns.len());
        if index == patterns.len() {
            patterns.push(pattern);
        }
        call.func_name = functions::pattern_function(index);
        Ok(())
    }

    fn rewrite_loop(&mut self, comprehension: &mut ComprehensionExpr) -> Result<(), CompileError> {
        self.found.has_loop = true;
        let items = self.path_of_list(&comprehension.iter_range.expr).map(|list| list.then(Step::Items));
        self.rewrite(&mut comprehension.iter_range)?;
        self.rewrite(&mut comprehension.accu_init)?;
        let outer_count = self.locals.len();
        self.locals.push((comprehension.accu_var.clone(), None));
        self.locals.push((comprehension.iter_var.clone(), items));
        self.rewrite(&mut comprehension.loop_cond)?;
        self.rewrite(&mut comprehension.loop_step)?;
        self.rewrite(&mut comprehension.result)?;
        self.locals.truncate(outer_count);
        Ok(())
    }

    /// Notes what an operator shows of its operands. A rule with `args.id != 1` is a mistake if the id is a string.
    fn note_expected_kinds(&mut self, call: &CallExpr) {
        let operator = call.func_name.as_str();
        if LOGIC.contains(&operator) {
            for operand in &call.args {
                self.expect(&operand.expr, Scalar::Boolean);
            }
            return;
        }
        let [left, right] = &call.args[..] else { return };
        let pairs = match &right.expr {
            Expr::List(list) if operator == operators::IN => list.elements.iter().map(|item| (left, item)).collect(),
            _ if COMPARISONS.contains(&operator) => vec![(left, right), (right, left)],
            _ => Vec::new(),
        };
        for (operand, other) in pairs {
            if let Some(kind) = kind_of_literal(&other.expr) {
                self.expect(&operand.expr, kind);
            }
            if let Some(text) = string_in(&other.expr)
                && let Some(path) = self.path_of(&operand.expr)
                && path.root == Root::Tool
            {
                self.note(path, Usage::Equals(text.into()));
            }
        }
        if operator == operators::IN
            && let Some(kind) = kind_of_literal(&left.expr)
            && let Some(list) = self.path_of(&right.expr)
            && list.root == Root::Args
        {
            self.note(list.then(Step::Items), Usage::ValueOf(kind));
        }
    }

    fn expect(&mut self, part: &Expr, kind: Scalar) {
        if let Some(path) = self.path_of(part) {
            self.note(path, Usage::ValueOf(kind));
        }
    }

    fn note(&mut self, path: Path, usage: Usage) {
        let reference = Reference { root: path.root, steps: path.steps, usage };
        if !self.found.references.contains(&reference) {
            self.found.references.push(reference);
        }
    }

    fn name_of(&mut self, variable: Variable) -> Expr {
        let variables = &mut self.found.variables;
        let index = variables.iter().position(|known| *known == variable).unwrap_or(variables.len());
        if index == variables.len() {
            variables.push(variable);
        }
        Expr::Ident(format!("{VARIABLE_MARK}{index}"))
    }

    /// Returns the path that a part reads or tests for, if it does no more than that.
    fn reference_in(&self, part: &Expr) -> Option<(Path, Usage)> {
        match part {
            Expr::Select(select) if select.test => {
                Some((self.path_of(&select.operand.expr)?.then(Step::Field(select.field.clone())), Usage::Presence))
            }
            Expr::Call(call) if call.func_name == operators::IN => {
                let name = string_in(&call.args[0].expr)?;
                let holder = self.path_of(&call.args[1].expr)?;
                let usage = if holder.is_table_of_names() { Usage::Presence } else { Usage::FieldOrItem };
                Some((holder.then(Step::Field(name.into())), usage))
            }
            _ => Some((self.path_of(part)?, Usage::Value)),
        }
    }

    fn path_of(&self, part: &Expr) -> Option<Path> {
        match part {
            Expr::Ident(name) => match self.local(name) {
                Some(path) => path.clone(),
                None => Some(Path { root: name.parse().ok()?, steps: Vec::new() }),
            },
            Expr::Select(select) if !select.test => {
                Some(self.path_of(&select.operand.expr)?.then(Step::Field(select.field.clone())))
            }
            Expr::Call(call) if call.func_name == operators::INDEX => {
                let step = match &call.args[1].expr {
                    Expr::Literal(LiteralValue::String(name)) => Step::Field(name.inner().into()),
                    Expr::Literal(LiteralValue::Int(_)) => Step::Items,
                    _ => return None,
                };
                Some(self.path_of(&call.args[0].expr)?.then(step))
            }
            _ => None,
        }
    }

    /// Returns the path of the list that a loop takes its items from, even if they have passed through `filter`.
    fn path_of_list(&self, part: &Expr) -> Option<Path> {
        match part {
            Expr::Comprehension(inner) if is_filter(inner) => self.path_of_list(&inner.iter_range.expr),
            _ => self.path_of(part),
        }
    }

    fn local(&self, name: &str) -> Option<&Option<Path>> {
        self.locals.iter().rev().find(|(local, _)| local == name).map(|(_, path)| path)
    }
}

impl Path {
    fn then(mut self, step: Step) -> Self {
        self.steps.push(step);
        self
    }

    /// Returns whether this is `args`, `args.body` or `caller.claims`, in which `in` can only be looking for a field.
    fn is_table_of_names(&self) -> bool {
        match (self.root, &self.steps[..]) {
            (Root::Args, []) => true,
            (Root::Args, [Step::Field(field)]) => field == "body",
            (Root::Caller, [Step::Field(field)]) => field == "claims",
            _ => false,
        }
    }

    /// Returns the variable that can stand for this use of the path, if it names one value for the whole evaluation.
    fn into_variable(self, usage: &Usage) -> Option<Variable> {
        let form = match usage {
            Usage::FieldOrItem => return None,
            Usage::Presence => Form::Presence,
            Usage::Value | Usage::ValueOf(_) | Usage::Equals(_) => Form::Value,
        };
        let mut fields = Vec::new();
        for step in self.steps {
            let Step::Field(field) = step else { return None };
            fields.push(field);
        }
        Some(Variable { root: self.root, fields, form })
    }
}

fn may_be_boolean(part: &Expr) -> bool {
    match part {
        Expr::Literal(literal) => matches!(literal, LiteralValue::Boolean(_)),
        Expr::Call(call) => !ARITHMETIC.contains(&call.func_name.as_str()),
        Expr::List(_) | Expr::Map(_) => false,
        _ => true,
    }
}

/// The parser writes `filter` as a loop whose step is `test ? result + [item] : result`.
fn is_filter(comprehension: &ComprehensionExpr) -> bool {
    let Expr::Call(step) = &comprehension.loop_step.expr else { return false };
    let [_, IdedExpr { expr: Expr::Call(sum), .. }, _] = &step.args[..] else { return false };
    let [_, IdedExpr { expr: Expr::List(added), .. }] = &sum.args[..] else { return false };
    matches!(&added.elements[..], [IdedExpr { expr: Expr::Ident(item), .. }] if *item == comprehension.iter_var)
}

/// The parser gives operators names that no function can have, such as `_==_`.
fn is_operator(name: &str) -> bool {
    !name.chars().all(|character| character.is_alphanumeric() || matches!(character, '_' | '.'))
}

fn string_in(part: &Expr) -> Option<&str> {
    if let Expr::Literal(LiteralValue::String(text)) = part { Some(text.inner()) } else { None }
}

fn kind_of_literal(part: &Expr) -> Option<Scalar> {
    match part {
        Expr::Literal(LiteralValue::Boolean(_)) => Some(Scalar::Boolean),
        Expr::Literal(LiteralValue::Int(_) | LiteralValue::UInt(_) | LiteralValue::Double(_)) => Some(Scalar::Number),
        Expr::Literal(LiteralValue::String(_)) => Some(Scalar::String),
        _ => None,
    }
}
