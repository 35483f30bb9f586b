//! The paths that an expression follows, such as `args.body.amount`.

use std::fmt;

/// A name that an expression may start from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Root {
    Args,
    Caller,
    Tool,
    Now,
}

/// What is at a path of fields.
#[derive(Debug, PartialEq)]
pub struct Variable {
    pub root: Root,
    pub fields: Vec<String>,
    pub form: Form,
}

/// What a variable gives of the value at its path.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Value,
    /// It gives whether there is a value.
    Presence,
    /// The value is a claim that stands after `in`, and so is wanted as a list.
    List,
}

/// One use of a path.
#[derive(Clone, Debug, PartialEq)]
pub struct Reference {
    pub root: Root,
    pub steps: Vec<Step>,
    pub usage: Usage,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Field(String),
    /// The path goes on in any item of a list. As the last step, this may also be any key of an object.
    Items,
}

/// What an expression does with a path.
#[derive(Clone, Debug, PartialEq)]
pub enum Usage {
    Value,
    /// The value is compared with a literal of this kind, or stands where only this kind makes sense.
    ValueOf(Scalar),
    /// The value is tested for being this string.
    Equals(String),
    /// The expression asks whether the field is there, as `has(args.force)` does.
    Presence,
    /// The last step is looked for with `in`, and is a field only if that is applied to an object.
    FieldOrItem,
}

#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Scalar {
    Boolean,
    Number,
    String,
}

impl Root {
    /// Returns whether the values under this name differ between one caller's calls of one tool.
    pub fn varies_by_call(self) -> bool {
        matches!(self, Self::Args | Self::Now)
    }
}

impl fmt::Display for Variable {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}", self.root)?;
        self.fields.iter().try_for_each(|field| write!(formatter, ".{field}"))
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}", self.root)?;
        for step in &self.steps {
            match step {
                Step::Field(field) => write!(formatter, ".{field}")?,
                Step::Items => formatter.write_str("[]")?,
            }
        }
        Ok(())
    }
}
