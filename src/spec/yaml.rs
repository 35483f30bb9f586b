//! Converts YAML 1.2 to JSON text, straight from the parser's events, so that one reader serves both.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use granit_parser::{Event, Parser, ScalarStyle};

use crate::diagnostic::{Code, Diagnostic};
use crate::json::{self, Kind, Node, Tree};

/// The id that the parser gives for the anchor of a node that has none.
const NO_ANCHOR: usize = 0;

/// Why YAML cannot be converted, and the offset in it at which that shows.
pub struct YamlError {
    pub finding: Diagnostic,
    pub offset: usize,
}

/// A map from offsets in the JSON to those in the YAML that it came from. It is exact to the line.
#[derive(Default)]
pub struct Offsets(Vec<LineStart>);

/// The offsets of the first node on a line of YAML.
struct LineStart {
    json: u32,
    yaml: u32,
}

impl Offsets {
    /// Returns an offset on the line of YAML from which the JSON at `json_offset` came.
    pub fn in_source(&self, json_offset: usize) -> usize {
        let after = self.0.partition_point(|line| line.json as usize <= json_offset);
        self.0[..after].last().map_or(0, |line| line.yaml as usize)
    }
}

/// Converts the one document in `text`. Its aliases may add `max_bytes` at most.
pub fn to_json(text: &str, max_bytes: usize) -> Result<(String, Offsets), YamlError> {
    let mut writer = Writer {
        out: Vec::with_capacity(text.len()),
        open: Vec::new(),
        anchors: HashMap::new(),
        // Real specs repeat a few blocks. Only a bomb grows further than this.
        alias_budget: (text.len() * 50).max(32 << 20).min(max_bytes),
    };
    let mut offsets = Offsets::default();
    let mut line = 0;
    let options = granit_parser::options! { emit_comments: false, block_nesting_limit: json::MAX_DEPTH };
    for event in Parser::new_from_str_with_options(text, options) {
        let (event, span) = event.map_err(|error| YamlError {
            finding: syntax_error(&error.info()),
            offset: error.marker().byte_offset().unwrap_or_default(),
        })?;
        let offset = span.start.byte_offset().unwrap_or_default();
        if event.is_node() && line != span.start.line() {
            line = span.start.line();
            offsets.0.push(LineStart { json: writer.out.len() as u32, yaml: offset as u32 });
        }
        writer.event(event).map_err(|finding| YamlError { finding, offset })?;
    }
    if writer.out.is_empty() {
        return Err(YamlError { finding: Code::SpecSyntax.says("the file is empty"), offset: 0 });
    }
    Ok((String::from_utf8(writer.out).expect("only whole strings were appended"), offsets))
}

/// A writer of JSON that is driven by the events of the YAML parser.
struct Writer {
    out: Vec<u8>,
    /// The mappings and sequences that have started and not ended, the innermost last.
    open: Vec<Container>,
    /// The JSON of each node that has an anchor, by the anchor's id.
    anchors: HashMap<usize, String>,
    /// The bytes that anchors, aliases and merges may still copy.
    alias_budget: usize,
}

/// A mapping or sequence that is being written.
struct Container {
    is_mapping: bool,
    /// The offset of its opening bracket in the JSON.
    start: usize,
    anchor: usize,
    /// The number of keys and values that it has so far.
    nodes: usize,
    has_merge_key: bool,
}

impl Writer {
    fn event(&mut self, event: Event<'_>) -> Result<(), Diagnostic> {
        match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let is_plain = matches!(style, ScalarStyle::Plain { .. })
                    && !tag.is_some_and(|tag| tag.is_yaml_core_schema_tag("str"));
                self.scalar(&value, is_plain, anchor_id)
            }
            Event::Alias { anchor_id, .. } => self.alias(anchor_id),
            Event::MappingStart { anchor_id, .. } => self.start(true, anchor_id),
            Event::SequenceStart { anchor_id, .. } => self.start(false, anchor_id),
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => self.end(),
            _ => Ok(()),
        }
    }

    fn scalar(&mut self, value: &str, is_plain: bool, anchor: usize) -> Result<(), Diagnostic> {
        // A final `---` starts a second document with nothing in it.
        if self.open.is_empty() && is_plain && matches!(value, "" | "~") {
            return Ok(());
        }
        let is_key = self.separate()?;
        let start = self.out.len();
        if is_key || !is_plain {
            json::write_string(&mut self.out, value);
        } else {
            self.write_plain_value(value);
        }
        if is_key
            && is_plain
            && value == "<<"
            && let Some(mapping) = self.open.last_mut()
        {
            mapping.has_merge_key = true;
        }
        self.remember(anchor, start)
    }

    /// Writes a value that has no quotes, so that its text decides its type.
    fn write_plain_value(&mut self, value: &str) {
        match value {
            "" | "~" | "null" | "Null" | "NULL" => self.out.extend(b"null"),
            "true" | "True" | "TRUE" => self.out.extend(b"true"),
            "false" | "False" | "FALSE" => self.out.extend(b"false"),
            number if json::is_number(number) => self.out.extend(number.as_bytes()),
            // `007` and `0x1F` stay text, as their authors usually mean. A limit reads them as numbers later.
            text => json::write_string(&mut self.out, text),
        }
    }

    fn alias(&mut self, anchor: usize) -> Result<(), Diagnostic> {
        let is_key = self.separate()?;
        self.spend(self.anchors.get(&anchor).map_or(0, String::len))?;
        match self.anchors.get(&anchor) {
            Some(text) if is_key && !text.starts_with('"') => json::write_string(&mut self.out, text),
            Some(text) => self.out.extend(text.as_bytes()),
            None => return Err(syntax_error("an alias refers to the node that holds it")),
        }
        Ok(())
    }

    fn start(&mut self, is_mapping: bool, anchor: usize) -> Result<(), Diagnostic> {
        if self.separate()? {
            return Err(syntax_error("a key is a mapping or a list; quote text that has `{` or `[`"));
        }
        self.open.push(Container { is_mapping, start: self.out.len(), anchor, nodes: 0, has_merge_key: false });
        self.out.push(if is_mapping { b'{' } else { b'[' });
        Ok(())
    }

    fn end(&mut self) -> Result<(), Diagnostic> {
        let Some(container) = self.open.pop() else { return Ok(()) };
        self.out.push(if container.is_mapping { b'}' } else { b']' });
        if container.has_merge_key {
            self.merge(container.start)?;
        }
        self.remember(container.anchor, container.start)
    }

    /// Adds to the mapping at `start` the members that it merges with `<<` and does not have itself.
    /// Offsets point into the text, so the `<<` member is blanked, not cut out.
    fn merge(&mut self, start: usize) -> Result<(), Diagnostic> {
        let text = String::from_utf8_lossy(&self.out[start..]).into_owned();
        self.spend(text.len())?;
        let tree = Tree::parse(text, json::MAX_DEPTH).map_err(|error| syntax_error(&error.to_string()))?;
        let mut keys: HashSet<_> = tree.root().entries().map(|(key, _)| key.raw()).collect();
        let mut added = String::new();
        for (key, merged) in tree.root().entries().filter(|(key, _)| key.is_text("<<")) {
            // The value of `<<` is one mapping or a list of them.
            if merged.kind() == Kind::Array {
                for mapping in merged.items() {
                    append_new_members(mapping, &mut keys, &mut added);
                }
            } else {
                append_new_members(merged, &mut keys, &mut added);
            }
            self.blank(start + key.range().start..start + merged.range().end);
        }
        self.out.pop();
        let is_empty = self.out[start + 1..].iter().all(|&byte| byte == b' ');
        let added = if is_empty { added.trim_start_matches(',') } else { &added };
        self.out.extend(added.as_bytes());
        self.out.push(b'}');
        Ok(())
    }

    /// Overwrites a member, and one comma beside it, with spaces.
    fn blank(&mut self, member: Range<usize>) {
        let before = self.out[..member.start].iter().rposition(|&byte| byte != b' ');
        if let Some(before) = before
            && self.out[before] == b','
        {
            self.out[before] = b' ';
        } else if self.out[member.end] == b',' {
            self.out[member.end] = b' ';
        }
        self.out[member].fill(b' ');
    }

    /// Writes what goes before the next node, and returns whether that node is a key.
    fn separate(&mut self) -> Result<bool, Diagnostic> {
        let Some(container) = self.open.last_mut() else {
            if self.out.is_empty() {
                return Ok(false);
            }
            return Err(syntax_error("the file holds more than one document"));
        };
        let is_value = container.is_mapping && container.nodes % 2 == 1;
        if container.nodes > 0 {
            self.out.push(if is_value { b':' } else { b',' });
        }
        container.nodes += 1;
        Ok(container.is_mapping && !is_value)
    }

    /// Keeps the JSON from `start` on for later aliases, if its node has an anchor.
    fn remember(&mut self, anchor: usize, start: usize) -> Result<(), Diagnostic> {
        if anchor != NO_ANCHOR {
            self.spend(self.out.len() - start)?;
            self.anchors.insert(anchor, String::from_utf8_lossy(&self.out[start..]).into_owned());
        }
        Ok(())
    }

    /// Takes copied bytes from the budget for aliases.
    fn spend(&mut self, bytes: usize) -> Result<(), Diagnostic> {
        if bytes > self.alias_budget {
            let finding = Code::SpecTooLarge.says("its YAML aliases expand beyond the limit, like an alias bomb");
            return Err(finding.remedy("share schemas with `$ref` instead"));
        }
        self.alias_budget -= bytes;
        Ok(())
    }
}

/// Appends to `out`, each after a comma, the members of `mapping` whose keys are not yet among `keys`.
fn append_new_members<'a>(mapping: Node<'a>, keys: &mut HashSet<&'a str>, out: &mut String) {
    for (key, value) in mapping.entries() {
        if keys.insert(key.raw()) {
            out.extend([",", key.raw(), ":", value.raw()]);
        }
    }
}

fn syntax_error(problem: &str) -> Diagnostic {
    Code::SpecSyntax.says(format!("not valid YAML: {problem}"))
}
