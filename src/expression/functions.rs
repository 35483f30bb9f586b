//! The functions that expressions may call, which are CEL's standard ones and those of its library for strings.

use std::sync::{Arc, LazyLock};

use cel::common::ast::CallExpr;
use cel::common::types::{CelBool, CelString, STRING_TYPE};
use cel::common::value::CowVal;
use cel::{Env, RuntimeOptions};
use regex::Regex;

use super::equality;

/// All the loops of one evaluation may take this many steps.
const MAX_STEPS: u64 = 20_000;

static STANDARD: LazyLock<Arc<Env>> = LazyLock::new(|| Arc::new(standard_environment()));

/// Whether a function can be called as an expression does.
pub enum Callable {
    Yes,
    NotInThisWay,
    Unknown,
}

pub fn is_callable(call: &CallExpr) -> Callable {
    let Some(function) = STANDARD.function(&call.func_name) else { return Callable::Unknown };
    let is_member = call.target.is_some();
    let operand_count = call.args.len() + usize::from(is_member);
    let mut overloads = function.overloads();
    if overloads
        .any(|overload| overload.is_member_function() == is_member && overload.arg_types().len() == operand_count)
    {
        return Callable::Yes;
    }
    Callable::NotInThisWay
}

pub fn is_type_name(name: &str) -> bool {
    STANDARD.types().find_type(name).is_some()
}

/// Returns the name of the function that tests a text against the expression's pattern with this index.
pub fn pattern_function(index: usize) -> String {
    format!("@matches{index}")
}

/// Returns an environment with a function for each pattern, since the library's `matches` compiles its own at each call.
pub fn environment_with(patterns: Vec<Regex>) -> Arc<Env> {
    if patterns.is_empty() {
        return STANDARD.clone();
    }
    let mut environment = standard_environment();
    for (index, pattern) in patterns.into_iter().enumerate() {
        let name = pattern_function(index);
        let added = environment.add_overload_with(&name, &name, vec![STRING_TYPE], move |operands| {
            let text = operands[0].downcast_ref::<CelString<'_>>().expect("the signature takes a string");
            Ok(CowVal::owned(CelBool::from(pattern.is_match(text.inner()))))
        });
        added.expect("each pattern has a name of its own");
    }
    Arc::new(environment)
}

fn standard_environment() -> Env {
    let mut environment = Env::stdlib();
    cel::extensions::strings(&mut environment).expect("the library's names are not taken");
    equality::add_to(&mut environment);
    environment.set_options(RuntimeOptions::default().with_max_iterations(MAX_STEPS));
    environment
}
