//! Reads a path as a spec writes it: with OpenAPI's placeholders, RFC 6570's expressions or a router's own signs.

use percent_encoding::percent_decode_str;

use super::span::Span;

/// A path, divided into literal text and placeholders.
#[derive(Debug, Default)]
pub struct PathTemplate {
    /// Each part but the last has a placeholder.
    pub parts: Vec<TemplatePart>,
    /// These are named by expressions such as `{?colour,size}`, which are no part of the path.
    pub query_variables: Vec<QueryVariable>,
    /// The path with only a name between the braces of each placeholder.
    pub text: String,
    /// Some specs add a fragment to tell operations apart. It is never sent.
    pub fragment: String,
}

/// Literal text, and the placeholder that follows it.
#[derive(Debug)]
pub struct TemplatePart {
    pub literal: String,
    pub placeholder: Option<Placeholder>,
}

#[derive(Debug)]
pub struct Placeholder {
    /// The name of its parameter.
    pub name: String,
    /// The text between its braces, which some specs use as the parameter's name.
    pub written: String,
    pub operator: Operator,
    /// Whether it has RFC 6570's `*`, by which each item of a list is written as a value of its own.
    pub explodes: bool,
    pub span: Span,
    /// Whether the template lets a request leave it out, as `{/id}`, `{.format}` and `/{id?}` do.
    pub may_be_absent: bool,
    /// Whether its parameter agrees to that, by not being declared as required.
    pub is_optional: bool,
    /// Whether it stands between single quotes, as a string of OData does.
    pub is_quoted: bool,
    /// A template may go on into the query, as in `/search?q={term}`.
    pub is_in_query: bool,
}

/// The sign that opens an expression of RFC 6570.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    None,
    /// `{+name}` keeps the characters that URLs reserve.
    Reserved,
    /// `{/name}` is a segment of its own. Its slash ends the literal text before it.
    Segment,
    /// `{.name}` is a suffix. Its dot ends the literal text before it.
    Label,
    /// `{;name}` is written with its name.
    Matrix,
}

#[derive(Debug)]
pub struct QueryVariable {
    pub name: String,
    pub explodes: bool,
}

impl PathTemplate {
    /// Reads `path`. Where a sign can be read in two ways, the names of the declared path parameters decide.
    pub fn parse(path: &str, is_path_parameter: &dyn Fn(&str) -> bool) -> Self {
        let mut parser = Parser { template: Self::default(), literal: String::new(), is_path_parameter };
        let mut rest = path;
        while let Some(start) = rest.find(['{', '#']) {
            let (literal, from_sign) = rest.split_at(start);
            if let Some(fragment) = from_sign.strip_prefix('#') {
                parser.template.fragment = fragment.into();
                rest = literal;
                break;
            }
            parser.literal.push_str(literal);
            let Some(end) = closing_brace(from_sign) else {
                parser.literal.push('{');
                rest = &from_sign[1..];
                continue;
            };
            parser.add_expression(&from_sign[1..end]);
            rest = &from_sign[end + 1..];
        }
        parser.literal.push_str(rest);
        parser.finish()
    }

    pub fn placeholders(&self) -> impl Iterator<Item = &Placeholder> {
        self.parts.iter().filter_map(|part| part.placeholder.as_ref())
    }

    /// Returns the path with `{}` for a value within one segment, and `{**}` for any number of segments.
    pub fn pattern(&self) -> String {
        let mut pattern = String::new();
        for part in &self.parts {
            pattern.push_str(&part.literal);
            let Some(placeholder) = &part.placeholder else { continue };
            let is_optional_segment = placeholder.may_be_absent && placeholder.leading_sign() == "/";
            match &placeholder.span {
                Span::One if !is_optional_segment => pattern.push_str("{}"),
                Span::Shape(shape) if !is_optional_segment => {
                    let wildcard = if placeholder.span.is_unlimited() { "{**}" } else { "{}" };
                    pattern.push_str(&shape.replace('*', wildcard));
                }
                _ => pattern.push_str("{**}"),
            }
        }
        pattern
    }
}

impl Placeholder {
    /// Returns the end of the literal text before it, which goes when its value is left out.
    pub fn leading_sign(&self) -> &'static str {
        match self.operator {
            Operator::Label => ".",
            Operator::Matrix => "",
            Operator::None | Operator::Reserved | Operator::Segment => "/",
        }
    }
}

/// The state of reading one path.
struct Parser<'a> {
    template: PathTemplate,
    /// The literal text since the last placeholder.
    literal: String,
    is_path_parameter: &'a dyn Fn(&str) -> bool,
}

impl Parser<'_> {
    /// Adds what stands between two braces.
    fn add_expression(&mut self, expression: &str) {
        let sign = expression.chars().next().unwrap_or_default();
        let variables = expression.get(1..).unwrap_or_default();
        // Some routers mark an optional segment as `/{?name}`.
        let is_optional_segment = sign == '?' && self.literal.ends_with('/') && (self.is_path_parameter)(variables);
        if is_optional_segment || (sign != '+' && (self.is_path_parameter)(expression)) {
            return self.add_placeholder(expression, expression, Operator::None);
        }
        match sign {
            '?' | '&' => self.add_query_variables(variables),
            '#' => {}
            '+' => self.add_variables(expression, variables, Operator::Reserved),
            '/' => self.add_variables(expression, variables, Operator::Segment),
            '.' => self.add_variables(expression, variables, Operator::Label),
            ';' => self.add_variables(expression, variables, Operator::Matrix),
            // The commas of a router's pattern, as in `{id:[0-9]{1,9}}`, make no list.
            _ if expression.contains([':', '=']) => self.add_placeholder(expression, expression, Operator::None),
            _ => self.add_variables(expression, expression, Operator::None),
        }
    }

    fn add_query_variables(&mut self, variables: &str) {
        for variable in variables.split(',') {
            let name = bare_name(variable);
            if !name.is_empty() {
                // RFC 6570 escapes the signs in a name, as in `{?%24top}`.
                let name = percent_decode_str(name).decode_utf8_lossy().into_owned();
                let explodes = variable.ends_with('*');
                self.template.query_variables.push(QueryVariable { name, explodes });
            }
        }
    }

    fn add_variables(&mut self, expression: &str, variables: &str, operator: Operator) {
        let is_list = variables.contains(',');
        for (position, variable) in variables.split(',').enumerate() {
            match operator {
                Operator::Segment if self.literal.ends_with('/') => {}
                Operator::Segment => self.literal.push('/'),
                Operator::Label => self.literal.push('.'),
                Operator::None | Operator::Reserved if position > 0 => self.literal.push(','),
                Operator::None | Operator::Reserved | Operator::Matrix => {}
            }
            self.add_placeholder(if is_list { variable } else { expression }, variable, operator);
        }
    }

    fn add_placeholder(&mut self, written: &str, variable: &str, operator: Operator) {
        let name = bare_name(variable);
        let explodes = variable.strip_suffix('*') == Some(name);
        let mut span = Span::of_signs(variable);
        if span == Span::One && (operator == Operator::Reserved || (operator == Operator::Segment && explodes)) {
            span = Span::Any;
        }
        let may_be_absent = match operator {
            Operator::Segment | Operator::Label | Operator::Matrix => true,
            Operator::None => self.literal.ends_with('/') && (variable.starts_with('?') || variable.ends_with('?')),
            Operator::Reserved => false,
        };
        let placeholder = Placeholder {
            name: if name.is_empty() { written.into() } else { name.into() },
            written: written.into(),
            operator,
            explodes,
            span,
            may_be_absent,
            is_optional: false,
            is_quoted: false,
            is_in_query: false,
        };
        let literal = std::mem::take(&mut self.literal);
        self.template.parts.push(TemplatePart { literal, placeholder: Some(placeholder) });
    }

    /// Ends the template, and tells each placeholder what the literal text around it means for it.
    fn finish(self) -> PathTemplate {
        let mut template = self.template;
        if !self.literal.is_empty() {
            template.parts.push(TemplatePart { literal: self.literal, placeholder: None });
        }
        let all_quotes: usize = template.parts.iter().map(|part| count_quotes(&part.literal)).sum();
        let mut quotes = 0;
        let mut is_in_query = false;
        for part in &mut template.parts {
            quotes += count_quotes(&part.literal);
            is_in_query |= part.literal.contains('?');
            template.text.push_str(&part.literal);
            if let Some(placeholder) = &mut part.placeholder {
                placeholder.is_quoted = quotes % 2 == 1 && quotes < all_quotes;
                placeholder.is_in_query = is_in_query;
                template.text.extend(["{", &placeholder.name, "}"]);
            }
        }
        template
    }
}

/// Returns the offset of the brace that closes the one at the start of `text`. A router's pattern may have a pair of
/// its own within them.
fn closing_brace(text: &str) -> Option<usize> {
    let mut depth = 0;
    for (offset, brace) in text.match_indices(['{', '}']) {
        match (brace, depth) {
            ("{", 2) => return None,
            ("{", _) => depth += 1,
            (_, 1) => return Some(offset),
            _ => depth -= 1,
        }
    }
    None
}

/// Returns a variable's name without a router's signs and patterns.
pub fn bare_name(variable: &str) -> &str {
    let without_pattern = variable.split(['=', ':']).next().unwrap_or_default();
    without_pattern.trim_matches(['+', '*', '?', ' ', '{', '}']).trim_end_matches("...")
}

fn count_quotes(literal: &str) -> usize {
    literal.matches('\'').count() + literal.matches("%27").count()
}
