//! Compiles a condition, and evaluates it within a budget.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use cel::common::value::CowVal;
use cel::context::VariableResolver;
use cel::parser::Parser;
use cel::{Context, Deadline, Env, ExecutionError, IdedExpr};

use super::error::{CompileError, EvaluationError};
use super::outcomes::Outcomes;
use super::paths::{Reference, Variable};
use super::values::Value;
use super::{functions, rewrite};
use crate::text;

const MAX_SOURCE_BYTES: usize = 16 << 10;
const MAX_NESTING: u16 = 32;
/// Steps are counted too, but a single one can take long on a large value.
const MAX_TIME_IN_LOOPS: Duration = Duration::from_millis(100);

/// A compiled condition.
pub struct Expression {
    pub(super) tree: IdedExpr,
    environment: Arc<Env>,
    has_loop: bool,
    /// Each listing asks what the expression can give. This keeps the answer if it is the same for every caller and tool.
    pub(super) outcomes_for_anyone: OnceLock<Outcomes>,
    /// An evaluation is given one value for each of these.
    pub variables: Vec<Variable>,
    /// These are all the paths that the expression follows, those within loops included.
    pub references: Vec<Reference>,
}

impl Expression {
    pub fn compile(source: &str) -> Result<Self, CompileError> {
        let mut tree = parse(source)?;
        let found = rewrite::rewrite_conditions([&mut tree])?;
        Ok(Self {
            tree,
            environment: functions::environment_with(found.patterns),
            has_loop: found.has_loop,
            outcomes_for_anyone: OnceLock::new(),
            variables: found.variables,
            references: found.references,
        })
    }

    /// Evaluates the condition. `values` are those of [`Self::variables`], with `None` for one that is missing.
    pub fn evaluate(&self, values: &[Option<Value<'_>>]) -> Result<bool, EvaluationError> {
        match self.evaluate_part(&self.tree, values) {
            Ok(cel::Value::Bool(is_true)) => Ok(is_true),
            Err(ExecutionError::UndeclaredReference(name)) if let Some(index) = rewrite::variable_index(&name) => {
                Err(EvaluationError::Missing(self.variables[index].to_string()))
            }
            Err(ExecutionError::NoSuchKey(field)) => Err(EvaluationError::Missing(text::shorten(&field, 80).into())),
            Err(ExecutionError::Interrupted | ExecutionError::IterationBudgetExceeded { .. }) => {
                Err(EvaluationError::OverBudget)
            }
            Ok(_) | Err(_) => Err(EvaluationError::Mismatch),
        }
    }

    pub(super) fn evaluate_part(&self, part: &IdedExpr, values: &[Option<Value<'_>>]) -> cel::ResolveResult {
        let resolver = Resolver(values);
        let deadline = if self.has_loop { Some(Deadline::after(MAX_TIME_IN_LOOPS)) } else { None };
        let mut context = Context::with_env(self.environment.clone());
        context.set_variable_resolver(&resolver);
        if let Some(deadline) = &deadline {
            context.set_interrupt(deadline);
        }
        context.resolve(part)
    }
}

pub fn parse(source: &str) -> Result<IdedExpr, CompileError> {
    if source.len() > MAX_SOURCE_BYTES {
        return Err(CompileError::TooLong(MAX_SOURCE_BYTES));
    }
    Parser::new().max_recursion_depth(MAX_NESTING).parse(source).map_err(|errors| {
        let first = errors.errors.first();
        let (line, column) = first.map_or((1, 1), |error| error.pos);
        CompileError::Syntax { line, column, message: first.map(|error| error.msg.clone()).unwrap_or_default() }
    })
}

struct Resolver<'a>(&'a [Option<Value<'a>>]);

impl VariableResolver for Resolver<'_> {
    fn resolve<'b>(&'b self, name: &str) -> Option<CowVal<'b, 'b>> {
        let value = self.0[rewrite::variable_index(name)?].as_ref()?;
        Some(CowVal::Borrowed(&*value.0))
    }
}
