//! YAML 1.2 to JSON text, straight from the parser's events, so that one reader serves both.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use granit_parser::{Event, Parser, ScalarStyle};

use crate::diagnostic::{Code, Diagnostic};
use crate::json::{self, Kind, Tree};

/// Pairs an offset in the JSON with the one in the YAML that it came from, for each line.
#[derive(Default)]
pub struct Offsets(Vec<(u32, u32)>);

impl Offsets {
    pub fn in_source(&self, json_offset: usize) -> usize {
        let after = self.0.partition_point(|&(json, _)| json as usize <= json_offset);
        self.0[..after].last().map_or(0, |&(_, yaml)| yaml as usize)
    }
}

/// Converts the one document of `text`. An error comes with its offset.
pub fn to_json(text: &str, max_bytes: usize) -> Result<(String, Offsets), (Diagnostic, usize)> {
    let mut writer = Writer {
        out: Vec::with_capacity(text.len()),
        open: Vec::new(),
        anchors: HashMap::new(),
        // Real specs repeat a few blocks. Only a bomb grows further than this.
        alias_budget: (text.len() * 50).max(32 << 20).min(max_bytes),
    };
    let (mut offsets, mut line) = (Offsets::default(), 0);
    let options = granit_parser::options! { emit_comments: false, block_nesting_limit: json::MAX_DEPTH };
    for event in Parser::new_from_str_with_options(text, options) {
        let (event, span) =
            event.map_err(|error| (syntax(&error.info()), error.marker().byte_offset().unwrap_or_default()))?;
        let offset = span.start.byte_offset().unwrap_or_default();
        if event.is_node() && line != span.start.line() {
            line = span.start.line();
            offsets.0.push((writer.out.len() as u32, offset as u32));
        }
        writer.event(event).map_err(|finding| (finding, offset))?;
    }
    if writer.out.is_empty() {
        return Err((Code::SpecSyntax.says("the file is empty"), 0));
    }
    Ok((String::from_utf8(writer.out).expect("only whole strings were appended"), offsets))
}

struct Writer {
    out: Vec<u8>,
    open: Vec<Container>,
    anchors: HashMap<usize, String>,
    alias_budget: usize,
}

struct Container {
    is_mapping: bool,
    start: usize,
    anchor: usize,
    /// Keys and values so far.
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
        match value {
            _ if is_key || !is_plain => json::write_string(&mut self.out, value),
            "" | "~" | "null" | "Null" | "NULL" => self.out.extend(b"null"),
            "true" | "True" | "TRUE" => self.out.extend(b"true"),
            "false" | "False" | "FALSE" => self.out.extend(b"false"),
            // `007` and `0x1F` stay text, as their authors usually mean. Bounds read them as numbers later.
            _ if json::is_number(value) => self.out.extend(value.as_bytes()),
            _ => json::write_string(&mut self.out, value),
        }
        if let Some(mapping) = self.open.last_mut().filter(|_| is_key && is_plain && value == "<<") {
            mapping.has_merge_key = true;
        }
        self.remember(anchor, start)
    }

    fn alias(&mut self, anchor: usize) -> Result<(), Diagnostic> {
        let is_key = self.separate()?;
        self.spend(self.anchors.get(&anchor).map_or(0, String::len))?;
        match self.anchors.get(&anchor) {
            Some(text) if is_key && !text.starts_with('"') => json::write_string(&mut self.out, text),
            Some(text) => self.out.extend(text.as_bytes()),
            None => return Err(syntax("an alias refers to the node that holds it")),
        }
        Ok(())
    }

    fn start(&mut self, is_mapping: bool, anchor: usize) -> Result<(), Diagnostic> {
        if self.separate()? {
            return Err(syntax("a key is a mapping or a list; quote text that has `{` or `[`"));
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
        let tree = Tree::parse(text, json::MAX_DEPTH).map_err(|error| syntax(&error.to_string()))?;
        let mut keys: HashSet<_> = tree.root().entries().map(|(key, _)| key.raw()).collect();
        let mut added = String::new();
        for (key, merged) in tree.root().entries().filter(|(key, _)| key.is_text("<<")) {
            let mappings = std::iter::once(merged).filter(|node| node.kind() == Kind::Object).chain(merged.items());
            for (key, value) in mappings.flat_map(json::Node::entries).filter(|(key, _)| keys.insert(key.raw())) {
                added.extend([",", key.raw(), ":", value.raw()]);
            }
            self.blank(start + key.range().start..start + merged.range().end);
        }
        self.out.pop();
        let is_empty = self.out[start + 1..].iter().all(|&byte| byte == b' ');
        self.out.extend(added.bytes().skip(usize::from(is_empty)).chain([b'}']));
        Ok(())
    }

    /// Overwrites a member, and one comma beside it, with spaces.
    fn blank(&mut self, member: Range<usize>) {
        let before = self.out[..member.start].iter().rposition(|&byte| byte != b' ');
        if let Some(comma) = [before, Some(member.end)].into_iter().flatten().find(|&at| self.out[at] == b',') {
            self.out[comma] = b' ';
        }
        self.out[member].fill(b' ');
    }

    /// Writes what goes before the next node, and returns whether that node is a key.
    fn separate(&mut self) -> Result<bool, Diagnostic> {
        let Some(container) = self.open.last_mut() else {
            return if self.out.is_empty() { Ok(false) } else { Err(syntax("the file holds more than one document")) };
        };
        let is_value = container.is_mapping && container.nodes % 2 == 1;
        if container.nodes > 0 {
            self.out.push(if is_value { b':' } else { b',' });
        }
        container.nodes += 1;
        Ok(container.is_mapping && !is_value)
    }

    fn remember(&mut self, anchor: usize, start: usize) -> Result<(), Diagnostic> {
        if anchor != 0 {
            self.spend(self.out.len() - start)?;
            self.anchors.insert(anchor, String::from_utf8_lossy(&self.out[start..]).into_owned());
        }
        Ok(())
    }

    fn spend(&mut self, bytes: usize) -> Result<(), Diagnostic> {
        let bomb = || {
            Code::SpecTooLarge
                .says("its YAML aliases expand beyond the limit, like an alias bomb")
                .remedy("share schemas with `$ref` instead")
        };
        self.alias_budget = self.alias_budget.checked_sub(bytes).ok_or_else(bomb)?;
        Ok(())
    }
}

fn syntax(problem: &str) -> Diagnostic {
    Code::SpecSyntax.says(format!("not valid YAML: {problem}"))
}
