//! Why an expression cannot be compiled or evaluated.

/// Why a text is no condition.
#[derive(Debug, thiserror::Error)]
pub enum CompileError {
    #[error("it is longer than {0} bytes")]
    TooLong(usize),
    #[error("it is not valid CEL at line {line}, column {column}: {message}")]
    Syntax { line: isize, column: isize, message: String },
    #[error("`{0}` is unknown; an expression starts from `args`, `caller`, `tool` or `now`, and text needs quotes")]
    UnknownName(String),
    #[error("there is no function `{0}`")]
    UnknownFunction(String),
    #[error("the function `{0}` is not called in this way, or not with this many arguments")]
    WrongCall(String),
    #[error("`matches` takes a pattern in quotes")]
    ComputedPattern,
    #[error("the pattern of `matches` is wrong: {0}")]
    Pattern(#[from] regex::Error),
    #[error("it gives neither true nor false")]
    NoCondition,
}

/// Why a condition is neither true nor false.
#[derive(Debug, thiserror::Error)]
pub enum EvaluationError {
    #[error("`{0}` is missing")]
    Missing(String),
    #[error("`{0}` is null, so leave it out or give it a value")]
    Null(String),
    #[error("the arguments are too large to be checked")]
    OverBudget,
    #[error("a number has more digits than can be compared exactly")]
    InexactNumber,
    #[error("a value is not of the type that the rule expects, or does not suit one of its functions")]
    Mismatch,
}
