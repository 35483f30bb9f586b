//! The kinds of question that a client can answer.

use super::jsonrpc::fields;
use crate::json::Node;

/// A server that has MCP Apps lists their `ui://` resources only to a client that declares this.
const APPS: &str = r#""extensions":{"io.modelcontextprotocol/ui":{"mimeTypes":["text/html;profile=mcp-app"]}}"#;

bitflags::bitflags! {
    /// A client's capabilities, as far as they say what it may be asked.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Abilities: u8 {
        const FORMS = 1;
        const URLS = 2;
        const SAMPLING = 4;
        const SAMPLING_WITH_TOOLS = 8;
        const ROOTS = 16;
    }
}

impl Abilities {
    /// What the gateway declares where it cannot yet know who will call. Roots are left out, since servers take them
    /// in place of the directories that the operator has allowed.
    pub const OF_GATEWAY: Self = Self::FORMS.union(Self::URLS).union(Self::SAMPLING);

    pub fn declared_in(capabilities: Option<Node<'_>>) -> Self {
        let declared = fields(capabilities, ["elicitation", "sampling", "roots"]);
        let [elicitation, sampling, roots] = declared.map(|capability| capability.filter(|node| node.is_object()));
        let mut abilities = Self::empty();
        if let Some(modes) = elicitation {
            let has_urls = modes.get("url").is_some();
            abilities.set(Self::URLS, has_urls);
            // An empty capability means forms.
            abilities.set(Self::FORMS, modes.get("form").is_some() || !has_urls);
        }
        if let Some(sampling) = sampling {
            abilities.insert(Self::SAMPLING);
            abilities.set(Self::SAMPLING_WITH_TOOLS, sampling.get("tools").is_some());
        }
        abilities.set(Self::ROOTS, roots.is_some());
        abilities
    }

    /// Returns what a client needs in order to answer a server's request, or `None` if that is no question.
    pub fn needed_for(request: Node<'_>) -> Option<Self> {
        let [method, params] = fields(Some(request), ["method", "params"]);
        let [mode, tools] = fields(params, ["mode", "tools"]);
        match &*method?.text() {
            "elicitation/create" if mode.is_some_and(|mode| mode.is_text("url")) => Some(Self::URLS),
            "elicitation/create" => Some(Self::FORMS),
            "sampling/createMessage" if tools.is_some() => Some(Self::SAMPLING | Self::SAMPLING_WITH_TOOLS),
            "sampling/createMessage" => Some(Self::SAMPLING),
            "roots/list" => Some(Self::ROOTS),
            _ => None,
        }
    }

    /// Appends the `capabilities` object that declares these abilities to a server.
    pub fn write(self, out: &mut Vec<u8>) {
        out.push(b'{');
        let elicitation = match (self.contains(Self::FORMS), self.contains(Self::URLS)) {
            (true, true) => r#""elicitation":{"form":{},"url":{}},"#,
            (true, false) => r#""elicitation":{"form":{}},"#,
            (false, true) => r#""elicitation":{"url":{}},"#,
            (false, false) => "",
        };
        out.extend_from_slice(elicitation.as_bytes());
        if self.contains(Self::SAMPLING_WITH_TOOLS) {
            out.extend_from_slice(br#""sampling":{"tools":{}},"#);
        } else if self.contains(Self::SAMPLING) {
            out.extend_from_slice(br#""sampling":{},"#);
        }
        if self.contains(Self::ROOTS) {
            out.extend_from_slice(br#""roots":{},"#);
        }
        out.extend_from_slice(APPS.as_bytes());
        out.push(b'}');
    }
}
